"""Intervals over seeds and items, and the run that the generation experiments share."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers.charts.arms import table
from helpers.charts.html import MARKDOWN
from helpers.errors import UserError
from helpers.experiments.pretrained import frames
from helpers.experiments.pretrained.arms import arms_of, main_contests
from helpers.experiments.pretrained.estimates import boundary, estimate, over_runs
from helpers.experiments.token_fitting.config import TokenFittingConfig
from helpers.runs import expand, obtain

SMALL = {"points": 4, "fewer_examples": [1], "test_size": 6, "steps": 2, "batch_size": 2}


def test_a_mean_over_runs_has_the_t_interval_within_its_limits():
    aucs = [0.85, 0.99, 0.92]
    low, high = stats.ttest_1samp(aucs, 0).confidence_interval()
    assert over_runs(aucs)[:3] == pytest.approx((0.92, low, high))
    assert over_runs(aucs, (0, 1))[1:3] == pytest.approx((low, 1))
    assert str(over_runs([0.85], (0, 1))) == "0.85"
    assert over_runs([0.85]).above(0.5) is None


def test_runs_that_agree_by_luck_keep_their_own_errors():
    assert str(over_runs([0.52] * 4, errors=[0.1] * 4)) == "0.52 (0.42 to 0.62)"
    assert over_runs([0.1, 0.9], errors=[0.01, 0.01]) == over_runs([0.1, 0.9])


def test_one_seed_gives_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(30, 10, (2, 1, 50))
    assert estimate(a, b)[1:3] == pytest.approx(tuple(stats.ttest_rel(a[0], b[0]).confidence_interval()))


@pytest.mark.parametrize(("seed_spread", "item_spread"), [(0, 10), (0.7, 10), (3, 3)])
def test_the_interval_covers_the_truth_whether_seeds_or_items_vary_more(seed_spread, item_spread):
    random = np.random.default_rng(0)
    found = [
        estimate(
            random.normal(0, seed_spread, (3, 1)) + random.normal(0, item_spread, 200) + random.normal(0, 5, (3, 200))
        )
        for _ in range(1000)
    ]
    assert 0.94 < np.mean([each.low < 0 < each.high for each in found]) < 0.995


def test_no_right_answer_is_not_a_rate_of_exactly_zero():
    exact = stats.binomtest(0, 200).proportion_ci()
    assert estimate(np.zeros((3, 200)))[1:3] == pytest.approx((exact.low, exact.high))
    assert str(estimate(np.zeros((3, 200)), np.zeros((3, 200)))) == "0.00 (−0.02 to 0.02)"


def test_a_boundary_needs_a_learnt_task_and_a_second_seed():
    right, wrong = np.ones((3, 200)), np.zeros((3, 200))
    assert boundary(estimate(right), estimate(wrong)) is True
    assert boundary(estimate(right), estimate(right)) is False
    assert boundary(estimate(wrong), estimate(wrong)) is None
    assert boundary(estimate(right[:1], firm=False), estimate(wrong[:1], firm=False)) is None


def test_settings_that_change_nothing_make_no_new_run():
    grid = {"seed": [0, 1], "learning_rate": [1e-3, 1e-4], "mixed_share": [0, 0.5]}
    configs = expand(TokenFittingConfig, arm=["untrained", "baseline", "mixed"], **grid)
    assert [config.arm for config in configs] == ["untrained"] + 4 * ["baseline"] + 4 * ["mixed"]
    with pytest.raises(UserError, match="steps must be at least 1"):
        expand(TokenFittingConfig, steps=0)


def test_a_models_output_stays_text_in_a_table():
    html = MARKDOWN.render(table(pd.DataFrame({"output": ["<b>a</b> | $x$\n*b*"]})))
    assert "<td>&lt;b&gt;a&lt;/b&gt; | $x$ ⏎ *b*</td>" in html


def test_only_the_answers_of_a_lesson_are_learnt(tiny_model):
    from helpers.experiments.pretrained.answering import example
    from helpers.lm import load_model

    lm = load_model(tiny_model())
    made = example(lm, [("Größe?", " Yes\n"), ("skip", ""), ("Q:", " Maß\n")])
    assert lm.tokenizer.decode(made.tokens[made.learnt]) == " Yes\n Maß\n"
    assert lm.tokenizer.decode(made.tokens[~made.learnt]) == "Größe?skipQ:"


def test_runs_become_arms_whose_scores_are_the_stored_ones(tiny_model):
    study = [{"arm": ["untrained", "baseline"]}, {"arm": "mixed", "checkpoints": 3, "tracked_size": 2}]
    configs = expand(TokenFittingConfig, study, model=tiny_model(), seed=[0, 1], **SMALL)
    untrained, baseline, mixed = arms = arms_of(configs, [obtain([config])[0] for config in configs])
    assert main_contests(arms) == [(baseline, mixed)]
    assert [len(arm.runs) for arm in arms] == [1, 2, 2]
    assert list(frames.budgets(arms)["examples"]) == ["4", "4"]

    scores = mixed.runs[0].table("scores").query("set == 'bases'")
    assert scores.query("metric == 'tracked error'")[["step", "n"]].to_numpy().tolist() == [[0, 2], [1, 2], [2, 2]]
    assert scores.query("metric == 'error'")["score"].item() == pytest.approx(
        mixed.values("error", ["bases"])[0].mean()
    )
    least_squares = untrained.references()[-1]
    assert least_squares.gain(mixed, "exact", ["bases"]).value > 0.5
    with pytest.raises(UserError, match="both trained arms"):
        main_contests([untrained, mixed])


def test_training_teaches_the_answer_that_is_then_generated(tiny_model, tmp_path):
    from helpers.experiments.pretrained.answering import teach_and_test
    from helpers.experiments.pretrained.task import Task

    items = pd.DataFrame({"set": "a", "item": [0, 1], "prompt": ["x:", "y:"], "answer": ["1", "22"]})
    task = Task([[("x:", " 1\n")], [("y:", " 22\n")]], items, ("\n",), {"always 1": ["1", "1"]})
    config = TokenFittingConfig(model=tiny_model(), steps=40, learning_rate=0.02)
    tables = teach_and_test(
        config, task, lambda rows: (rows["output"] == rows["answer"]).to_frame("exact"), tmp_path
    ).tables
    assert list(tables["outputs"]["output"]) == ["1", "22"]
    assert list(tables["references"]["exact"]) == [1, 0]
    assert tables["budget"].iloc[0].tolist() == [80, 40 * (5 + 6), 40 * (3 + 4)]


def test_a_prompt_that_is_too_long_is_refused_before_training(tiny_model, tmp_path):
    from helpers.experiments.token_fitting.run import run

    config = TokenFittingConfig(model=tiny_model(), points=300, largest_x=300, test_size=1, steps=1)
    with pytest.raises(UserError, match="nothing is cut"):
        run(config, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["settled.json"]
