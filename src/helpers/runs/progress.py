"""Reporting on a grid of runs: progress and time left on standard error, and at the end those that failed."""

import math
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
BAR = re.compile(rb"(\d+)%\|(?:[^\r\n[]*(\[00:00<\?))?")
"""A tqdm bar's percentage, and the blank timing that it has when it opens."""


class RunsFailed(UserError):
    """Some runs failed, and the others are stored. The message names each one's cause and log."""


class Progress:
    """Runs count by their estimated cost, and those under way by the last progress bar in their logs."""

    def __init__(self, configs: Sequence[RunConfig], machine: Machine) -> None:
        self.costs = {config.id: max(machine.seconds(config), 1e-3) for config in configs}
        self.names = {run: f"{run} ({label})" for run, label in zip(self.costs, labels(configs), strict=True)}
        self.parts: dict[str, float] = {}
        self.head_starts: dict[str, float] = {}
        self.finished: list[str] = []
        self.failures: list[str] = []
        self.started = self.reported = time.monotonic()
        self.live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", disable=not self.live)

    def finish(self, run: str, failure: str | None, log: Path) -> None:
        self.finished.append(run)
        self.parts[run] = 1.0
        news = f"Stored {self.names[run]}"
        if failure:
            self.failures.append(f"- {self.names[run]}: {failure}\n  Log: {log}")
            news = f"Failed {self.names[run]}: {failure}"
        self.bar.write(f"[{len(self.finished)}/{len(self.costs)}] {news}", file=sys.stderr)

    def show(self, running: Mapping[str, Path]) -> None:
        """`running` gives the log of each run that is under way."""
        for run, log in running.items():
            self._follow(run, _last_bars(log))
        done, now = self._share(self.parts), time.monotonic()
        gained = done - self._share(self.head_starts)
        text = f"{len(self.finished)} of {len(self.costs)} runs in {duration(now - self.started)}"
        if gained > 0 and len(self.finished) < len(self.costs):
            text += f", about {duration((now - self.started) * (1 - done) / gained)} left"
        if self.live:
            self.bar.n = done
            self.bar.set_description_str(text)
        elif now - self.reported >= QUIET_SECONDS:
            self.reported = now
            print(f"{done:.0%}: {text}", file=sys.stderr)

    def _follow(self, run: str, bars: list[tuple[float, bool]]) -> None:
        """A run's head start is work that we did not see done, as when it resumes. It says nothing about speed."""
        # A full bar may belong to an early step, such as loading the model, so it leaves the run where it was.
        part = bars[-1][0] if bars and bars[-1][0] < 1 else self.parts.get(run, 0.0)
        self.head_starts[run] = max([self.head_starts.get(run, part), *(at for at, opens in bars if opens)])
        self.parts[run] = max(part, self.head_starts[run])

    def _share(self, parts: Mapping[str, float]) -> float:
        return min(1.0, math.fsum(self.costs[run] * part for run, part in parts.items()) / sum(self.costs.values()))

    def close(self) -> None:
        self.show({})
        self.bar.close()

    def raise_failures(self) -> None:
        if self.failures:
            headline = f"{len(self.failures)} of {len(self.costs)} runs failed. Repeat the command to try those again."
            raise RunsFailed("\n".join([headline, *self.failures]))


def _last_bars(log: Path) -> list[tuple[float, bool]]:
    """How full each bar near the end of a log is, and whether it has just opened."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 2000))
            return [(int(percentage) / 100, bool(opens)) for percentage, opens in BAR.findall(file.read())]
    except OSError:
        return []
