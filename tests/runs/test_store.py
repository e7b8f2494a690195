import json
import re
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from walk.config import TorchWalkConfig, WalkConfig

from helpers import settings
from helpers.errors import UserError
from helpers.experiments.base import Outcome
from helpers.runs import execute, missing, obtain, recompute, score_table, stored_runs, summarise_differences
from helpers.runs.fresh import compare
from helpers.runs.save import save
from helpers.runs.store import manifest_checksum, open_run


def one(**fields):
    return obtain([WalkConfig(**fields)])[0]


def stored(folder, **tables):
    folder.mkdir()
    config = WalkConfig()
    save(config, Outcome(tables), {}, folder / "staging", folder / config.id)
    return open_run(folder / config.id)


def test_a_run_is_computed_once_and_returned_in_the_order_asked(control):
    first, second = one(seed=1), one(seed=0)
    assert obtain([WalkConfig(seed=seed) for seed in (0, 1, 0)]) == [second, first, second]
    assert len(control.events("start")) == 2
    assert missing([WalkConfig(seed=seed) for seed in (0, 2, 2)]) == [WalkConfig(seed=2)]


@pytest.mark.parametrize("seeds", [[0], [0, 1]])
def test_a_run_prints_nothing_among_the_results(seeds, capfd):
    obtain([WalkConfig(seed=seed) for seed in seeds])
    assert capfd.readouterr().out == ""


def test_the_score_table_holds_each_run_once():
    runs = [one(seed=3, steps=1), one(seed=4, steps=1)]
    table = score_table(runs + runs)
    assert list(table) == ["run", "step", "set", "metric", "score"]
    assert list(table["run"]) == [runs[0].id] * 4 + [runs[1].id] * 4
    assert list(table["score"][2:4]) == list(np.random.default_rng([3, 1]).normal(size=2))
    assert list(score_table([])) == list(table)


def test_the_manifest_says_how_but_not_where(results, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n")
    run = one(source=str(tmp_path / "mine.csv"), ballast=10)
    text = (run.folder / "manifest.json").read_text()
    assert run.folder == results / "walk" / run.id
    assert run.manifest["provenance"] == {"walked": 4}
    assert run.manifest["versions"]["pandas"] == pd.__version__
    assert run.manifest["hardware"]["threads"] == 2
    assert (run.folder / "weights" / "ballast.bin").read_bytes() == bytes(10)
    assert str(tmp_path.parent) not in text
    assert f'"{socket.gethostname()}"' not in text
    assert not (results / ".work" / run.id).exists()


def test_tables_come_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "f64": [np.nan, np.inf, *random.normal(size=98)],
            "f32": random.normal(size=100).astype("f4"),
            "f16": random.normal(size=100).astype("f2"),
            "small": np.arange(100, dtype="i2"),
            "flag": random.random(100) > 0.5,
            "name": pd.Categorical(["é", "0123"] * 50),
        }
    )
    run = stored(tmp_path / "a", plain=table, indexed=table.set_index("small"), empty=table[:0])
    pd.testing.assert_frame_equal(run.table("plain"), table, check_exact=True)
    assert list(run.table("indexed")["small"]) == list(range(100))
    assert list(run.table("empty")) == list(table)
    with pytest.raises(UserError, match='Did you mean "plain"'):
        run.table("plane")


def test_published_and_copied_runs_are_read(results, control):
    run = one()
    shutil.move(results / "walk", settings.published_dir() / "walk")
    assert one().folder == settings.published_dir() / "walk" / run.id
    assert len(control.events("start")) == 1
    shutil.copytree(settings.published_dir() / "walk", results / "walk")
    assert [found.id for found in stored_runs()] == [run.id]
    with pytest.raises(UserError, match=f'Did you mean "{run.id}"'):
        stored_runs([run.id[:-1]])


def rewrite(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


DAMAGE = {
    "manifest.json is missing": lambda folder: (folder / "manifest.json").unlink(),
    "manifest.json is not a run's manifest": lambda folder: (folder / "manifest.json").write_text('{"format": 1, "i'),
    "is not a run's manifest": lambda folder: (folder / "manifest.json").write_text("[]"),
    "manifest.json does not match its checksum": lambda folder: rewrite(folder, config={"seed": 9}),
    "scores.parquet is missing": lambda folder: (folder / "scores.parquet").unlink(),
    "scores.parquet has 4 bytes": lambda folder: (folder / "scores.parquet").write_text("PAR1"),
    "has format 2, and this version reads up to 1": lambda folder: rewrite(folder, format=2),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_newer_run_is_named_and_left_as_it_is(message, capsys):
    broken, sound = one(seed=0), one(seed=1)
    DAMAGE[message](broken.folder)
    before = {path: path.read_bytes() for path in broken.folder.iterdir()}
    with pytest.raises(UserError, match=f"{broken.id}.*{re.escape(message)}"):
        one(seed=0)
    assert stored_runs() == [sound]
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in broken.folder.iterdir()} == before
    shutil.rmtree(broken.folder)
    assert one(seed=0).id == broken.id


@pytest.mark.parametrize("name", ["scores.parquet", "weights/ballast.bin"])
def test_one_flipped_bit_is_caught(name):
    run = one(ballast=100)
    data = bytearray((run.folder / name).read_bytes())
    data[50] ^= 1
    (run.folder / name).write_bytes(data)
    with pytest.raises(UserError, match=f"{name} does not match its checksum"):
        run.table("scores") if name == "scores.parquet" else run.verify()


def test_windows_line_endings_do_not_damage_a_manifest():
    run = one()
    file = run.folder / "manifest.json"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert stored_runs([run.id])[0].manifest == run.manifest


@pytest.mark.parametrize(
    ("bad", "message"),
    [(WalkConfig(fault="refuse"), "cannot work"), (WalkConfig(fault="refuse", size=1e6), "needs about 1000000 GB")],
)
def test_every_run_is_checked_before_the_first_starts(control, bad, message):
    with pytest.raises(UserError, match=message):
        obtain([WalkConfig(), bad])
    assert not control.events("start")


def test_a_build_reads_runs_but_computes_none(monkeypatch):
    run = one()
    monkeypatch.setenv("GENBOOK_STORED_ONLY", "1")
    assert one() == run
    with pytest.raises(UserError, match=f"{WalkConfig(seed=1).id}.*genbook run"):
        one(seed=1)


@pytest.mark.parametrize(
    ("origin", "target"),
    [
        (None, f"-e '{settings.PACKAGE.parents[1]}[train]'"),
        ({"url": "file:///my%20files/book.whl"}, "'/my files/book.whl[train]'"),
        (
            {"url": "file:///book.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "'generalisation-book[train] @ git+file://localhost/book.git@abc'",
        ),
    ],
)
def test_without_torch_the_install_command_is_named(monkeypatch, tmp_path, origin, target):
    monkeypatch.setattr(execute, "has_torch", lambda: False)
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr(settings, "BUNDLED", tmp_path)
        monkeypatch.setattr(execute.metadata, "distribution", lambda _: execute.metadata.PathDistribution(tmp_path))
    with pytest.raises(UserError, match=re.escape(f"-m pip install {target}")):
        execute.check([TorchWalkConfig()])


def test_a_fresh_run_is_identical_and_uses_the_same_threads(control, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run = one()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    report = summarise_differences(recompute([WalkConfig(), WalkConfig(seed=8)]))
    assert report == f"Run {run.id} is identical to the stored one."
    assert [event["threads"] for event in control.events("start")] == ["1", "1"]


def test_a_fresh_run_reports_its_distance_and_overwrites_nothing(results):
    run = one(fault="unseeded")
    before = run.table("scores")["score"]
    for _ in range(2):
        moved = recompute([WalkConfig(fault="unseeded")]).query("differing > 0")
        again = open_run(results / ".work" / "fresh" / "walk" / run.id).table("scores")["score"]
        assert moved.to_numpy().tolist() == [[run.id, "scores", "score", 10, 8, (again - before).abs().max(), ""]]
    assert "scores.score: 8 of 10 values differ, by at most" in summarise_differences(moved)
    assert summarise_differences(moved).endswith("Changed since: nothing in the code, libraries or hardware")
    assert [found.manifest for found in stored_runs()] == [run.manifest]


def test_a_fresh_run_that_differs_names_the_library_that_changed():
    run = one(fault="unseeded")
    manifest = run.manifest | {"versions": run.manifest["versions"] | {"numpy": "1.0", "not imported now": "3"}}
    (run.folder / "manifest.json").write_text(json.dumps(manifest | {"checksum": manifest_checksum(manifest)}))
    report = summarise_differences(recompute([WalkConfig(fault="unseeded")]))
    assert report.endswith(f"\n  Changed since: numpy 1.0 -> {np.__version__}")


def test_comparison_sees_text_gaps_and_changes_of_shape(tmp_path):
    old = pd.DataFrame({"x": [np.nan, 1.0, np.inf], "y": [1.0, 2.0, 3.0], "text": ["a", None, "c"]})
    new = old.assign(y=[1.0, np.nan, 3.0], text=["a", None, "d"])
    rows = compare(stored(tmp_path / "a", t=old, u=old[["x"]]), stored(tmp_path / "b", t=new, u=old[["x"]][:2]))
    assert [row[1:5] for row in rows] == [("t", "x", 3, 0), ("t", "y", 3, 1), ("t", "text", 3, 1), ("u", "x", 3, 3)]
