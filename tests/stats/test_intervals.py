"""The intervals against textbook cases, and their error rates on seeds that played no part in choosing the method."""

import numpy as np
import pytest
from scipy import signal, stats
from scipy.fft import dct

from helpers.stats import correlate, fit
from helpers.stats.dependence import modelled_size, noise_spectra
from helpers.stats.intervals import holm, interval, judge, p_value, size_for, z_variance
from helpers.stats.simulate import World, simulate_scores


def fired(found, pairs):
    low, high = interval(found.r[pairs], found.n_eff[pairs])
    return np.mean((low > 0) | (high < 0))


def false_alarms(world, regressor, runs):
    rng = np.random.default_rng(101)
    pairs = np.triu_indices(40, 1)
    return np.mean([fired(correlate(*simulate_scores(world, 20, rng), regressor), pairs) for _ in range(runs)])


@pytest.mark.parametrize("regressor", ["gam", "linear"])
@pytest.mark.parametrize("checkpoints", [30, 60, 100])
@pytest.mark.parametrize("memory", [-0.5, 0, 0.8, 0.95, 1])
def test_unrelated_sets_are_linked_at_most_six_times_in_a_hundred(memory, checkpoints, regressor):
    for wobble in (0, 0.02):
        assert false_alarms(World(0, checkpoints, memory, wobble=wobble), regressor, runs=10) <= 0.06


@pytest.mark.parametrize("noise", ["ar1 + white", "moving average", "smooth", "heavy tails", "fading", "shared jump"])
@pytest.mark.parametrize("checkpoints", [30, 100])
def test_other_kinds_of_noise_meet_the_same_target(noise, checkpoints):
    assert false_alarms(World(0, checkpoints, 0.8, noise, wobble=0), "gam", runs=30) <= 0.06


@pytest.mark.parametrize("shape", [np.sin, signal.sawtooth])
@pytest.mark.parametrize(("checkpoints", "period"), [(31, 3.2), (31, 6.4), (60, 2), (60, 12), (100, 5)])
def test_sets_that_share_only_the_length_of_a_cycle_are_not_linked(shape, checkpoints, period):
    rng, seen = np.random.default_rng(105), []
    for _ in range(10):
        x, y = simulate_scores(World(0, checkpoints, wobble=0), 20, rng)
        y += 0.06 * shape(2 * np.pi * (np.arange(checkpoints)[:, None] / period + rng.random(40)))
        seen.append(fired(correlate(x, y), np.triu_indices(40, 1)))
    assert np.mean(seen) <= 0.06


@pytest.mark.parametrize("ordered", [True, False])
def test_one_odd_row_links_no_sets(ordered):
    rng = np.random.default_rng(106)
    x, y = rng.normal(size=31), rng.normal(size=(31, 20))
    y[15] += 15
    found, pairs = correlate(x, y, "linear", ordered=ordered), np.triu_indices(20, 1)
    assert found.r[pairs].min() > 0.7
    assert fired(found, pairs) == 0


@pytest.mark.parametrize("rows", [3, 4, 6, 30])
def test_the_variance_of_fishers_z_holds_for_few_rows(rows):
    a, b = np.random.default_rng(107).normal(size=(2, 40_000, rows))
    assert z_variance(rows - 1) == pytest.approx(np.arctanh(stats.pearsonr(a, b, axis=1).statistic).var(), rel=0.03)
    assert size_for(z_variance(rows - 1)) == pytest.approx(rows - 1, rel=1e-3)


@pytest.mark.parametrize("regressor", ["gam", "linear"])
def test_a_true_correlation_is_found(regressor):
    rng, first = np.random.default_rng(102), np.arange(0, 40, 2)
    runs = [correlate(*simulate_scores(World(0.7, 60, 0.8), 20, rng), regressor) for _ in range(60)]
    assert np.mean([fired(found, (first, first + 1)) for found in runs]) >= 0.85
    assert np.mean([found.r[first, first + 1] for found in runs]) == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("sizes", [[20] * 5, [10] * 30, [100, 60, 40] + [5] * 37])
def test_near_relatives_are_not_counted_as_independent_models(sizes):
    rng, groups, pairs = np.random.default_rng(103), np.repeat(range(len(sizes)), sizes), np.triu_indices(20, 1)
    grouped, ungrouped = [], []
    for _ in range(15):
        draws = rng.normal(size=(len(sizes), 21))[groups] + rng.normal(size=(len(groups), 21))
        x, y = draws[:, 0], draws[:, :1] + draws[:, 1:]
        grouped.append(fired(correlate(x, y, ordered=False, groups=groups), pairs))
        ungrouped.append(fired(correlate(x, y, ordered=False), pairs))
    assert np.mean(grouped) <= 0.06 < 0.15 < np.mean(ungrouped)


def test_in_domain_noise_is_predicted_and_not_called_a_link():
    rng, pairs, seen = np.random.default_rng(104), np.triu_indices(20, 1), []
    for _ in range(40):
        x, y = simulate_scores(World(in_domain_size=256), 10, rng)
        found = correlate(x, y, in_domain_error=np.sqrt(x * (1 - x) / 256))
        p = p_value(found.r[pairs], found.n_eff[pairs], found.r_noise[pairs])
        seen.append([found.r[pairs].mean(), found.r_noise[pairs].mean(), fired(found, pairs), np.mean(p < 0.05)])
    r, r_noise, against_zero, against_noise = np.mean(seen, axis=0)
    assert r_noise == pytest.approx(r, abs=0.1)
    assert against_noise <= 0.06 < 0.3 < against_zero


def test_the_effective_size_is_that_of_the_dense_matrices():
    x, y = simulate_scores(World(checkpoints=40), 1, np.random.default_rng(0))
    smoother, cosines = fit(x, y).smoother, dct(np.eye(40), norm="ortho", axis=0)
    maker = cosines @ smoother.residuals(np.eye(40)) @ cosines.T
    models, kept = [maker @ np.diag(spectrum) @ maker for spectrum in noise_spectra(40)], np.diag(maker)[1:]
    averaged = []
    for components in (maker @ cosines @ y)[1:].T:
        variances = [np.diag(model)[1:] for model in models]
        scaled = [variance * np.average(components**2 / variance, weights=kept) for variance in variances]
        likelihood = [np.exp(kept @ stats.norm.logpdf(components, scale=np.sqrt(variance))) for variance in scaled]
        averaged.append(np.average([model / np.trace(model) for model in models], axis=0, weights=likelihood))
    found = modelled_size(smoother.residuals(y), smoother)[0, 1]
    assert found == pytest.approx(1 / np.trace(averaged[0] @ averaged[1]))


def test_with_independent_rows_the_test_is_pearsons():
    a, b = np.random.default_rng(0).normal(size=(2, 25))
    reference = stats.pearsonr(a, a + 2 * b)
    r, size = np.array([reference.statistic]), np.array([24.0])
    assert p_value(r, size, np.zeros(1))[0] == pytest.approx(reference.pvalue)
    np.testing.assert_allclose(np.ravel(interval(r, size)), reference.confidence_interval(), atol=0.005)


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_verdicts_allow_for_the_number_of_pairs_and_for_in_domain_noise():
    def verdicts(r, r_noise):
        return list(judge(np.array(r), np.full(len(r), 30.0), np.full(len(r), r_noise))["verdict"])

    assert verdicts([0.4], np.nan) == ["positive"]
    assert verdicts([0.4] + [0.0] * 20, np.nan)[0] == "unclear"
    assert verdicts([0.95, 0.7, 0.0, -0.6, np.nan], 0.7) == [
        "positive",
        "unclear",
        "unclear",
        "negative",
        "no estimate",
    ]
