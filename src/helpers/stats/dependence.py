"""How many independent rows a run is worth, for each pair of sets.

Every function returns an effective size n, (sets, sets), such that a correlation between unrelated residuals has
variance 1/n. Independent rows and a straight-line fit give n = rows − 2.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct, irfft, next_fast_len, rfft
from scipy.special import stdtrit

from helpers.stats.intervals import ALPHA, Z95, fisher, size_for
from helpers.stats.regressors import Array, Smoother

_MEMORIES = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)  # AR(1) coefficients; 1 is a random walk
_SMOOTH_MEMORIES = (0.3, 0.5, 0.7, 0.85)  # the same filter applied twice
_WHITE_SHARES = (0.0, 0.1, 0.3, 0.6)

# These three were chosen on simulations with seed 0, for false alarms against power.
_FEWEST_TURNS = 3  # a slower cycle is a memory, which the noise models have
_CYCLE_SIZE = 1.6  # a pure sinusoid is worth 2 rows, but the fit bends a cycle, so that a sinusoid explains less of it
_OUTLIER = 3.5  # times the mean absolute value: 2.8 standard deviations of normal noise


@lru_cache(maxsize=4)
def noise_spectra(rows: int) -> Array:
    """The candidate noise models, (models, rows), as the variance of each cosine component of a series.

    In this basis a random walk's covariance is exactly diagonal, and a stationary series' nearly so. That is what
    keeps the cost linear in the number of rows.
    """
    cosine = np.cos(np.pi * np.maximum(np.arange(rows), 1) / rows)  # the fit removes component 0, the mean
    shapes = [1 / (1 + phi**2 - 2 * phi * cosine) for phi in _MEMORIES]
    shapes += [1 / (1 + phi**2 - 2 * phi * cosine) ** 2 for phi in _SMOOTH_MEMORIES]
    # A long table resolves memories that a short one cannot tell from a random walk.
    shapes += [1 / (1 + phi**2 - 2 * phi * cosine) for phi in (0.98, 0.995, 0.999) if rows * (1 - phi) > 3]
    mixed = [(1 - white) * shape / shape.mean() + white for shape in shapes for white in _WHITE_SHARES]
    return np.array([np.ones(rows), *mixed])


def modelled_size(residuals: Array, smoother: Smoother) -> Array:
    """Effective size for checkpoints in order, from noise models weighted by how well they explain each set.

    With M the fit's residual maker, a noise model Σ gives residuals of covariance C = MΣM. Each set's C is the average
    over models, and n = tr(Cₐ) tr(C_b) / tr(CₐC_b). M is the identity less a few directions, so no C is ever formed.
    """
    spectra = noise_spectra(len(residuals))
    basis = dct(smoother.basis, norm="ortho", axis=0)
    inside = np.stack([spectra @ (column[:, None] * basis) for column in basis.T], axis=1)  # Σ within those directions
    weights = _model_weights(dct(residuals, norm="ortho", axis=0), basis, smoother.shrink, spectra, inside)
    removed = np.sqrt(1 - (1 - smoother.shrink) ** 2)  # M² = I − basis · diag(removed²) · basisᵀ
    leverage = basis**2 @ removed**2
    inside = (inside * np.outer(removed, removed)).reshape(len(spectra), -1)
    overlap = (spectra * (1 - 2 * leverage)) @ spectra.T + inside @ inside.T  # tr(CC′) for each two models
    weights = weights / (spectra @ (1 - leverage))[:, None]  # which makes each tr(C) equal 1
    return 1 / (weights.T @ overlap @ weights)


def _model_weights(components: Array, basis: Array, shrink: Array, spectra: Array, inside: Array) -> Array:
    """Each model's share of the likelihood of the residuals' cosine components, (models, sets).

    As in Whittle's likelihood the components count as independent, each by the share of it that the fit leaves. The
    exact restricted likelihood would refit the slope under each model, and so mistake a noisy in-domain score for a
    random walk.
    """
    fitted = basis * shrink
    leverage = (fitted * basis).sum(1)
    variance = spectra * (1 - 2 * leverage) + sum(inside[:, k] @ fitted.T * column for k, column in enumerate(fitted.T))
    variance, kept = np.maximum(variance[:, 1:], 1e-12), np.maximum(1 - leverage[1:], 0)
    squares = np.maximum((kept / variance) @ components[1:] ** 2, 1e-300)
    log_likelihood = -0.5 * ((np.log(variance) @ kept)[:, None] + kept.sum() * np.log(squares))
    weights = np.exp(log_likelihood - log_likelihood.max(0))
    return weights / weights.sum(0)


def observed_size(unit: Array, overlap: Array) -> Array:
    """Bartlett's effective size, from the residuals' own autocorrelations. It catches memories that no model has.

    `unit` is (rows, sets), each column of length 1, with 0 for a missing cell. `overlap` counts shared rows.
    """
    lags = len(unit) - 1
    length = next_fast_len(len(unit) + lags, real=True)
    auto = irfft(np.abs(rfft(unit, length, axis=0)) ** 2, length, axis=0)[1 : lags + 1]
    return overlap / np.maximum(1 + 2 * auto.T @ auto, 1)


def cycle_size(unit: Array, overlap: Array) -> Array:
    """Effective size if a cycle that both sets have were all that mattered. Arguments as for `observed_size`.

    Two sinusoids of one period correlate by their phases alone, however many turns they make. Bartlett's size
    underrates this, since observed autocorrelations fade with the lag and a cycle's do not.
    """
    finer = 4  # frequencies for each whole number of turns
    spectrum = rfft(unit, finer * len(unit), axis=0)
    spectrum[: finer * _FEWEST_TURNS] = 0
    explained = 2 * np.abs(spectrum) ** 2 / np.diag(overlap)  # by one sinusoid: (frequencies, sets)
    at_peak = np.nan_to_num(explained[explained.argmax(0)])  # each set's share, at each set's strongest frequency
    shared = at_peak * np.diag(at_peak)[:, None]
    return _CYCLE_SIZE / np.maximum(shared, shared.T)


def independent_size(smoother: Smoother) -> float:
    """Effective size for independent rows: what the fit leaves of them."""
    left = (1 - smoother.shrink) ** 2
    untouched = len(smoother.basis) - len(left)
    return float((untouched + left.sum()) ** 2 / (untouched + (left**2).sum()))


def unevenness(values: Array, overlap: Array) -> Array:
    """The factor, at least 1, by which rows that are large in both sets at once inflate the variance of r.

    It is the mean of a²b² over what normal noise of one size would give, 1 + 2r². That r leaves out rows that are
    outliers in both sets, lest they vouch for themselves. One row that dwarfs the rest leaves an effective size of 1.
    """
    unit = values / np.maximum(np.sqrt((values**2).sum(0)), 1e-300)
    squares, sizes = unit**2, np.abs(unit)
    outliers = unit * (sizes * np.diag(overlap) > _OUTLIER * sizes.sum(0))
    ordinary = unit.T @ unit - outliers.T @ outliers
    return np.maximum(overlap * (squares.T @ squares) / (1 + 2 * ordinary**2), 1)


def grouped_size(unit: Array, groups: NDArray[np.intp]) -> Array:
    """Effective size for rows that come in related groups, by leaving out one group at a time."""

    def to_z(products: Array) -> Array:
        length = np.sqrt(np.maximum(np.diag(products), 1e-300))
        return fisher(products / length[:, None] / length)

    sizes = np.bincount(groups)
    products = unit.T @ unit
    z = to_z(products)
    members = np.split(unit[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    variance = sum((to_z(products - rows.T @ rows) - z) ** 2 for rows in members) * (1 - 1 / len(sizes))
    effective_groups = sizes.sum() ** 2 / (sizes**2).sum()
    widening = stdtrit(max(effective_groups - 1, 1), 1 - ALPHA / 2) / Z95
    # Leaving out one of a few groups is itself noisy. What varies between groups is in any case seen only once a group.
    between = sum(rows.sum(0) ** 2 / len(rows) for rows in members)
    floor = np.outer(between, between) / max(effective_groups - 2, 1)
    floor += np.outer(1 - between, 1 - between) / max(len(unit) - len(sizes), 1)
    return np.minimum(size_for(np.maximum(variance * widening**2, 1e-300)), 1 / floor)
