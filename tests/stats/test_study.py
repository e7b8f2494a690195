import ast
from dataclasses import replace
from pathlib import Path

import jupytext
import numpy as np
import pytest
import vl_convert

from helpers.charts import residual_analysis, theme
from helpers.errors import UserError
from helpers.experiments.nli.labels import describe
from helpers.stats import Margins, claims
from helpers.stats.simulate import World, simulate_margins
from helpers.stats.study import analyse_study, arrange

ROOT = Path(__file__).parents[2]


def study_of(settings, seeds=3, **world):
    """A study from {(model, train_set): the correlation planted in each of two pairs of sets}."""
    rng, margins, configs = np.random.default_rng(301), [], {}
    shape = {"checkpoints": 40, "memory": 0, "in_domain_size": 1024, "test_size": 512, **world}
    for (model, train_set), correlation in settings.items():
        for seed in range(seeds):
            name = f"run {len(configs)}"
            configs[name] = {"model": model, "train_set": train_set, "shots": 8, "seed": seed}
            margins.append(Margins(simulate_margins(World(correlation, **shape), 2, rng), "in-domain", name))
    return analyse_study(margins, describe(list(configs.values()), list(configs)), list(configs.values()))


def verdicts(study):
    study = study.by("auc", "gam")
    models, train_sets = claims.comparisons(study, "model"), claims.comparisons(study, "train_set")
    return claims.depends_on_setting(study, models, train_sets), claims.families_and_sizes(study, models)


@pytest.fixture(scope="module")
def two_families():
    sizes = {(model, train_set): 0.95 for model in ("a-1B", "a-7B") for train_set in ("snli", "mnli")}
    return study_of({**sizes, ("b", "snli"): -0.95})


def test_only_seeds_share_a_setting():
    base = {"model": "org/OLMo-2-0325-32B", "train_set": "snli", "shots": 32, "seed": 0, "steps": 10, "rate": 1}
    changes = [{}, {"seed": 1}, {"rate": 2}, {"shots": 64, "steps": 20}, {"model": "org/OLMo-2-1124-7B"}]
    configs = [base | change for change in changes]
    runs = arrange(describe(configs, list("01234")), configs)
    assert runs["run"].tolist() == ["4", "0", "1", "2", "3"]
    assert runs["size"].tolist() == [7000, *[32000] * 4]
    assert set(runs["family"]) == {"olmo"}
    assert runs["setting"].nunique() == 4
    assert runs["variant"].tolist() == ["rate 1", "rate 1", "rate 1", "rate 2", "rate 1"]


def test_two_folders_of_one_name_are_not_seeds_of_one_model():
    configs = [{"model": "mine", "train_set": "snli", "shots": 8, "seed": 0, "contents": [text]} for text in "ab"]
    assert arrange(describe(configs, ["0", "1"]), configs)["setting"].nunique() == 2


def test_families_that_differ_reproduce_the_first_two_claims(two_families):
    a1, a2 = verdicts(two_families)
    assert (a1.verdict, a2.verdict) == ("reproduced", "reproduced")
    assert "2 of 6 pairs are clearly positive in one setting and clearly negative" in a1.evidence


def test_noise_alone_does_not_reproduce_them():
    a1, a2 = verdicts(study_of({("a", "snli"): 0.5, ("b", "snli"): 0.5}, checkpoints=20))
    assert (a1.verdict, a2.verdict) == ("too noisy to tell", "too noisy to tell")


def test_models_measured_to_be_alike_refute_them():
    a1, a2 = verdicts(study_of({("a", "snli"): 0.5, ("b", "snli"): 0.5}, seeds=2, checkpoints=150, test_size=128))
    assert (a1.verdict, a2.verdict) == ("not reproduced", "not reproduced")


def test_a_pattern_in_size_refutes_the_second():
    settings = {(model, name): r for model, r in (("a-1B", -0.9), ("a-7B", 0.9)) for name in ("snli", "mnli")}
    assert verdicts(study_of(settings, seeds=1))[1].verdict == "not reproduced"


@pytest.mark.parametrize(
    ("snli", "mnli", "n_eff", "verdict"),
    [
        (0.0, 0.0, 100.0, "reproduced"),
        (0.0, 0.0, 8.0, "too noisy to tell"),
        (0.5, 0.5, 8.0, "too noisy to tell"),
        (0.5, 0.5, 100.0, "not reproduced"),
        (0.99, -0.5, 100.0, "reproduced"),
        (0.99, -0.01, 100.0, "too noisy to tell"),
    ],
)
def test_the_rule_for_size_needs_evidence_either_way(two_families, snli, mnli, n_eff, verdict):
    study = two_families.by("auc", "gam")
    r = study.pooled["train_set"].map({"snli": snli, "mnli": mnli}).where(study.pooled["model"] == "a-7B", 0.0)
    study = replace(study, pooled=study.pooled.assign(r=r, n_eff=n_eff))
    assert claims.families_and_sizes(study, claims.comparisons(study, "model")).verdict == verdict
    np.testing.assert_allclose(claims.size_changes(study)["change"], [np.tanh(np.arctanh([snli, mnli]).mean())] * 6)


def test_without_seeds_the_answer_says_so():
    a1, _ = verdicts(study_of({("a", "snli"): 0.9, ("b", "snli"): -0.9}, seeds=1))
    assert a1.verdict == "too noisy to tell"
    assert "no setting has two seeds" in a1.evidence


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0.02, "reproduced"), (0.1, "too noisy to tell"), (0.3, "not reproduced")]
)
def test_the_rule_for_regressors(two_families, gap, verdict):
    gam = two_families.by("auc", "gam")
    moved = gam.pairs["r"] + gap + 0.01 * (gam.pairs["seed"] - 1)
    assert claims.regressors_agree(gam, replace(gam, pairs=gam.pairs.assign(r=moved))).verdict == verdict


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"r": 0.0, "n_eff": 100.0}, "reproduced"),
        ({"r": 0.0, "n_eff": 5.0}, "too noisy to tell"),
        ({"r": 0.0, "n_eff": 100.0, "ceiling": 0.1}, "too noisy to tell"),
        ({"r": 0.0, "n_eff": 100.0, "at_chance": True}, "too noisy to tell"),
        ({"r": 0.9, "n_eff": 100.0, "verdict": "positive"}, "not reproduced"),
    ],
)
def test_the_rule_for_prediction_needs_evidence_either_way(two_families, change, verdict):
    study = two_families.by("auc", "gam")
    pooled = study.pooled.assign(**{"ceiling": 1.0, "verdict": "unclear", **change})
    assert claims.no_set_predicts(replace(study, pooled=pooled)).verdict == verdict


def test_runs_too_short_to_analyse_say_how_many_checkpoints_are_needed():
    with pytest.raises(UserError, match=r"has 5 checkpoints.* at least 8"):
        study_of({("a", "snli"): 0}, seeds=1, checkpoints=5).by("accuracy", "gam")


@pytest.mark.slow
def test_the_explorer_draws_the_picked_cell(two_families):
    start = {"model": "b", "metric": "auc", "regressor": "linear"}
    chart = residual_analysis.explorer(two_families.pooled, two_families.fits, two_families.runs, **start)
    drawn = vl_convert.vegalite_to_svg(theme.themed_spec(chart))
    study = two_families.by("auc", "linear")
    r = study.pooled.loc[study.pooled["model"] == "b", "r"].iloc[0]
    assert f">{r:.2f}<".replace("-", "−") in drawn
    assert "set 1 against set 0" in drawn
    last = study.fits[study.fits["run"] == study.runs["run"].iloc[-1]].pivot(index="step", columns="set")["residual"]
    for residual in last["set 0"].head(5):
        assert f"residual, points: {round(100 * residual, 2):g};".replace("-", "−") in drawn


def test_both_nli_chapters_default_to_the_same_runs():
    def defaults(chapter):
        cells = jupytext.read(ROOT / "notebooks" / f"{chapter}.py").cells
        source = next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
        return {line.target.id: ast.literal_eval(line.value) for line in ast.parse(source).body}

    training, analysis = defaults("nli_finetuning"), defaults("residual_analysis")
    assert {name: analysis.get(name) for name in training} == training
