"""Stored function-fitting runs, gathered into arms (the seeds of one setting)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from helpers.experiments.icl.config import ICLConfig
from helpers.experiments.icl.estimates import Estimate
from helpers.icl.functions import FunctionClass

Run = Any  # a `helpers.runs.Run`; that package builds on this one

NAMES = {"baseline": "Baseline", "comfunclearner": "ComFuncLearner", "reverse": "Reverse"}
MODEL = "model"
_KEYS = {"errors": ["set"], "curves": ["set", "examples"], "corruptions": ["corruption", "place", "strength"]}


@dataclass(eq=False)
class Arm:
    """The runs of one setting, by seed, and the reference predictors for its training mix."""

    config: ICLConfig
    reference: Run
    runs: dict[int, Run] = field(default_factory=dict)
    _tables: dict[tuple[str, str], pd.DataFrame] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return NAMES[self.config.arm]

    @property
    def first(self) -> Run:
        return self.runs[min(self.runs)]

    @property
    def pair(self) -> str:
        """The name of the pair that a ComFuncLearner of this setting trains on."""
        return FunctionClass(self.config.functions[:2], self.config.operation).name

    @cached_property
    def classes(self) -> pd.DataFrame:
        """`kind, parts, level, novelty, nearest` of each test set."""
        return self.reference.table("classes").set_index("set")

    def table(self, name: str, predictor: str = MODEL) -> pd.DataFrame:
        """The errors in a stored table: a column for each seed, or a single one for a reference predictor."""
        if (name, predictor) not in self._tables and predictor == MODEL:
            tables = {seed: run.table(name) for seed, run in self.runs.items()}
            errors = pd.DataFrame({seed: table["error"] for seed, table in tables.items()})
            self._tables[name, MODEL] = errors.set_index([tables[min(tables)][key] for key in _KEYS[name]])
        elif (name, predictor) not in self._tables:
            for each, rows in self.reference.table(name).groupby("predictor"):
                self._tables[name, str(each)] = rows.set_index(_KEYS[name])[["error"]]
        return self._tables[name, predictor]

    def by_seed(self, sets: Sequence[str], predictor: str = MODEL) -> pd.Series:
        errors = self.table("errors", predictor)
        return pd.Series(errors.to_numpy()[errors.index.isin(sets)].mean(0), errors.columns)

    def error(self, sets: Sequence[str], predictor: str = MODEL) -> Estimate:
        """The mean error on these test sets, after 20 to 39 examples."""
        return Estimate.of(self.by_seed(sets, predictor))

    def ratio(self, other: Arm, sets: Sequence[str], predictor: str = MODEL) -> Estimate:
        """This arm's error over the other's, seed by seed: equal seeds share their initial weights and inputs."""
        return Estimate.of((self.by_seed(sets, predictor) / other.by_seed(sets, predictor)).dropna())

    def gap(self, sets: Sequence[str]) -> Estimate:
        """How many times larger the error is on these sets than on the training mix."""
        return Estimate.of(self.by_seed(sets) / self.by_seed(["trained"]))

    def over_bayes(self, sets: Sequence[str]) -> Estimate:
        return Estimate.of(self.by_seed(sets) / self.error(sets, "Bayes").value)

    def new(self, kind: str, parts: int) -> list[str]:
        """The test sets of this kind and number of parts that are neither trained nor look-alikes."""
        classes = self.classes
        wanted = (classes["kind"] == kind) & (classes["parts"] == parts) & classes["level"].str.endswith("-problem")
        return list(classes.index[wanted])


class Study:
    """The arms among some runs. The headline is the first ComFuncLearner, or else the first arm."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = list(runs)
        by_id = {run.id: run for run in self.runs}
        self._arms: dict[ICLConfig, Arm] = {}
        for run in self.runs:
            if run.experiment == ICLConfig.experiment:
                setting = ICLConfig(**run.config | {"seed": 0, "keep_weights": False})
                arm = self._arms.setdefault(setting, Arm(setting, by_id[setting.reference.id]))
                arm.runs[run.config["seed"]] = run
        self.arms = list(self._arms.values())
        self.headline = next((arm for arm in self.arms if arm.config.arm == "comfunclearner"), self.arms[0])

    def like(self, arm: Arm, /, **changes: Any) -> Arm | None:
        """The arm that differs from this one by just these changes, if the study has it."""
        return self._arms.get(arm.config.changed(**changes))

    def varying(self, *fields: str) -> list[Arm]:
        """The arms that differ from the headline in nothing but these fields and the kind of arm."""
        changes = ({name: getattr(arm.config, name) for name in ("arm", *fields)} for arm in self.arms)
        return list(dict.fromkeys(filter(None, (self.like(self.headline, **each) for each in changes))))

    def contests(self, arms: Iterable[Arm] | None = None) -> list[tuple[Arm, Arm]]:
        """Each ComFuncLearner (among `arms`) that has a Baseline, as (Baseline, ComFuncLearner)."""
        mixed = [arm for arm in (self.arms if arms is None else arms) if arm.config.arm == "comfunclearner"]
        return [(baseline, arm) for arm in mixed if (baseline := self.like(arm, arm="baseline"))]

    def label(self, arm: Arm) -> str:
        """The arm's pair, and whatever else sets it apart from the headline."""
        expected = self.headline.config.changed(architecture=arm.config.architecture, optimiser=arm.config.optimiser)
        shown = {"architecture", "optimiser"}
        words = [value for name, value in arm.config if name in shown and value != getattr(self.headline.config, name)]
        hidden = {"arm", "functions", "operation"}
        words += [f"{k} {v}" for k, v in arm.config if k not in hidden and v != getattr(expected, k)]
        return ", ".join([arm.pair, *words])


def sources(*arms: Arm | None) -> list[Run]:
    """The runs behind these arms."""
    return [run for arm in arms if arm for run in (*arm.runs.values(), arm.reference)]


def groups_of_sets(mixed: Arm, *rivals: Arm) -> dict[str, list[str]]:
    """The paper's four groups of test sets for a ComFuncLearner, less any that an arm has in effect seen."""

    def new(parts: int) -> list[str]:
        each = [arm.new(mixed.config.operation, parts) for arm in (mixed, *rivals)]
        return [name for name in each[0] if name != mixed.pair and all(name in names for names in each)]

    groups = {
        "singles": list(mixed.config.bases),
        "seen pair": [mixed.pair],
        "unseen pairs": new(2),
        "all four": new(4),
    }
    return {name: sets for name, sets in groups.items() if sets}
