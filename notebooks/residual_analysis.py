# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#       jupytext_version: 1.19.8
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do generalisation results generalise?
#
# A checkpoint that is better in-domain is usually better everywhere, so any two test sets seem to agree. Take that
# shared progress away: does doing unexpectedly well on one out-of-distribution (OOD) set say anything about another?
# And does the answer depend on the model?

# %% [markdown]
# ## Correlate what the in-domain score does not explain
#
# [Boglioni et al. (2026)](https://aclanthology.org/2026.findings-acl.1284/) fit a curve $f_d$ that predicts a
# checkpoint's score $y_{d,t}$ on set $d$ from its in-domain score $x_t$, and keep the **residual**. The **partial
# correlation** of two sets is the correlation of their residuals over checkpoints:
#
# $$ e_{d,t} = y_{d,t} - f_d(x_t), \qquad r_{ab} = \operatorname{corr}_t(e_{a,t},\, e_{b,t}). $$
#
# Suppose that checkpoints with 80% on SNLI usually get 65% on RTE and 60% on SciTail. One that gets 68% and 57% has
# residuals of +3 and −3 points. If that is typical, the two sets have a negative partial correlation, though both
# improve with training.
#
# ## Parameters
#
# The runs are those of [the last chapter](nli_finetuning.ipynb), and so are all but the first three parameters.

# %% tags=["parameters"]
metric: str = "accuracy"  # for the text and claims: "accuracy", "balanced_accuracy" or "auc"
regressor: str = "gam"  # for the text and claims: "gam" or "linear"; with "mlp", claims use the GAM
runs: list[str] = []  # ids of stored NLI runs to analyse, in place of the study below
models: list[str] | None = None  # Hub ids or folders of causal language models
train_sets: list[str] | None = None  # known sets, or files of your own sentence pairs
shots: list[int] | None = None  # training examples, half yes and half no
seeds: list[int] | None = None  # a seed sets the shots, the adapter's initial values and the order of training
steps: list[int] | None = None  # updates; 150 unless a grid says otherwise
# The published runs. Keys are `model`, `train_set`, `shots`, `seed` and `steps`.
study: list[dict] = [
    {"model": "HuggingFaceTB/SmolLM2-135M", "train_set": ["snli", "mnli"], "shots": 128, "seed": [0, 1, 2]},
    {"model": "openai-community/gpt2", "train_set": "snli", "shots": 128, "seed": [0, 1, 2]},
    {"model": "HuggingFaceTB/SmolLM2-360M", "train_set": ["snli", "mnli"], "shots": 128, "seed": 0},
    {"model": "HuggingFaceTB/SmolLM2-135M", "train_set": ["snli", "mnli"], "shots": [64, 32], "seed": 0},
]
test_sets: list[str] = ["snli", "mnli", "wnli", "scitail", "rte", "hans", "anli", "paws"]  # known sets, or files
test_size: int = 256  # examples of each OOD set; 0 for all
in_domain_factor: int = 4  # the in-domain set gets this many times more, since its noise enters every later fit
checkpoints: int = 31  # evenly spaced, from the untrained model to the last step
batch_size: int = 8  # examples in an update
learning_rate: list[float] = [5e-4]  # the peak, after a warm-up and before a linear decay
warmup: float = 0.1  # the share of steps that warm up
weight_decay: float = 0.01  # of AdamW
lora_rank: int = 8  # of each adapter
lora_alpha: float = 32.0  # an adapter's output is scaled by alpha / rank
lora_dropout: float = 0.1  # on an adapter's input
lora_targets: str = "attention"  # "attention" projections, or "all" linear layers; of every layer
pattern: str = "{premise}\nQuestion: {hypothesis} Yes or No?"  # how a pair is put to the model
answers: list[str] = [" Yes", " No"]  # the words for yes and no
chat_template: bool = False  # put the pattern in a user's turn of the model's chat format
neutral: str = "drop"  # neutral rows of three-way sets: "drop" them, or count them as "no"
columns: list[str] = []  # in your files, if their names are unusual: the premise, hypothesis and label columns
yes_labels: list[str] = []  # in your files, if labels are numbers or unusual words: those that mean yes
no_labels: list[str] = []  # and those that mean no
keep_adapters: bool = False  # store each checkpoint's adapter, so that a new test set needs no training
checkpoints_from: list[str] = []  # score these and train nothing: folders, Hub revisions, or a run that kept adapters

# %% tags=["plan", "hide-input"]
from helpers.experiments.nli.config import NliConfig, unambiguous
from helpers.runs import expand
from helpers.stats import METRICS, REGRESSORS
from helpers.stats.tables import require

require("metric", [metric], METRICS)
require("regressor", [regressor], REGRESSORS)
configs = expand(
    NliConfig,
    study,
    **{"model": models, "train_set": train_sets, "shots": shots, "seed": seeds},
    **{"test_sets": test_sets, "test_size": test_size, "in_domain_factor": in_domain_factor, "neutral": neutral},
    **{"steps": steps, "checkpoints": checkpoints, "batch_size": batch_size, "learning_rate": learning_rate},
    **{"warmup": warmup, "weight_decay": weight_decay, "lora_targets": lora_targets},
    **{"lora_rank": lora_rank, "lora_alpha": lora_alpha, "lora_dropout": lora_dropout},
    **{"pattern": pattern, "answers": answers, "chat_template": chat_template},
    **{"columns": columns, "yes_labels": yes_labels, "no_labels": no_labels},
    **{"keep_adapters": keep_adapters, "checkpoints_from": checkpoints_from},
)
configs = [] if runs else unambiguous(configs)

# %% [markdown]
# Each run is fitted on its own, by three metrics and three regressors. Then the seeds of each setting are pooled,
# each weighted by how much evidence it holds.

# %%
from helpers.errors import UserError
from helpers.experiments.nli.labels import describe
from helpers.runs import obtain, stored_runs
from helpers.stats import Margins
from helpers.stats.study import analyse_study

stored = stored_runs(runs) if runs else obtain(configs)
for run in stored:
    if run.experiment != "nli":
        raise UserError(f"Run {run.id} is from {run.experiment}, and this chapter needs NLI runs.")

settings = [run.config for run in stored]
margins = {r.id: Margins(r.table("margins"), r.config["train_set"], r.id) for r in stored}
everything = analyse_study(list(margins.values()), describe(settings, list(margins)), settings)
chosen = everything.by(metric, regressor)

# %% [markdown]
# ## One run, step by step
#
# The paper's curve is a generalised additive model, or GAM
# ([Hastie and Tibshirani, 1986](https://doi.org/10.1214/ss/1177013604)): a spline with a penalty on bending. Here is
# the whole method for one run, with [pyGAM](https://doi.org/10.5281/zenodo.1208723). Our own `fit` gives the same curve
# for every set at once. It raises the penalty if need be, so that a curve never uses more than a quarter of the
# checkpoints as degrees of freedom.

# %%
import numpy as np
import pandas as pd
from pygam import LinearGAM, s

from helpers.stats import fit

pairs = chosen.pairs.dropna(subset="r")
example = pairs.loc[pairs["run"].map(list(margins).index).idxmin()]  # the study's first run to give a correlation
scores = margins[example["run"]].scores().query("metric == @metric")
ood = scores.pivot_table("score", "step", "set", sort=False)
x = ood.pop(example["train_set"])

ours = fit(x.to_numpy(), ood.to_numpy(), "gam")
spline = {"n_splines": ours.smoother.n_splines, "lam": ours.smoother.lam}
varying = ood.loc[:, ood.nunique() > 1]
residuals = varying.apply(lambda y: y - LinearGAM(s(0, **spline)).fit(x, y).predict(x))
residuals.corr().round(2).rename_axis(index=None, columns=None)

# %%
from helpers.charts import correlations, plain, record_claim, say, show
from helpers.charts import residual_analysis as figures
from helpers.charts.residual_analysis import NAMES

gap = (residuals - pd.DataFrame(ours.residuals, ood.index, ood.columns)).abs().max().max()
say(f"""
    This run ({plain(example["label"])}) is scored by {NAMES[metric]}.
    Each GAM uses {ours.df[0]:.1f} degrees of freedom of the
    run's {len(x)} checkpoints; a straight line uses 2. Our residuals differ from pyGAM's by at most {gap:.0e}.
""")
one_run = everything.fits[(everything.fits["run"] == example["run"]) & (everything.fits["metric"] == metric)]
show(
    figures.three_fits(one_run, f"{example['train_set']} {NAMES[metric]}"),
    caption="Each point is a checkpoint. Its residual is its height above the curve. Look for bends that the line "
    "misses, and for lone points that the GAM chases.",
    alt="Each OOD score against the in-domain score, with linear, GAM and neural fits.",
    runs=[example["run"]],
)
show(
    correlations.residuals(one_run[one_run["regressor"] == regressor]),
    caption=f"What the {NAMES[regressor]} fit leaves over. Two sets correlate if their lines rise and fall together.",
    alt="Each OOD set's residual over the steps of training.",
    runs=[example["run"]],
)

# %% [markdown]
# ## A colour is not yet a finding
#
# Neighbouring checkpoints resemble each other, so a run holds less evidence than its length suggests. Our 95% intervals
# allow for that and for the fitted curve; [the next chapter](known_truth.ipynb) tests them. A pair is *clear* only if
# it survives a correction for the number of pairs in its heatmap, and exceeds what noise in the in-domain score would
# give.


# %%
def count(number, noun):
    return f"{number} {noun}{'' if number == 1 else 's'}"


def figure(value, form=".2f"):
    return "unknown" if pd.isna(value) else format(value, form)


def listed(names):
    return ", ".join(map(plain, dict.fromkeys(names)))


def clear(pairs):
    return pairs["verdict"].isin(["positive", "negative"])


pooled = chosen.pooled.dropna(subset="r")
extent = f"{count(len(stored), 'run')} in {count(chosen.runs['setting'].nunique(), 'setting')}"
show(
    correlations.heatmap(chosen.pooled, by="setting"),
    caption=f"How two test sets' {NAMES[metric]} moves together during fine-tuning, beyond what the in-domain score "
    f"predicts: partial correlations, with a {NAMES[regressor]} fit and seeds pooled. " + correlations.HEATMAP_KEY,
    alt="A heatmap of partial correlations between OOD sets for each setting.",
    runs=stored,
    front=True,
)
widths = (pooled["high"] - pooled["low"]).median()
say(f"""
    Over {extent}, {clear(pooled).sum()} of {count(len(pooled), "cell")} are clear:
    {(pooled["verdict"] == "positive").sum()} positive and {(pooled["verdict"] == "negative").sum()} negative.
    """ + ("The neural regressor has no intervals, so none can be." if regressor == "mlp" else f"""The median interval
    is {figure(widths)} wide, on a scale that is 2 wide, and the median run's {pairs["n"].median():.0f} checkpoints are
    worth {figure(pairs["n_eff"].median(), ".0f")} independent ones.
"""))  # fmt: skip
flags = chosen.sets.groupby("set", sort=False)["at_chance"].agg(["sum", "size"]).query("sum > 0")
flagged = ", ".join(
    plain(name) + (f" (in {never} of {total} runs)" if never < total else "")
    for name, never, total in flags.itertuples()
)
if flagged:
    say(f"""
        These sets are never clearly away from chance by AUC: {flagged}. Their correlations may describe only how the
        model guesses.
    """)
missing = chosen.sets[~chosen.sets["note"].str.endswith("never leaves chance") & (chosen.sets["note"] != "")]
for label, notes in missing.groupby("label", sort=False)["note"]:
    say(f"In {plain(label)}, {count(len(notes), 'set')} can give no correlation: {plain(notes.iloc[0])}.")

# %% [markdown]
# ### Look behind a cell

# %%
start = {name: example[name] for name in ("model", "train_set", "shots", "variant", "metric", "regressor")}
show(
    figures.explorer(everything.pooled, everything.fits, everything.runs, **start),
    caption="Pick a setting, metric and regressor, then **click a cell**. Under the heatmap are that pair's residuals "
    "over training and against each other, then the two fits, with a line for each seed. A correlation that rests on "
    "one or two checkpoints shows at once.",
    alt="An interactive heatmap, with the residuals and fits of the selected pair of sets.",
    runs=stored,
)

# %% [markdown]
# ## Three things that distort a heatmap
#
# **Sampling noise in the test sets** hides real links. Another sample of examples would give other residuals, and the
# margins tell us by how much. If that is a share $s_d$ of a residual's variance, even two sets that measure the same
# thing reach only the **noise ceiling** $\sqrt{(1 - s_a)(1 - s_b)}$.

# %%
show(
    figures.noise_shares(chosen.sets),
    caption="A mark for each run. Near 100%, a set's residuals are little but the luck of its sample.",
    alt="For each OOD set, the share of its residual variance that is test-sample noise.",
    runs=stored,
)
say(f"""
    Sampling noise is {figure(chosen.sets["noise_share"].median(), ".0%")} of the median residual. The median ceiling is
    {figure(pairs["ceiling"].median())}, and the lowest {figure(pairs["ceiling"].min())}.
    {(pairs["r"].abs() > pairs["ceiling"]).sum()} of {len(pairs)} correlations exceed their ceiling. That can happen
    when a sample's luck follows a cause that the sets share: if it holds a few more no examples than yes, its accuracy
    tracks the threshold. Another sample need not show such a correlation.
""")

# %% [markdown]
# **Sampling noise in the in-domain score** creates links. A checkpoint that is unlucky in-domain looks unexpectedly
# good on every set that rises with in-domain skill.
#
# **A drifting threshold** creates them too. A model that leans towards "Yes" at one checkpoint and "No" at the next has
# learnt nothing, yet every accuracy moves. To measure this we freeze the order in which the model ranks each set's
# examples, replay only the shift and scale of its margins, and run the same analysis.

# %%
from helpers.charts import show_source

show_source("helpers.stats.margins", "replay_threshold")


# %%
def likeness(a, b):
    """The correlation between two versions of the heatmaps, over all their cells."""
    both = pd.DataFrame({"a": np.asarray(a), "b": np.asarray(b)}).dropna()
    return both["a"].corr(both["b"]) if both.nunique().min() > 2 else np.nan


def version(metric, regressor):
    return everything.pairs[(everything.pairs["metric"] == metric) & (everything.pairs["regressor"] == regressor)]


accuracy, balanced, auc = (version(name, regressor).reset_index() for name in METRICS)
controls = {"in-domain noise alone": accuracy["r_noise"], "threshold drift alone": accuracy["r_drift"]}
show(
    figures.agreement(accuracy, "partial correlation of accuracy", controls),
    caption="Each dot is one pair in one run. On the diagonal, the control alone gives the whole correlation.",
    alt="Observed partial correlations against those from in-domain noise alone and from threshold drift alone.",
    runs=stored,
)
drift = likeness(accuracy["r"], accuracy["r_drift"])
each = accuracy.groupby("run")[["r", "r_drift"]].apply(lambda run: likeness(run["r"], run["r_drift"]))
spread = f" (from {figure(each.min())} to {figure(each.max())} in single runs)" if each.count() > 1 else ""
unexplained = (accuracy["r"] - accuracy["r_drift"]).abs().mean()
say(f"""
    By accuracy, the mean size of a correlation is {figure(accuracy["r"].abs().mean())}. In-domain noise alone would
    give {figure(accuracy["r_noise"].abs().mean())}, and threshold drift alone
    {figure(accuracy["r_drift"].abs().mean())}. The heatmaps of drift alone correlate at {figure(drift)} with the real
    ones{spread}, and miss them by {figure(unexplained)} on average; a heatmap of zeros would miss by
    {figure(accuracy["r"].abs().mean())}.
""")

# %% [markdown]
# Two other metrics are less exposed to drift. Balanced accuracy weighs yes and no examples equally, so a small lean
# costs as much as it gains. AUC has no threshold at all.

# %%
show(
    figures.agreement(
        accuracy, "partial correlation of accuracy", {"balanced accuracy": balanced["r"], "AUC": auc["r"]}
    ),
    caption="The same pairs by another metric. A dot at the top left or bottom right has changed sign.",
    alt="Partial correlations of accuracy against those of balanced accuracy and of AUC.",
    runs=stored,
)
signs = (accuracy["r"] * auc["r"]).dropna()
say(f"""
    The heatmaps by accuracy correlate at {figure(likeness(accuracy["r"], balanced["r"]))} with those by balanced
    accuracy, and at {figure(likeness(accuracy["r"], auc["r"]))} with those by AUC. With AUC, {(signs < 0).sum()} of
    {len(signs)} correlations change sign; unrelated heatmaps would change about half. Run by run,
    {clear(accuracy).sum()} are clear by accuracy, {clear(balanced).sum()} by balanced accuracy and {clear(auc).sum()}
    by AUC.
""")

# %% [markdown]
# ## Does the regressor matter?
#
# **The rule for A3.** Take the mean absolute difference between GAM and linear correlations in each run. The claim is
# reproduced if its 95% interval over runs lies below 0.1, and not reproduced if it lies above.

# %%
from helpers.stats import claims

gam, linear, neural = (version(metric, name).reset_index() for name in REGRESSORS)
show(
    figures.agreement(gam, "partial correlation with a GAM", {"linear": linear["r"], "neural network": neural["r"]}),
    caption="Each dot is one pair in one run. On the diagonal, the regressor makes no difference.",
    alt="Partial correlations with a GAM against those with a straight line and with a small neural network.",
    runs=stored,
)
say(f"""
    The neural network, which the paper leaves open, uses {figure(neural["df"].mean(), ".1f")} degrees of freedom on
    average against the GAM's {figure(gam["df"].mean(), ".1f")}. Its correlations differ from the GAM's by
    {figure((gam["r"] - neural["r"]).abs().mean())} on average.
""")
scale = f"{listed(chosen.runs['model'])}; {extent}; {NAMES[metric]}"
answers_found = {"A3": claims.regressors_agree(everything.by(metric, "gam"), everything.by(metric, "linear"))}
record_claim("A3", *answers_found["A3"], scale)

# %% [markdown]
# ## Do settings differ by more than seeds do?

# %%
show(
    figures.across_settings(chosen.pooled),
    caption="Each pair's correlation and 95% interval, by model and number of shots. A trend that held would keep a "
    "panel's points on one side of zero. † marks a pair with a set that never leaves chance in any of these runs.",
    alt="For each pair of OOD sets, the partial correlation for each model and number of shots.",
    runs=stored,
)

# %% [markdown]
# Noise alone makes any two heatmaps look different. So we measure the distance between two runs' heatmaps, as the
# root-mean-square difference in $r$, and test whether it is larger between settings than between seeds of one setting.

# %%
judged = everything.by(metric, "gam") if regressor == "mlp" else chosen  # the claims need intervals
tests = {factor: claims.comparisons(judged, factor) for factor in ("model", "train_set", "shots")}
compared = pd.concat(tests.values())
compared = compared.dropna(subset="p") if compared["p"].notna().any() else compared
rows = [
    f"| {plain(test.first)} | {plain(test.second)} | {figure(test.between)} | {figure(test.within)} | "
    f"{test.why_not or figure(test.p_adjusted, '.2g')} |"
    for test in compared.itertuples()
]
header = ["| Setting | Against | Distance | Between seeds | Adjusted p |", "| --- | --- | --- | --- | --- |"]
say("\n".join(header + rows) if rows else "No two of these settings differ in just the model, training set or shots.")

# %% [markdown]
# **The rule for A1.** It is not reproduced if all models' heatmaps lie within 0.2 of each other. Otherwise it is
# reproduced only if two models, trained alike, differ by more than their seeds do, at 5% after Holm's correction.
# Training sets are reported beside it.

# %%
answers_found["A1"] = claims.depends_on_setting(judged, tests["model"], tests["train_set"])
record_claim("A1", *answers_found["A1"], scale)

# %% [markdown]
# **The rule for A2.** Families must differ by the same test. A pattern in size is a pair whose correlation moves
# clearly, and the same way each time, from a family's smallest model to its largest, in at least two comparisons. A
# pair is ruled out if it clearly moves both ways, or if the 95% interval of its mean change excludes one as large as
# that from $r = 0$ to $\pm 0.5$. The claim is reproduced if families differ and every pair is ruled out, so wide
# intervals cannot reproduce it. It is not reproduced if we find a pattern, or if families are alike.

# %%
answers_found["A2"] = claims.families_and_sizes(judged, tests["model"])
record_claim("A2", *answers_found["A2"], scale)

# %% [markdown]
# **The rule for A4.** Only sets that leave chance count. A set predicts the others if, in every setting, each of its
# correlations is clear, keeps its sign and reaches 0.7 of the noise ceiling. It is ruled out if one of them falls
# clearly short of that, or clearly changes sign. The claim is reproduced only if every set is ruled out, so wide
# intervals cannot reproduce it.

# %%
answers_found["A4"] = claims.no_set_predicts(judged)
record_claim("A4", *answers_found["A4"], scale)

by_verdict = pd.Series({claim: answer.verdict for claim, answer in sorted(answers_found.items())})
verdicts = "; ".join(f"{', '.join(group.index)} {verdict}" for verdict, group in by_verdict.groupby(by_verdict))
untested = " These runs lack the models or seeds that A1 needs." if tests["model"]["p"].isna().all() else ""
say(
    f"""
    Over {extent}, partial correlations of {NAMES[metric]} run from {figure(pooled["r"].min())} to
    {figure(pooled["r"].max())}, and {clear(pooled).sum()} of {len(pooled)} are clear of noise. Heatmaps made from the
    drift of the yes/no threshold alone correlate at {figure(drift)} with the real ones by accuracy. The paper's claims:
    {verdicts}.{untested}
    """,
    summary=True,
)

# %% [markdown]
# ## What this does not show
#
# - The paper's models have 2.7 to 32 billion parameters. A verdict here holds at the scale stated beside it.
# - "Too noisy to tell" is no evidence against a claim, and ruling out a large change with size leaves room for a
#   small one.
# - Every run uses the same test examples, so pooling seeds does not average away the luck of that sample.
# - With the same number of steps, fewer shots are memorised sooner. A model then hardly changes, so its correlations
#   rest on its early checkpoints.
# - One seed's smaller set of shots is the start of its larger one. That can make their heatmaps more alike than two
#   seeds' are, so the test can miss an effect of the number of shots.
# - Verdicts allow for in-domain noise, but not for threshold drift. A clear correlation of accuracies may be all drift:
#   look at the same cell by AUC.
# - The paper reports bare correlations. The intervals, controls, rules and pooling of seeds are ours, as is fitting
#   each run on its own. We chose to weigh seeds after seeing the first runs, in which one seed with an outlying
#   checkpoint could outweigh two that agreed. Equal weights left far fewer cells clear.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Why not correlate the scores?** For the worked run, compare the mean correlation of the raw OOD scores with that of
# their residuals. Does it change by as much with AUC?

# %% tags=["solution"]
means = {}
for name, table in margins[example["run"]].scores().groupby("metric"):
    raw = table.pivot(index="step", columns="set", values="score").drop(columns=example["train_set"]).corr()
    partial = version(name, regressor).query("run == @example.run")["r"]
    means[name] = {"raw": pd.Series(raw.to_numpy()[np.triu_indices(len(raw), 1)]).mean(), "partial": partial.mean()}
pd.DataFrame(means).T.round(2)

# %% [markdown] tags=["exercise"]
# **How much rests on the start of training?** Drop the first fifth of the worked run's checkpoints, and see how far its
# correlations move.

# %% tags=["solution"]
from helpers import partial_correlations

late = scores[scores["step"] > scores["step"].quantile(0.2)]
try:
    before, after = (partial_correlations(table, example["train_set"])["r"] for table in (scores, late))
    moved = (before - after).abs()
    say(f"They move by {figure(moved.mean())} on average, and by {figure(moved.max())} at most.")
except UserError as error:  # a short run has no checkpoints to spare
    say(plain(error))

# %% [markdown] tags=["exercise"]
# **Count as the usual test would.** Treat checkpoints as independent, and make no correction. How many correlations
# would be significant at 5%?

# %% tags=["solution"]
from helpers.stats.intervals import interval

low, high = interval(pairs["r"].to_numpy(), pairs["n"].to_numpy() - 1)
say(f"""
    {np.sum(low * high > 0)} of {len(pairs)}. Our intervals exclude zero for {(pairs["low"] * pairs["high"] > 0).sum()},
    and {clear(pairs).sum()} are clear after the corrections.
""")
