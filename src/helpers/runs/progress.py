"""Reporting on a grid of runs: progress and time left on standard error, and at the end those that failed."""

import re
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tqdm import tqdm

from helpers.errors import UserError
from helpers.experiments.base import RunConfig
from helpers.runs.cost import duration
from helpers.runs.grid import labels
from helpers.runs.machine import Machine

QUIET_SECONDS = 60
"""Between reports, when they go to a file and not to a terminal or Jupyter."""
PERCENTAGE = re.compile(rb"(\d+)%\|")


class RunsFailed(UserError):
    """Some runs failed, and the others are stored. The message names each one's cause and log."""


class Progress:
    """Runs count by their estimated cost, and those under way by the last progress bar in their logs."""

    def __init__(self, configs: Sequence[RunConfig], machine: Machine) -> None:
        self.costs = {config.id: max(machine.seconds(config), 1e-3) for config in configs}
        self.names = {run: f"{run} ({label})" for run, label in zip(self.costs, labels(configs), strict=True)}
        self.finished: list[str] = []
        self.failures: list[str] = []
        self.started = self.reported = time.monotonic()
        self.live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", disable=not self.live)

    def finish(self, run: str, failure: str | None, log: Path) -> None:
        self.finished.append(run)
        news = f"Stored {self.names[run]}"
        if failure:
            self.failures.append(f"- {self.names[run]}: {failure}\n  Log: {log}")
            news = f"Failed {self.names[run]}: {failure}"
        self.bar.write(f"[{len(self.finished)}/{len(self.costs)}] {news}", file=sys.stderr)

    def show(self, running: Mapping[str, Path]) -> None:
        """`running` gives the log of each run that is under way."""
        parts = dict.fromkeys(self.finished, 1.0) | {run: _fraction(log) for run, log in running.items()}
        done = min(1.0, sum(self.costs[run] * part for run, part in parts.items()) / sum(self.costs.values()))
        now = time.monotonic()
        text = f"{len(self.finished)} of {len(self.costs)} runs in {duration(now - self.started)}"
        if done and len(self.finished) < len(self.costs):
            text += f", about {duration((now - self.started) * (1 - done) / done)} left"
        if self.live:
            self.bar.n = done
            self.bar.set_description_str(text)
        elif now - self.reported >= QUIET_SECONDS:
            self.reported = now
            print(f"{done:.0%}: {text}", file=sys.stderr)

    def close(self) -> None:
        self.show({})
        self.bar.close()

    def raise_failures(self) -> None:
        if self.failures:
            headline = f"{len(self.failures)} of {len(self.costs)} runs failed. Repeat the command to try those again."
            raise RunsFailed("\n".join([headline, *self.failures]))


def _fraction(log: Path) -> float:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 2000))
            found = PERCENTAGE.findall(file.read())
    except OSError:
        return 0.0
    # A full bar may belong to an early step, such as loading the model, and then says nothing about the rest.
    return int(found[-1]) % 100 / 100 if found else 0.0
