"""95% intervals and p-values: of a mean, and of a correlation with its effective size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, polygamma, stdtr, stdtrit

from helpers.stats.regressors import Array

ALPHA = 0.05
Z95 = float(ndtri(1 - ALPHA / 2))
"""Standard errors in half of a 95% interval, for an estimate from many examples."""


def half_width(values: ArrayLike) -> Any:
    """Of the 95% t-interval of the mean along the last axis. A lone value has none, so gives NaN."""
    sample = np.asarray(values, float)
    count = sample.shape[-1]
    return stdtrit(count - 1, 1 - ALPHA / 2) * sample.std(-1, ddof=1) / count**0.5 if count > 1 else np.nan


def fisher(r: Array) -> Array:
    return np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))


def _degrees_of_freedom(n_eff: ArrayLike) -> Array:
    return np.maximum(np.asarray(n_eff) - 1, 0.5)


def z_variance(n_eff: ArrayLike) -> Array:
    """Of Fisher's z, between unrelated sets. The usual 1 / (n_eff − 2) is its limit, and explodes for a weak run."""
    return polygamma(1, _degrees_of_freedom(n_eff) / 2) / 2


def size_for(variance: ArrayLike) -> Array:
    """The effective size at which Fisher's z has this variance."""
    sizes = 1 + np.geomspace(1e9, 0.5, 500)
    return np.exp(np.interp(np.log(variance), np.log(z_variance(sizes)), np.log(sizes)))


def interval(r: Array, n_eff: Array) -> tuple[Array, Array]:
    """The 95% interval: symmetric in Fisher's z, and excluding zero exactly when the t-test rejects it."""
    df = _degrees_of_freedom(n_eff)
    half = np.arcsinh(stdtrit(df, 1 - ALPHA / 2) / np.sqrt(df))
    return np.minimum(np.tanh(fisher(r) - half), r), np.maximum(np.tanh(fisher(r) + half), r)


def p_value(r: Array, n_eff: Array, r_noise: Array) -> Array:
    """Two-sided, against every correlation from zero to `r_noise` (taken as zero where it is NaN).

    `r_noise` supposes that all of the in-domain score's sampling noise reaches the residuals. Less may, so a
    correlation that falls short of it is no evidence of a negative link.
    """
    bound = np.nan_to_num(r_noise)
    nearest = np.clip(r, np.minimum(bound, 0), np.maximum(bound, 0))
    df = _degrees_of_freedom(n_eff)
    return 2 * stdtr(df, -np.sqrt(df) * np.sinh(np.abs(fisher(r) - fisher(nearest))))


def holm(p: Array) -> Array:
    """Holm's adjustment, which holds however the tests depend on each other. A NaN is no test, and stays NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def judge(r: Array, n_eff: Array, r_noise: Array) -> dict[str, NDArray]:
    """The columns `low, high, verdict, p, p_adjusted` for the pairs of one heatmap."""
    low, high = interval(r, n_eff)
    p = p_value(r, n_eff, r_noise)
    adjusted = holm(p)
    verdict = np.select(
        [np.isnan(r), np.isnan(p), adjusted >= ALPHA, r > 0],
        ["no estimate", "no interval", "unclear", "positive"],
        "negative",
    )
    return {"low": low, "high": high, "verdict": verdict.astype(object), "p": p, "p_adjusted": adjusted}


def leaves_chance(z: Array) -> NDArray[np.bool_]:
    """Whether any row of each column is clearly above chance, given `z` in standard errors and the number of looks."""
    return (z > ndtri(1 - ALPHA / max(len(z), 1))).any(0)
