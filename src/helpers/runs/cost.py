"""The rough cost of runs on this machine, for `--dry-run` and for asking before long work."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from helpers.experiments.base import RunConfig
from helpers.runs.grid import labels
from helpers.runs.machine import Machine, Share, this_machine

ASK_ABOVE_SECONDS = 15 * 60
THREAD_SCALING = 0.7
"""A run on n threads is taken to be n ** 0.7 times as fast as on one."""


@dataclass(frozen=True)
class Estimate:
    runs: pd.DataFrame
    """A row for each run: `id`, `run` (what sets it apart), `seconds` (on one core or GPU) and `gigabytes`."""
    seconds: float
    """For all of them, side by side as far as the machine allows."""
    hardware: str

    @property
    def needs_yes(self) -> bool:
        return self.seconds > ASK_ABOVE_SECONDS

    def __str__(self) -> str:
        return f"{_count(len(self.runs), 'run')} to compute: roughly {duration(self.seconds)} on {self.hardware}."


def estimate(configs: Sequence[RunConfig], machine: Machine | None = None) -> Estimate:
    """What computing all of `configs` would cost, stored or not. It plays the schedule through."""
    machine = machine or this_machine(configs)
    costs = [machine.seconds(config) for config in configs]
    now = 0.0
    running: list[tuple[float, Share]] = []
    for index, (config, cost) in enumerate(zip(configs, costs, strict=True)):
        while not (share := machine.share(config, [held for _, held in running], len(configs) - index)):
            now = min(end for end, _ in running)
            running = [(end, held) for end, held in running if end > now]
        running.append((now + (cost if share.gpus else cost / share.threads**THREAD_SCALING), share))
    runs = {
        "id": [config.id for config in configs],
        "run": labels(configs),
        "seconds": costs,
        "gigabytes": [config.gigabytes() for config in configs],
    }
    on_gpus = any(map(machine.uses_gpu, configs))
    hardware = _count(len(machine.gpus), "GPU") if on_gpus else _count(machine.cores, "core")
    return Estimate(pd.DataFrame(runs), max((end for end, _ in running), default=0.0), hardware)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
