"""Many fine-tuning runs as one study: which can be compared, and every analysis of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from helpers.errors import UserError
from helpers.stats.margins import METRICS, Margins, analyse_margins
from helpers.stats.regressors import REGRESSORS
from helpers.stats.seeds import pool_seeds
from helpers.stats.tables import require

DESIGN = ["model", "train_set", "shots"]
SETTING = ["setting", "family", *DESIGN, "variant"]


def arrange(runs: pd.DataFrame, configs: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """`runs` (`run, model, train_set, shots, seed, setting, label`), grouped by family and model, smallest first.

    It gains `family`, the first letters of the model's name; `size`, also read from the name; and `variant`, which
    names whatever in `configs` tells apart runs of one model, training set and number of shots, bar the seed.
    """
    others = pd.DataFrame(configs, index=runs.index, dtype=object).drop(columns=[*DESIGN, "seed"])
    others = others.fillna("default").map(str)
    varied = [name for name in others if others[name].groupby([runs[key] for key in DESIGN]).nunique().max() > 1]
    names = runs["model"].str.split("/").str[-1]
    runs = runs.assign(
        variant=[", ".join(f"{name} {others.at[row, name]:.60}" for name in varied) for row in runs.index],
        family=names.str.lower().str.extract("^([a-z]+)")[0].fillna(names),
        size=names.map(_size),
    )
    namesakes = runs.groupby("setting")["variant"].transform("nunique") > 1  # two files or folders of one name
    runs.loc[namesakes, "setting"] += ", " + runs["variant"]
    order = runs.assign(**{name: pd.factorize(runs[name])[0] for name in ("family", "model", "train_set", "variant")})
    return runs.loc[order.sort_values(["family", "size", *DESIGN, "variant", "seed"]).index].reset_index(drop=True)


def _size(name: str) -> float:
    """Millions of parameters, as in `opt-2.7b`; NaN if the name does not say."""
    found = re.search(r"(\d+(?:\.\d+)?)([mb])(?![a-z])", name.lower())
    return float(found[1]) * (1000 if found[2] == "b" else 1) if found else float("nan")


@dataclass(frozen=True)
class Study:
    """The frames of `Analysis` by every `metric` and `regressor`, with each run's description; and seeds pooled."""

    runs: pd.DataFrame
    pairs: pd.DataFrame
    pooled: pd.DataFrame
    sets: pd.DataFrame
    fits: pd.DataFrame

    def by(self, metric: str, regressor: str) -> Study:
        """The rows of one metric and regressor. It is an error if no pair has an estimate."""
        require("metric", [metric], METRICS)
        require("regressor", [regressor], REGRESSORS)
        frames = self.pairs, self.pooled, self.sets, self.fits
        chosen = Study(self.runs, *(f[(f["metric"] == metric) & (f["regressor"] == regressor)] for f in frames))
        if chosen.pairs["r"].isna().all():
            why = chosen.pairs["note"].iloc[0].split("; ")[0]
            raise UserError(f"These runs give no correlation by {metric}: {why}.")
        return chosen


def analyse_study(margins: Sequence[Margins], runs: pd.DataFrame, configs: Sequence[Mapping[str, Any]]) -> Study:
    """Analyse each run every way. `runs` and `configs` are as for `arrange`."""
    runs = arrange(runs, configs)
    in_order = sorted(margins, key=lambda run: runs["run"].tolist().index(run.run))
    analyses = {key: analyse_margins(in_order, *key) for key in product(METRICS, REGRESSORS)}

    def stacked(name: str) -> pd.DataFrame:
        frames = {key: getattr(analysis, name) for key, analysis in analyses.items()}
        return pd.concat(frames, names=["metric", "regressor"]).reset_index(level=[0, 1]).reset_index(drop=True)

    pairs, sets = (stacked(name).merge(runs, on="run", how="left") for name in ("pairs", "sets"))
    if pairs.empty:
        raise UserError("A correlation needs two test sets besides the in-domain one. Add some to test_sets.")
    return Study(runs, pairs, pool_seeds(pairs, ["metric", "regressor", *SETTING]), sets, stacked("fits"))
