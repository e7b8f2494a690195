"""Computing stored runs again, to see how far the results move. The stored runs are never touched."""

import shutil
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from helpers import settings
from helpers.experiments.base import RunConfig
from helpers.runs.compute import WORK, Job
from helpers.runs.execute import execute
from helpers.runs.grid import distinct
from helpers.runs.store import Run, find, open_run

COLUMNS = ["id", "table", "column", "values", "differing", "largest_difference", "circumstances"]


def recompute(configs: Iterable[RunConfig]) -> pd.DataFrame:
    """Compute again each config that has a stored run, on as many threads as before, and compare the two.

    There is a row for each column of each table. `largest_difference` is NaN where it has no meaning: for text, and
    for tables that differ in length. `circumstances` names what else changed between the two: code, libraries or
    hardware. The new copies stay in `.work/fresh`, in the results folder.
    """
    root = settings.results_dir() / WORK / "fresh"
    stored = [(config, run) for config in distinct(configs) if (run := find(config))]
    jobs = [Job.of(config, root, run.manifest["hardware"]["threads"]) for config, run in stored]
    for job in jobs:
        shutil.rmtree(job.folder, ignore_errors=True)
    if jobs:
        execute(jobs)
    pairs = [(run, open_run(job.folder)) for job, (_, run) in zip(jobs, stored, strict=True)]
    rows = [(*row, _changes(old, new)) for old, new in pairs for row in compare(old, new)]
    return pd.DataFrame(rows, columns=COLUMNS)


def compare(old: Run, new: Run) -> list[tuple[Any, ...]]:
    rows = []
    for name in dict.fromkeys(old.tables + new.tables):
        before, after = (run.table(name) if name in run.tables else pd.DataFrame() for run in (old, new))
        size = max(len(before), len(after))
        for column in dict.fromkeys([*before, *after]):
            comparable = column in before and column in after and len(before) == len(after)
            difference = _difference(before[column], after[column]) if comparable else (size, np.nan)
            rows.append((old.id, name, column, size, *difference))
    return rows


def _changes(old: Run, new: Run) -> str:
    then, now = _circumstances(old), _circumstances(new)
    return "; ".join(f"{name} {then[name]} -> {now[name]}" for name in then if name in now and then[name] != now[name])


def _circumstances(run: Run) -> dict[str, Any]:
    """What can move a result and is no part of a run's id."""
    hardware, provenance = run.manifest["hardware"], run.manifest["provenance"]
    return {
        "source": run.manifest["code"]["source"],
        **run.manifest["versions"],
        "processor": (hardware["gpus"] or [hardware["cpu"]])[0],
        "threads": hardware["threads"],
        "dtype": provenance.get("dtype"),
    }


def _difference(before: pd.Series, after: pd.Series) -> tuple[int, float]:
    if is_numeric_dtype(before) and is_numeric_dtype(after):
        a, b = (column.to_numpy(float, na_value=np.nan) for column in (before, after))
        differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
        return int(differs.sum()), float(np.abs(a[differs] - b[differs]).max(initial=0))
    return sum(
        repr(np.asarray(a).tolist()) != repr(np.asarray(b).tolist()) for a, b in zip(before, after, strict=True)
    ), np.nan


def summarise_differences(differences: pd.DataFrame) -> str:
    """What `recompute` found, in a line for each run and for each column that moved."""
    lines = []
    for run, columns in differences.groupby("id", sort=False):
        moved = columns[columns["differing"] > 0]
        lines.append(f"Run {run} {'differs from' if len(moved) else 'is identical to'} the stored one.")
        for _, table, column, values, differing, largest, _ in moved[COLUMNS].itertuples(index=False):
            distance = "" if np.isnan(largest) else f", by at most {largest:.3g}"
            lines.append(f"  {table}.{column}: {differing:,} of {values:,} values differ{distance}")
        if len(moved):
            changed = columns["circumstances"].iloc[0] or "nothing in the code, libraries or hardware"
            lines.append(f"  Changed since: {changed}")
    return "\n".join(lines) or "None of these runs was stored, so there is nothing to compare."
