import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers.stats import compare_settings, partial_correlations, pool_seeds
from helpers.stats.simulate import World, simulate_scores


def heatmaps(runs, correlation, seed, noise="ar1"):
    rng, tables = np.random.default_rng(seed), []
    for run in range(runs):
        x, y = simulate_scores(World(correlation, 31, noise=noise), 3, rng)
        step, column = np.indices((31, 7)).reshape(2, -1)
        score = np.column_stack([x, y]).ravel()
        tables.append(
            pd.DataFrame({"run": run, "step": step, "set": np.array(list("iabcdef"))[column], "score": score})
        )
    return partial_correlations(pd.concat(tables), "i").assign(setting=lambda pairs: pairs["run"] // 3)


@pytest.fixture(scope="module")
def unrelated():
    return heatmaps(600, 0, seed=201)


@pytest.fixture(scope="module")
def related():
    return heatmaps(120, 0.7, seed=202)


def test_a_single_run_keeps_its_own_numbers(related):
    one = related[related["run"] == 0]
    pd.testing.assert_frame_equal(pool_seeds(one, ["run", "setting"])[list(one)], one)


def test_pooling_narrows_the_interval_and_still_covers_the_truth(related, unrelated):
    pooled = pool_seeds(related, ["setting"])
    truth = 0.7 * (pooled["set_a"] + pooled["set_b"]).isin(["ab", "cd", "ef"])
    assert (pooled["seeds"] == 3).all()
    assert pooled.eval("high - low").mean() < 0.8 * related.eval("high - low").mean()
    assert truth.between(pooled["low"], pooled["high"]).mean() >= 0.94
    assert (pool_seeds(unrelated, ["setting"])["p"] < 0.05).mean() <= 0.06


@pytest.mark.parametrize("noise", ["shared jump", "cycles"])
def test_weighing_seeds_of_uneven_worth_links_no_more_unrelated_sets(noise):
    assert (pool_seeds(heatmaps(90, 0, 203, noise), ["setting"])["p"] < 0.05).mean() <= 0.06


def test_seeds_that_disagree_give_no_verdict(related):
    pair = related.query("setting == 0 and set_a == 'a' and set_b == 'b'").assign(n_eff=1000.0)
    agree, disagree = (pool_seeds(pair.assign(r=r), ["setting"]).iloc[0] for r in ([0.5, 0.6, 0.7], [0.9, 0.9, -0.8]))
    assert agree["r"] == pytest.approx(np.tanh(np.arctanh([0.5, 0.6, 0.7]).mean()))
    assert (agree["verdict"], disagree["verdict"]) == ("positive", "unclear")


def test_a_seed_that_is_worth_little_neither_moves_nor_vetoes_the_others(related):
    pair = related.query("setting == 0 and set_a == 'a' and set_b == 'b'")
    pair = pair.assign(r=[0.6, 0.6, -0.9], n_eff=[20, 20, 1.5])
    two, three = (pool_seeds(seeds, ["setting"]).iloc[0] for seeds in (pair[:2], pair))
    assert three["r"] == pytest.approx(0.6, abs=0.01)
    assert three["n_eff"] == pytest.approx(two["n_eff"], rel=0.02)
    assert two["n_eff"] == pytest.approx(2 + 18 + 18, rel=0.01)
    assert three["verdict"] == "positive"


def test_each_cell_is_pooled_from_its_own_runs_whatever_the_order_and_kind_of_key(related):
    pairs = related.query("setting < 3").sample(frac=1, random_state=0)
    pairs["name"] = pd.Categorical(pairs["setting"].map({0: "z", 1: None, 2: "a"}), ["unused", "a", "z"])
    pooled = pool_seeds(pairs, ["name", "setting"])
    assert len(pooled) == 3 * 15
    for cell in pooled.itertuples():
        same = pairs[["set_a", "set_b"]].isin([cell.set_a, cell.set_b]).all(axis=1)
        own = pairs[same & (pairs["setting"] == cell.setting)]
        assert cell.r == pytest.approx(np.tanh(np.average(np.arctanh(own["r"]), weights=own["n_eff"] - 2)), abs=0.03)


def test_seeds_with_no_interval_count_equally(related):
    pair = related.query("setting == 0 and set_a == 'a' and set_b == 'b'").assign(r=[0.1, 0.5, 0.9], n_eff=np.nan)
    pooled = pool_seeds(pair, ["setting"]).iloc[0]
    assert (pooled["r"], pooled["verdict"]) == (pytest.approx(np.tanh(np.arctanh(pair["r"]).mean())), "no interval")


def test_a_pair_is_the_same_either_way_round_and_a_failed_seed_is_left_out(related):
    three = related.query("setting == 0").copy()
    three.loc[three["run"] == 1, ["set_a", "set_b"]] = three.loc[three["run"] == 1, ["set_b", "set_a"]].to_numpy()
    three.loc[three["run"] == 2, ["r", "n_eff"]] = np.nan
    columns = ["set_a", "set_b", "r", "low", "high", "seeds"]
    expected = pool_seeds(related.query("run < 2"), ["setting"])
    pd.testing.assert_frame_equal(pool_seeds(three, ["setting"])[columns], expected[columns])


def test_settings_that_differ_only_by_seed_are_rarely_told_apart(unrelated):
    p = [compare_settings(two, ["setting"]).p for _, two in unrelated.groupby(unrelated["setting"] // 2)]
    assert np.mean(np.array(p) < 0.05) <= 0.06


def test_settings_that_differ_are_told_apart(unrelated, related):
    both = pd.concat([unrelated.query("run < 120").assign(kind="none"), related.assign(kind="planted")])
    comparisons = [compare_settings(two, ["kind"]) for _, two in both.groupby("setting")]
    assert np.mean([found.p < 0.05 for found in comparisons]) >= 0.7
    assert np.mean([found.between > found.within for found in comparisons]) >= 0.9


def test_with_one_pair_the_comparison_is_an_analysis_of_variance(related):
    pair = related.query("setting < 3 and set_a == 'a' and set_b == 'b'")
    expected = stats.f_oneway(*(np.arctanh(r) for _, r in pair.groupby("setting")["r"]))
    assert compare_settings(pair, ["setting"]).p == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    ("rows", "why"), [("run < 3", "only one setting"), ("run == 0 or run == 3", "two seeds"), ("run < 0", "no pair")]
)
def test_a_comparison_that_cannot_be_made_says_why(related, rows, why):
    found = compare_settings(related.query(rows), ["setting"])
    assert np.isnan(found.p)
    assert why in found.why_not
