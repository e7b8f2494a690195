"""The partial correlations of one run: arrays in, arrays out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from helpers.stats import dependence
from helpers.stats.regressors import Array, Fit, Regressor, fit, is_constant

MIN_ROWS = 8
MIN_GROUPS = 5


@dataclass(frozen=True)
class Correlations:
    """`r`, `n`, `n_eff` and `r_noise` are (sets, sets); `residuals` is (rows, sets); the rest have one entry a set.

    A set with no number has NaN throughout, and a `problem` that says why. Other sets' problem is "".
    """

    r: Array
    n: Array
    n_eff: Array
    r_noise: Array
    residuals: Array
    df: Array
    problem: list[str]


def correlate(
    in_domain: Array,
    ood: Array,
    regressor: Regressor = "gam",
    *,
    ordered: bool = True,
    groups: NDArray[np.intp] | None = None,
    in_domain_error: Array | None = None,
) -> Correlations:
    """Correlate the columns of `ood`, (rows, sets), after regressing each on `in_domain`, (rows,).

    Rows are checkpoints in order, or separate models if not `ordered`; `groups` numbers their families from 0.
    `in_domain_error` is the standard error of each in-domain score. `ood` may have NaNs: a set is fitted on the rows
    that it has, and a pair is correlated on the rows that it shares.
    """
    sets = ood.shape[1]
    present = ~np.isnan(ood)
    problem = [""] * sets
    residuals, leak = np.full(ood.shape, np.nan), np.zeros(ood.shape)
    df, size = np.full(sets, np.nan), np.full((sets, sets), np.nan)
    alike: dict[bytes, list[int]] = {}
    for column in range(sets):
        alike.setdefault(present[:, column].tobytes(), []).append(column)

    for columns in alike.values():
        rows = np.flatnonzero(present[:, columns[0]])
        cells = np.ix_(rows, np.array(columns))
        x, y = in_domain[rows], ood[cells]
        if why := why_no_fit(x):
            for column in columns:
                problem[column] = why
            continue
        fitted = fit(x, y, regressor)
        constant = is_constant(y)
        exact = fit(x, y, "linear").residuals.std(0) <= 1e-9 * y.std(0)
        for index in np.flatnonzero(constant | exact):
            problem[columns[index]] = "is constant" if constant[index] else "follows the in-domain score exactly"
        residuals[cells], df[columns] = np.where(constant | exact, np.nan, fitted.residuals), fitted.df
        if fitted.smoother is not None:
            size[np.ix_(columns, columns)] = (
                dependence.modelled_size(fitted.residuals, fitted.smoother)
                if ordered
                else dependence.independent_size(fitted.smoother)
            )
        if in_domain_error is not None:
            leak[cells] = _leak(x, in_domain_error[rows], fitted)

    r, n, unit, length = pearson(residuals)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Sets with different gaps were fitted apart. The Cauchy–Schwarz inequality bounds their size from below.
        per_row = np.sqrt(np.diag(size) / np.diag(n))
        size = np.where(np.isnan(size), n * np.outer(per_row, per_row), size)
        uneven = dependence.unevenness(unit, n)
        if ordered:
            size = np.minimum.reduce([size, dependence.observed_size(unit, n), dependence.cycle_size(unit, n)])
            # An upset that lasts is spread over many rows, but shows as one large step.
            uneven = np.maximum(uneven, dependence.unevenness(np.diff(unit, axis=0), n))
        size = size / uneven
        if groups is not None:
            size = np.minimum(size, dependence.grouped_size(unit, groups))
        leak /= np.where(length > 0, length, 1)
    r_noise = np.clip(leak.T @ leak, -1, 1) if in_domain_error is not None else np.full_like(r, np.nan)
    size[np.isnan(r)] = r_noise[np.isnan(r)] = np.nan
    return Correlations(r, n, size, r_noise, residuals, df, problem)


def why_no_fit(in_domain: Array) -> str:
    """Why these rows cannot be fitted, as the end of a sentence about a set or a run; "" if they can."""
    if len(in_domain) < MIN_ROWS:
        return f"has {len(in_domain)} checkpoints or models with an in-domain score, and at least {MIN_ROWS} are needed"
    return "has an in-domain score that never changes" if is_constant(in_domain) else ""


@np.errstate(divide="ignore", invalid="ignore")
def pearson(residuals: Array) -> tuple[Array, Array, Array, Array]:
    """Each pair's correlation and number of shared rows; the columns scaled to length 1; and those lengths."""
    present = (~np.isnan(residuals)).astype(float)
    filled = np.nan_to_num(residuals)
    length = np.sqrt((filled**2).sum(0))
    unit = filled / np.where(length > 0, length, 1)
    n, sums = present.T @ present, unit.T @ present
    squares = (unit**2).T @ present - sums**2 / n
    r = (unit.T @ unit - sums * sums.T / n) / np.sqrt(squares * squares.T)
    return np.where((n >= MIN_ROWS) & np.isfinite(r), np.clip(r, -1, 1), np.nan), n, unit, length


def _leak(x: Array, error: Array, fitted: Fit) -> Array:
    """The standard deviation, with its sign, that noise in the in-domain score adds to each residual.

    An error u in x moves every residual by −slope · u, and so moves them together. The fitted slope is itself
    flattened by that noise, which dividing by the reliability of x undoes.
    """
    reach = np.maximum(2 * error, 1e-6 * np.ptp(x))
    low, high = np.maximum(x - reach, x.min()), np.minimum(x + reach, x.max())
    slope = (fitted.predict(high) - fitted.predict(low)) / (high - low)[:, None]
    reliability = max(1 - float((error**2).mean() / x.var()), 0.25)
    return slope * error[:, None] * np.sqrt((1 - fitted.df / len(x)) / reliability)
