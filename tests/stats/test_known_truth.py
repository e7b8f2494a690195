from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers.errors import UserError
from helpers.experiments.known_truth.config import KnownTruthConfig
from helpers.experiments.known_truth.run import summarise
from helpers.runs import expand, obtain
from helpers.runs.store import open_run
from helpers.stats.simulate import World, planted_noise


def summary(**fields):
    return obtain([KnownTruthConfig(repeats=5, seed=7, **fields)])[0].table("summary")


def test_the_noise_has_the_planted_correlation_and_memory():
    a, b, c, _ = planted_noise(World(-0.4, 20_000, 0.8), 2, np.random.default_rng(0)).T
    found = [np.corrcoef(*pair)[0, 1] for pair in ((a, b), (a, c), (a[1:], a[:-1]), (b[1:], b[:-1]))]
    assert found == pytest.approx([-0.4, 0, 0.8, 0.8], abs=0.04)


def test_partial_correlations_recover_what_raw_ones_do_not():
    found = summary(correlations=(0, -0.7), regressors=("gam", "mlp")).set_index(["correlation", "method"])
    assert found.loc[(-0.7, "gam"), "r"] == pytest.approx(-0.7, abs=0.05)
    assert found.loc[(-0.7, "raw"), "r"] > 0.7
    assert found.loc[(0, "gam"), "ours"] < 0.06 < 0.2 < found.loc[(0, "gam"), "usual"]
    assert np.isnan(found.loc[(0, "mlp"), "ours"])


def test_a_world_has_the_same_numbers_in_any_grid():
    larger = summary(checkpoints=(15, 30)).query("checkpoints == 30").reset_index(drop=True)
    pd.testing.assert_frame_equal(summary(checkpoints=(30,)), larger)


def published(chosen):
    runs = map(open_run, (Path(__file__).parents[2] / "data/results/known_truth").iterdir())
    (run,) = (run for run in runs if chosen(run.config))
    return run


def test_the_published_sampling_noise_is_what_the_pinned_numpy_draws():
    """NumPy may change a generator's stream in any release, as 2.5 did for the binomial."""
    run = published(lambda config: "kinked" in config["curves"] and config["checkpoints"] == [60])
    config = KnownTruthConfig(**run.config | {"regressors": ["linear"]})
    now = pd.DataFrame(row for world in config.worlds() for row in summarise(world, config))
    then = run.table("summary").query("method in ('raw', 'linear')")
    np.testing.assert_allclose(now[["r", "q05", "q95"]], then[["r", "q05", "q95"]], atol=2e-4)


def test_the_published_error_rates_are_those_of_todays_method():
    run = published(lambda config: "cycles" in config["noises"])
    now = pd.DataFrame(summarise(World(checkpoints=30, noise="cycles"), KnownTruthConfig(**run.config)))
    then = run.table("summary").query("noise == 'cycles' and checkpoints == 30 and memory == 0.8 and wobble > 0")
    np.testing.assert_allclose(now[["n_eff", "ours"]], then[["n_eff", "ours"]], atol=5e-4)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"checkpoints": [3]}, "checkpoints cannot be 3"),
        ({"curves": ["curvd"]}, 'Did you mean "curved"'),
        ({"memories": []}, "at least one value"),
        ({"drifts": [0.1]}, "needs margins"),
        ({"margins": True}, "at least 32"),
    ],
)
def test_impossible_worlds_are_refused(fields, message):
    with pytest.raises(UserError, match=message):
        expand(KnownTruthConfig, **fields)
