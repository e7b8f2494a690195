"""Across runs: pool the seeds of a setting, and ask whether settings differ by more than their seeds do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from helpers.stats.intervals import fisher, judge, size_for, z_variance
from helpers.stats.regressors import Array

PAIR = ["set_a", "set_b"]
_AVERAGED = ["r_noise", "r_drift", "ceiling", "df"]


def pool_seeds(pairs: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """One row for each setting (the columns `by`) and pair, from a row for each run. `seeds` counts the runs used.

    Correlations are averaged in Fisher's z, each weighted by its precision, so that a seed which rests on one odd
    checkpoint counts for little. The variance of that mean is what the runs' own intervals imply, or what the spread
    between them implies if that is larger. A single run keeps its own numbers.
    """
    pairs = _same_way_round(pairs).reset_index(drop=True)
    grouped = pairs.groupby([*by, *PAIR], sort=False, dropna=False, observed=True)
    cell, seeds = grouped.ngroup().to_numpy(), grouped["r"].count()
    precision = pd.Series(1 / z_variance(pairs["n_eff"]))
    weight = precision.fillna(1).where(pairs["r"].notna(), 0)  # the neural regressor's seeds count equally

    def mean(values: pd.Series) -> Array:
        return ((weight * values).groupby(cell).sum() / weight.where(values.notna()).groupby(cell).sum()).to_numpy()

    z = pd.Series(fisher(pairs["r"].to_numpy()))
    centre = mean(z)
    between = mean((z - centre[cell]) ** 2) / np.maximum(seeds.to_numpy() - 1, 1)
    variance = np.maximum(1 / precision.groupby(cell).sum(min_count=1).to_numpy(), between)
    pooled = pd.DataFrame({name: mean(pairs[name]) for name in _AVERAGED if name in pairs}, seeds.index)
    pooled = pooled.assign(
        r=np.tanh(centre),
        seeds=seeds,
        n=grouped["n"].sum(),
        n_eff=np.where(seeds > 1, size_for(variance), grouped["n_eff"].max()),
        at_chance=grouped["at_chance"].all(),
        note=grouped["note"].first(),
    ).reset_index()
    pooled["note"] = pooled["note"].where(pooled["at_chance"] | (pooled["seeds"] == 0), "")
    heatmaps = list(pooled.groupby(list(by), sort=False, dropna=False, observed=True).indices.values())
    inputs = pooled[["r", "n_eff", "r_noise"]].to_numpy()
    parts = [judge(*inputs[rows].T) for rows in heatmaps]
    order = np.argsort(np.concatenate(heatmaps))
    pooled = pooled.assign(**{name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]})
    first = [*by, *PAIR, "r", *parts[0]]
    return pooled[first + [name for name in pooled if name not in first]]


@dataclass(frozen=True)
class Comparison:
    """How far apart two runs' heatmaps are, as a root-mean-square difference in r. `p` is NaN if `why_not` says why."""

    between: float
    """For runs of different settings."""
    within: float
    """For seeds of one setting."""
    p: float
    settings: int
    runs: int
    pairs: int
    why_not: str = ""


def compare_settings(pairs: pd.DataFrame, by: Sequence[str]) -> Comparison:
    """Test whether the settings named by the columns `by` differ by more than their seeds, on the pairs all share.

    It is an analysis of variance of whole heatmaps in Fisher's z. Cells are related, so the F-test counts only their
    effective number: the mean of the Greenhouse–Geisser estimate, which is cautious with few seeds, and the
    Huynh–Feldt one, which is a little bold. Shuffling runs between settings would assume less, but two settings of
    three seeds can be split in only ten ways, and so never reach p < 0.05.
    """
    heatmaps = _same_way_round(pairs).pivot(index=[*by, "run"], columns=PAIR, values="r")
    heatmaps = heatmaps.dropna(how="all").dropna(axis=1)
    setting = heatmaps.groupby(level=list(by), dropna=False, observed=True).ngroup().to_numpy()
    (runs, cells), settings = heatmaps.shape, len(set(setting))
    r = heatmaps.to_numpy()
    first, second = np.triu_indices(runs, 1)
    gaps, same = (r[first] - r[second]) ** 2, setting[first] == setting[second]
    between, within = _root_mean(gaps[~same]), _root_mean(gaps[same])
    if settings < 2 or not cells or runs == settings:
        reasons = ["there is only one setting", "the runs share no pair with an estimate", "no setting has two seeds"]
        why_not = reasons[1 if not cells else 0 if settings < 2 else 2]
        return Comparison(between, within, np.nan, settings, runs, cells, why_not)
    z = fisher(r)
    means = np.array([z[setting == index].mean(0) for index in range(settings)])[setting]
    scatter = (z - means) @ (z - means).T
    spread = max(float(np.trace(scatter)), 1e-100)
    df = runs - settings
    ratio = ((means - z.mean(0)) ** 2).sum() / (settings - 1) / (spread / df)
    rank = spread**2 / max((scatter**2).sum(), spread**2 / df)
    effective_cells = (rank + np.clip(((df + 1) * rank - 2) / max(df - rank, 1e-6), 1, cells)) / 2
    p = fdtrc((settings - 1) * effective_cells, df * effective_cells, ratio)
    return Comparison(between, within, float(p), settings, runs, cells)


def _root_mean(squares: Array) -> float:
    return float(np.sqrt(squares.mean())) if squares.size else np.nan


def _same_way_round(pairs: pd.DataFrame) -> pd.DataFrame:
    """Runs may list their sets in different orders. Name each pair by the order in which its sets first appear."""
    a, b = (pairs[name].to_numpy(object) for name in PAIR)
    rank = pd.factorize(np.column_stack([a, b]).ravel())[0].reshape(-1, 2)
    swap = rank[:, 0] > rank[:, 1]
    return pairs.assign(set_a=np.where(swap, b, a), set_b=np.where(swap, a, b))
