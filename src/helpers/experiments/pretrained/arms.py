"""Stored generation runs as arms, each with its seeds. No torch."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from helpers.errors import UserError
from helpers.experiments.pretrained.estimates import Estimate, estimate

NAMES = {"untrained": "Untrained", "baseline": "Baseline", "mixed": "ComFuncLearner"}


@dataclass(eq=False)
class Arm:
    """The runs of one setting, or a trivial baseline on those runs' items."""

    config: Any
    runs: list[Any]
    label: str
    reference: str = ""

    @property
    def name(self) -> str:
        return self.reference or NAMES[self.config.arm]

    @property
    def model(self) -> str:
        return Path(self.config.model).name

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """A row for each seed and item."""
        if self.reference:
            table = self.runs[0].table("references")
            return table[table["reference"] == self.reference].assign(seed=0)
        return pd.concat(run.table("outputs").assign(seed=run.config["seed"]) for run in self.runs)

    def only(self, items: Iterable[str]) -> Arm:
        """This arm on just these test items."""
        part = copy(self)
        part.outputs = self.outputs[self.outputs["item"].isin(items)]
        return part

    @property
    def sets(self) -> list[str]:
        return list(self.outputs["set"].unique())

    @property
    def firm(self) -> bool:
        """Whether the runs show how much the seed matters, or it does not."""
        seeded = self.config.steps or self.config.seed_sets_prompts(dict(self.config))
        return bool(self.reference) or len(self.runs) > 1 or not seeded

    def references(self) -> list[Arm]:
        return [
            Arm(self.config, self.runs, name, name) for name in self.runs[0].table("references")["reference"].unique()
        ]

    def values(self, metric: str, sets: Sequence[str]) -> NDArray:
        """(seeds, items). An item that is in several of the sets counts once, with the mean of its marks."""
        rows = self.outputs.loc[self.outputs["set"].isin(sets), ["seed", "item", metric]]
        means = rows.groupby(["seed", "item"])[metric].mean()
        return means.to_numpy().reshape(rows["seed"].nunique(), -1)

    def score(self, metric: str, sets: Sequence[str]) -> Estimate:
        return estimate(self.values(metric, sets), firm=self.firm)

    def gain(self, rival: Arm, metric: str, sets: Sequence[str]) -> Estimate:
        """How much higher this arm scores than `rival`, item by item and seed by seed."""
        return estimate(self.values(metric, sets), rival.values(metric, sets), firm=self.firm and rival.firm)


def arms_of(configs: Sequence[Any], runs: Sequence[Any], describe: Callable[[Any], str] = lambda _: "") -> list[Arm]:
    """Runs that differ only in their seed make an arm. `describe` adds to the label of one with unusual settings."""
    settings: dict[Any, Arm] = {}
    several = len({config.model for config in configs}) > 1
    for config, run in zip(configs, runs, strict=True):
        words = [NAMES[config.arm], Path(config.model).name if several else "", describe(config)]
        arm = Arm(config, [], ", ".join(filter(None, words)))
        settings.setdefault(config.model_copy(update={"seed": 0}), arm).runs.append(run)
    arms, labels = list(settings.values()), [arm.label for arm in settings.values()]
    for place, arm in enumerate(arms):
        if earlier := labels[:place].count(arm.label):
            arm.label += f" ({earlier + 1})"
    return arms


def where(arms: Iterable[Arm], **settings: Any) -> list[Arm]:
    return [arm for arm in arms if all(getattr(arm.config, name) == value for name, value in settings.items())]


def contests_of(arms: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    """For each model, the first Baseline and mixed arm that differ in nothing else."""

    def rest(arm: Arm) -> tuple[dict[str, Any], list[int]]:
        settings = arm.config.model_dump(exclude={"arm", "mixed_share", "seed", "checkpoints", "tracked_size"})
        return settings, sorted(run.config["seed"] for run in arm.runs)

    found: dict[str, tuple[Arm, Arm]] = {}
    for mixed in where(arms, arm="mixed"):
        for baseline in where(arms, arm="baseline"):
            if rest(baseline) == rest(mixed):
                found.setdefault(mixed.config.model, (baseline, mixed))
    return list(found.values())


def main_contests(arms: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    if not (found := contests_of(arms)):
        raise UserError(
            'The study needs both trained arms with equal settings, as in [{"arm": ["baseline", "mixed"]}].'
        )
    return found


def runs_of(*groups: Iterable[Arm]) -> list[Any]:
    return [run for arms in groups for arm in arms for run in arm.runs]
