"""The committed runs are small, whole, and say nothing about whose machine made them."""

import json
import re
import socket
from pathlib import Path

import pytest
from pandas.api.types import is_numeric_dtype

from helpers.runs.store import open_run

PUBLISHED = Path(__file__).parents[2] / "data" / "results"
FILES = [path for path in PUBLISHED.rglob("*") if path.is_file() and ".work" not in path.parts]
A_PATH = re.compile(r"""(?:^|[\s"'=(,])(?:(?:/|~/|\.\./)[\w.-]+/|[A-Z]:\\)|file://""")


@pytest.fixture(scope="module")
def runs():
    return [open_run(folder) for folder in sorted(PUBLISHED.glob("[!.]*/*"))]


def test_they_stay_under_30_mb():
    assert 0 < sum(path.stat().st_size for path in FILES) < 30e6


def test_each_is_whole_and_nothing_else_lies_among_them(runs):
    for run in runs:
        run.verify()
        assert run.folder.parent.name == run.experiment
    listed = {run.folder / name for run in runs for name in ("manifest.json", *run.manifest["files"])}
    assert set(FILES) == listed
    assert {path.suffix for path in FILES} <= {".json", ".parquet", ".safetensors"}


@pytest.mark.parametrize(
    ("text", "found"),
    [("/home/me/x", True), ('{"a": "~/m/x"}', True), ("C:\\Users", True), ("org/model", False), ("a / b", False)],
)
def test_paths_are_told_from_model_names(text, found):
    assert bool(A_PATH.search(text)) == found


def test_none_holds_a_path_or_a_host_name(runs):
    for run in runs:
        manifest = json.dumps(run.manifest)
        assert not re.search(r'"(host|hostname|node|user|username)":', manifest), run
        assert f'"{socket.gethostname()}"' not in manifest, run
        texts = [manifest]
        for table in map(run.table, run.tables):
            table = table.drop(columns="output", errors="ignore")  # a model may make up "GET /v1/places/"
            texts += [
                text for name in table if not is_numeric_dtype(table[name]) for text in set(map(str, table[name]))
            ]
        assert [text for text in texts if A_PATH.search(text)] == [], run
