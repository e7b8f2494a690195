"""Reading stored runs. A run is a folder, `<results>/<experiment>/<id>`, with a manifest and Parquet tables."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from helpers import settings
from helpers.errors import UserError, did_you_mean
from helpers.experiments.base import RunConfig
from helpers.experiments.sources import file_sha256
from helpers.runs.grid import distinct

FORMAT = 1
MANIFEST = "manifest.json"
SCORE_COLUMNS = ["run", "step", "set", "metric", "score"]


@dataclass(frozen=True)
class Run:
    """One finished run. Its tables are read on request, and checked against the manifest's checksums."""

    folder: Path = field(repr=False)
    manifest: dict[str, Any] = field(repr=False, compare=False)

    def __repr__(self) -> str:
        return f"Run({self.experiment} {self.id})"

    @property
    def id(self) -> str:
        return self.manifest["id"]

    @property
    def experiment(self) -> str:
        return self.manifest["experiment"]

    @property
    def config(self) -> dict[str, Any]:
        return self.manifest["config"]

    @property
    def tables(self) -> list[str]:
        return self.manifest["tables"]

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise UserError(f'Run {self.id} has no table "{name}". {did_you_mean(name, self.tables)}')
        data = (self.folder / f"{name}.parquet").read_bytes()
        self._check(f"{name}.parquet", hashlib.sha256(data).hexdigest())
        return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).to_pandas(use_threads=False)

    def verify(self) -> None:
        """Read every file, weights included, and raise `UserError` if one has changed."""
        for name in self.manifest["files"]:
            self._check(name, file_sha256(self.folder / name))

    def _check(self, name: str, sha256: str) -> None:
        if sha256 != self.manifest["files"][name]["sha256"]:
            raise _damaged(self.folder, f"{name} does not match its checksum")


def _damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The run in {folder} is damaged: {cause}. Copy it again, or remove that folder to recompute it.")


def open_run(folder: Path) -> Run:
    """The run in `folder`, provided that its format is known and all of its files are there, at their full size."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise UserError(
                f"The run in {folder} has format {manifest['format']}, and this version reads up to {FORMAT}. "
                "Upgrade generalisation-book to read it."
            )
        run = Run(folder, manifest)
        if manifest["checksum"] != manifest_checksum(manifest):
            raise _damaged(folder, f"{MANIFEST} does not match its checksum")
        if run.id != folder.name:
            raise _damaged(folder, f"it holds run {run.id}")
        for name, record in manifest["files"].items():
            if (size := (folder / name).stat().st_size) != record["bytes"]:
                raise _damaged(folder, f"{name} has {size} bytes instead of {record['bytes']}")
    except FileNotFoundError as error:
        raise _damaged(folder, f"{Path(error.filename).name} is missing") from None
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise _damaged(folder, f"{MANIFEST} is not a run's manifest") from None
    return run


def manifest_checksum(manifest: dict[str, Any]) -> str:
    """Covers the manifest's values and not its layout, which git may change by converting line endings."""
    values = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def roots() -> list[Path]:
    """The folders that runs are read from. The reader's own results come first."""
    return list(dict.fromkeys([settings.results_dir(), settings.published_dir()]))


def find(config: RunConfig, where: Iterable[Path] | None = None) -> Run | None:
    name = Path(config.experiment, config.id)
    return next((open_run(root / name) for root in where or roots() if (root / name).exists()), None)


def missing(configs: Iterable[RunConfig]) -> list[RunConfig]:
    """The configs that have no stored run, each once."""
    where = roots()
    return [config for config in distinct(configs) if not find(config, where)]


def stored_runs(ids: Iterable[str] | None = None) -> list[Run]:
    """The runs with these ids, in their order; or every run, with a note on standard error for any that is damaged."""
    folders = {path.name: path for root in reversed(roots()) for path in root.glob("[!.]*/" + "[0-9a-f]" * 12)}
    if ids is not None:
        return [open_run(_named(str(name), folders)) for name in dict.fromkeys([ids] if isinstance(ids, str) else ids)]
    runs = []
    for folder in sorted(folders.values(), key=lambda path: path.parts[-2:]):
        try:
            runs.append(open_run(folder))
        except UserError as error:
            print(f"Left out: {error}", file=sys.stderr)
    return runs


def _named(name: str, folders: dict[str, Path]) -> Path:
    if name not in folders:
        hint = did_you_mean(name, folders) if folders else "Set GENBOOK_RESULTS to the folder that holds it."
        raise UserError(f'There is no run "{name}" in {" or ".join(map(str, roots()))}. {hint}')
    return folders[name]


def score_table(runs: Iterable[Run]) -> pd.DataFrame:
    """The scores of all the runs that have any, in one long table whose `run` column holds their ids."""
    frames = {run.id: run.table("scores") for run in runs if "scores" in run.tables}
    if not frames:
        return pd.DataFrame(columns=SCORE_COLUMNS)
    return pd.concat(frames, names=["run"]).reset_index("run").reset_index(drop=True)
