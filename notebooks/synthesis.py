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
# # Do the limits of in-context learning move together?
#
# The first part of this book asks whether one unfamiliar test predicts another. The second tests its models on
# many unfamiliar tasks. Here we put the two together, and end with a checklist for your own evaluations.

# %% [markdown]
# ## A real run, with a structure that we know
#
# With NLI sets we can only guess which ones ought to agree. With [function classes](icl_function_fitting.ipynb) we
# built the tasks ourselves: `sin+sin2` and `sin+cos2` have a part in common, while `sin+sin2` and `cos+cos2` have none.
# So these runs lie between [a simulation](known_truth.ipynb), where the answer is planted, and the NLI study.
#
# The method is that of [the chapter on residuals](residual_analysis.ipynb). The in-domain score $x_t$ is taken on fresh
# prompts from the training mix. Errors fall through several powers of ten, so each score is $-\log_{10}$ of the
# relative error, and one unit is a tenfold gain. For two unseen classes $a$ and $b$,
#
# $$ r_{ab} = \operatorname{corr}_t\big(y_{a,t} - f_a(x_t),\; y_{b,t} - f_b(x_t)\big). $$
#
# If a checkpoint that is unexpectedly good at one combination has found out *how to combine*, it should be
# unexpectedly good at the others, and every $r_{ab}$ is large. If it merely leans towards one part, only classes with
# that part in common should agree.

# %% tags=["parameters"]
kinds: list[str] = ["sum", "product"]  # of the unseen pairs to correlate: sum, product, composition
regressor: str = "gam"  # "gam" or "linear"
runs: list[str] = []  # ids of stored tool-calling runs; if empty, those of that chapter's headline arms
operation: str = "sum"  # of the pair that the ComFuncLearner trains on
functions: list[str] = ["sin", "cos", "sin2", "cos2", "sin3"]  # four bases, the seen pair first, then a fifth class
seeds: list[int] = [0, 1, 2]  # a seed sets the initial weights and the training prompts
layers: int = 4  # transformer blocks
width: int = 96  # features of each token
heads: int = 3  # attention heads; must divide the width
init: str = "paired"  # position embeddings start as paired (quick to learn from) or as in gpt2
optimiser: str = "muon"  # muon or adam
steps: int = 4000  # updates, each on new prompts
batch_size: int = 32  # prompts in each step
learning_rate: float | None = None  # None: the default for the optimiser
schedule: str = "decay"  # of the learning rate: decay or constant
checkpoints: int = 32  # times that every test class is scored during training; at least 8
test_size: int = 512  # prompts from each test class, of which a checkpoint is scored on at most 64
keep_weights: bool = True  # as in the function-fitting chapter, whose runs these are

# %% tags=["plan"]
from helpers.errors import UserError
from helpers.experiments.icl.config import ICLConfig, with_references
from helpers.runs import expand
from helpers.stats import MIN_ROWS
from helpers.stats.tables import require

require("kind", kinds, ["sum", "product", "composition"])
require("regressor", [regressor], ["gam", "linear"])
if min(checkpoints, steps) < MIN_ROWS:
    raise UserError(f"A correlation needs at least {MIN_ROWS} checkpoints, and as many steps.")
settings = {"operation": operation, "functions": functions, "seed": seeds, "keep_weights": keep_weights}
settings |= {"layers": layers, "width": width, "heads": heads, "init": init, "steps": steps, "batch_size": batch_size}
settings |= {"optimiser": optimiser, "learning_rate": learning_rate, "schedule": schedule}
settings |= {"checkpoints": checkpoints, "test_size": test_size}
configs = with_references(expand(ICLConfig, arm=["baseline", "comfunclearner"], **settings))

# %% [markdown]
# We keep the pairs that are new to both arms, and no look-alike of a trained class. Each run is fitted on its own, and
# then an arm's seeds are pooled.

# %%
from helpers.experiments.icl.study import Study
from helpers.runs import obtain, score_table
from helpers.stats import analyse_scores, compare_settings, pool_seeds

results = Study(obtain(configs))
((baseline, mixed),) = results.contests()
unseen = [name for kind in kinds for name in mixed.new(kind, parts=2) if name in baseline.new(kind, parts=2)]
models = [run for arm in (baseline, mixed) for run in arm.runs.values()]
arm_of = {run.id: arm.name for arm in (baseline, mixed) for run in arm.runs.values()}

scores = score_table(models)
analysis = analyse_scores(scores, in_domain="trained", sets=unseen, regressor=regressor)
pairs = analysis.pairs.assign(arm=analysis.pairs["run"].map(arm_of))
pooled = pool_seeds(pairs, by=["arm"])

# %% [markdown]
# ## What the trained classes predict

# %%
import numpy as np
import pandas as pd

from helpers.charts import correlations, plain, say, show
from helpers.experiments.icl.frames import cost
from helpers.experiments.pretrained.estimates import Estimate
from helpers.icl.functions import tested_classes
from helpers.stats.intervals import half_width

named = {run.id: f"{arm_of[run.id]}, seed {run.config['seed']}" for run in models}
show(
    correlations.fits(analysis.fits.assign(run=analysis.fits["run"].map(named)), in_domain="score on trained classes"),
    caption="Each point is a checkpoint of the chosen run, and 0 is what always answering zero scores. Compare the two "
    "axes: look at how much an unseen class gains while the trained ones improve a hundredfold.",
    alt="For each unseen class, its score against the score on the trained classes, with the fitted curve.",
    runs=models,
)
say(cost(results))

# %% [markdown]
# ## Which unseen classes move together?

# %%
show(
    correlations.heatmap(pooled, by="arm", columns=1),
    caption="Partial correlations of unseen classes, with seeds pooled. Look at whether the strong cells are those "
    "whose two names have a part, or an operation, in common. " + correlations.HEATMAP_KEY,
    alt="A heatmap of partial correlations between unseen function classes, for each arm.",
    runs=models,
)

# %% [markdown]
# The table sorts the cells in two ways: by whether their classes have a part in common, and by whether they use the
# same operation. We added the second after seeing the heatmaps, so take it as a lead. Cells of one heatmap are not
# independent, so we average them within each run, and take the 95% interval over seeds. Unrelated residuals give 0.

# %%
classes = {tested.name: tested for tested in tested_classes(mixed.config.functions)}
both = [(classes[a], classes[b]) for a, b in zip(pairs["set_a"], pairs["set_b"], strict=True)]
links = {
    "a part in common": [bool(set(a.functions) & set(b.functions)) for a, b in both],
    "the same operation": [a.kind == b.kind for a, b in both],
}
means = {}
for link, holds in links.items():
    with_it, without = (pairs["r"].where(np.equal(holds, side)).groupby(pairs["run"]).mean() for side in (True, False))
    means[link] = pd.DataFrame({"r with it": with_it, "r without": without, "difference": with_it - without}).dropna()


# %%
def over_seeds(values):
    """A mean with its 95% t-interval."""
    mean, half = values.mean(), half_width(values.dropna())
    return f"{Estimate(mean, mean - half, mean + half)}{' (one seed)' if np.isnan(half) else ''}"


tables = {link: by_run.groupby(arm_of).agg(over_seeds) for link, by_run in means.items() if len(by_run)}
findings = [
    f"Having {link} changes a correlation by "
    + " and ".join(f"{gap} for the {arm}" for arm, gap in table["difference"].items())
    + "."
    for link, table in tables.items()
]
test = compare_settings(pairs, by=["arm"])
counts, lowest, highest = pooled["verdict"].value_counts(), pooled["r"].min(), pooled["r"].max()
say(
    f"Over {len(models)} runs, the partial correlations of {len(unseen)} unseen function classes run from "
    f"{lowest:.2f} to {highest:.2f}, and {counts.get('positive', 0) + counts.get('negative', 0)} of {len(pooled)} "
    f"are clear of noise. {' '.join(findings)}",
    summary=True,
)
say(
    f"We cannot test whether the arms' heatmaps differ, since {test.why_not}."
    if test.why_not
    else f"The two arms' heatmaps lie {test.between:.2f} apart, as a root-mean-square difference in r, and seeds of "
    f"one arm {test.within:.2f} apart, so the training mix {'changes' if test.p < 0.05 else 'does not clearly change'} "
    f"which classes move together (p = {test.p:.2g})."
)
pd.concat(tables).rename_axis([None, None]) if tables else None

# %% [markdown]
# ## The same question for tool calling
#
# [The tool-calling study](tool_calling.ipynb) scores its two headline arms along training, on single-API and multi-API
# requests from three sources. The in-domain set is the training source's single-API requests. Those runs take hours, so
# this section reads only those that are stored.

# %%
from helpers.experiments.pretrained.arms import NAMES
from helpers.experiments.tool_calling.config import ToolCallingConfig
from helpers.runs import missing, stored_runs

headline = expand(ToolCallingConfig, arm=["baseline", "mixed"], checkpoints=21, seed=seeds)
callers = stored_runs(runs) if runs else obtain([config for config in headline if not missing([config])])
for run in callers:
    if run.experiment != "tool_calling" or run.config["checkpoints"] < MIN_ROWS:
        raise UserError(f"Run {run.id} is not a tool-calling run with at least {MIN_ROWS} checkpoints.")
if callers:
    tracked, own = score_table(callers).query("metric == 'tracked f1'"), f"{callers[0].config['train_set']} single"
    calls = analyse_scores(tracked, own, regressor=regressor).pairs
    names = {run.id: NAMES[run.config["arm"]] for run in callers}
    calls = pool_seeds(calls.assign(arm=calls["run"].map(names)), by=["arm"])
    show(
        correlations.heatmap(calls, by="arm"),
        caption="Partial correlations of F1, with seeds pooled. Each score rests on a few dozen requests, whose noise "
        "can hide a link or, in the in-domain set, make one. " + correlations.HEATMAP_KEY,
        alt="A heatmap of partial correlations between sets of tool-calling requests, for each arm.",
        runs=callers,
    )
    clear = calls["verdict"].isin(["positive", "negative"]).sum()
    curve = tracked[tracked["set"] == own].groupby("step")["score"].mean()
    nearly = (curve >= 0.9 * curve.iloc[-1]).idxmax()
    say(
        f"Over {len(callers)} runs, {clear} of {len(calls)} cells are clear of noise. The mean in-domain score is "
        f"within a tenth of its last value by step {nearly} of {curve.index[-1]}. From then on it controls for little, "
        "so sets that merely go on improving will correlate."
    )
else:
    say("No such runs are stored. `genbook run tool_calling` makes them.")

# %% [markdown]
# ## What this does not show
#
# - Neither paper makes this comparison, so it reproduces no claim. The [front page](../book/index.md) sets each of
#   their claims beside our result.
# - A correlation describes how scores wobble along training, and not their level. Two classes may move together
#   though the model fails at both.
# - Classes with a part in common are also alike as curves, so their agreement need not mean that the model sees parts.
# - Every checkpoint meets the same few prompts. Classes share none, so their sampling noise can hide a link but cannot
#   create one. Noise in the in-domain score can, and verdicts allow for it.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Leave out the control.** Correlate the unseen classes' raw scores in each run. How much of their agreement was
# shared progress?

# %% tags=["solution"]
wide = scores.pivot(index=["run", "step"], columns="set", values="score")[unseen]
raw = wide.groupby("run").apply(lambda run: run.corr().to_numpy()[np.triu_indices(len(unseen), 1)].mean())
pd.DataFrame({"raw": raw, "partial": pairs.groupby("run")["r"].mean()}).groupby(arm_of).agg(over_seeds)

# %% [markdown] tags=["exercise"]
# **Choose a checkpoint by one unseen class.** In each run, take the checkpoint that is best on the first unseen class.
# Is it better than the last checkpoint on the others?

# %% tags=["solution"]
gains = {}
for run, trajectory in wide.groupby("run"):
    others = trajectory.drop(columns=unseen[0]).mean(axis=1)
    gains[run] = others[trajectory[unseen[0]].idxmax()] - others.iloc[-1]
for arm, values in pd.Series(gains).groupby(arm_of):
    say(f"Choosing the {arm} by {plain(unseen[0])} changes its mean score on the others by {over_seeds(values)}.")

# %% [markdown] tags=["exercise"]
# **Believe a single seed.** Count the cells whose sign differs between two seeds of one arm. What share would you
# expect if every true correlation were zero?

# %% [markdown] tags=["solution"]
# With $k$ seeds and nothing but noise, all agree with probability $2^{1-k}$.

# %% tags=["solution"]
signs = pairs.dropna(subset="r").groupby(["arm", "set_a", "set_b"])["r"].agg(lambda r: np.sign(r).nunique() > 1)
say(f"Seeds disagree on {signs.sum()} of {len(signs)} signs; noise would give {1 - 2 ** (1 - len(mixed.runs)):.0%}.")

# %% [markdown]
# ## A checklist for evaluating generalisation
#
# **Before you train**
#
# 1. Say what is new about each test: the instances, the task, or the kind of task.
# 2. Check that it *is* new. Look for [trained tasks in disguise](icl_function_fitting.ipynb), and for
#    [test rows in the training data](contamination.ipynb).
# 3. Write down the rule for each verdict, with room for "too noisy to tell".
# 4. Choose settings by in-domain scores alone, on a seed that the study does not use.
# 5. Give the arms equal budgets, and plan at least three seeds of each.
#
# **While you train**
#
# 6. Score several test sets at every checkpoint, on the same examples, and keep each example's output.
# 7. Make the in-domain set the largest, since [its noise enters every residual](known_truth.ipynb).
#
# **Before you believe a score**
#
# 8. Show that the model learnt its own task. One that did not has no boundary to find.
# 9. Put a trivial baseline beside it: the commoner answer, zero, a copy of the input.
# 10. Ask what the [best predictor for the training data](icl_limits.ipynb) would score. The fault may be the data's.
# 11. Compare accuracy with a metric that [has no threshold](nli_finetuning.ipynb), and read some outputs.
#
# **Before you believe a correlation**
#
# 12. Control for the in-domain score, and look at the fit: a bend that it misses links every pair.
# 13. Count independent evidence, not rows. Checkpoints resemble their neighbours, and
#     [models their relatives](beyond_nli.ipynb).
# 14. Set aside test sets that never leave chance, and correct for the number of pairs.
# 15. Compare with what [noise and a drifting threshold](residual_analysis.ipynb) would give alone.
# 16. Credit a difference to the model only if it exceeds the difference between seeds.
#
# **When you write**
#
# 17. Give every estimate its interval, and every claim the scale at which it was tested.
# 18. Publish the scores, so that others can [ask their own questions](your_own_scores.ipynb).
