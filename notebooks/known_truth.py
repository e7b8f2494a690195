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
# # When can a partial correlation be trusted?
#
# A heatmap of real runs cannot tell us whether it is right. Here we simulate training runs, plant a correlation between
# two test sets, and ask when the method of [the previous chapter](residual_analysis.ipynb) finds it, and when it
# invents one. Everything on this page is a simulation.

# %% [markdown]
# ## A world whose truth we know
#
# In-domain skill $x_t$ rises along a learning curve. Each other set scores $f(x_t)$ plus noise of its own, and that
# noise has a memory $\varphi$: a checkpoint keeps that share of the last one's. White noise has $\varphi = 0$ and a
# random walk $\varphi = 1$. The noises of two sets have a correlation $\rho$, which we choose.
#
# Memory is what fools the usual test. Two slow series agree or disagree for long stretches by luck, so $n$ checkpoints
# carry the evidence of far fewer ([Afyouni et al., 2019](https://doi.org/10.1016/j.neuroimage.2019.05.011), review the
# problem). If the two sets' residuals have covariance matrices $C_a$ and $C_b$ over checkpoints, the number that counts
# is
#
# $$ n_\text{eff} = \frac{\operatorname{tr} C_a \, \operatorname{tr} C_b}{\operatorname{tr}(C_a C_b)}. $$
#
# Our interval is the usual one with $n_\text{eff}$ in place of $n$. Here are 20 pairs of random walks with nothing
# planted, and the pair that looks most related.

# %%
import numpy as np
import pandas as pd

from helpers.stats import correlate
from helpers.stats.intervals import Z95, interval
from helpers.stats.simulate import World, simulate_scores

world = World(correlation=0, checkpoints=60, memory=1)
in_domain, ood = simulate_scores(world, pairs=20, rng=np.random.default_rng(0))
found = correlate(in_domain, ood, "gam")

# %%
from helpers.charts import known_truth as figures
from helpers.charts import say, show, show_source
from helpers.charts.known_truth import METHODS

first = np.arange(0, ood.shape[1], 2)
r, n_eff = found.r[first, first + 1], found.n_eff[first, first + 1]
usual, ours = interval(r, np.full_like(r, world.checkpoints - 1)), interval(r, n_eff)
worst = np.abs(r).argmax()
say(f"""
    That pair has r = {r[worst]:.2f}. The usual interval is {usual[0][worst]:.2f} to {usual[1][worst]:.2f}. But its
    {world.checkpoints} checkpoints are worth {n_eff[worst]:.0f}, and our interval is {ours[0][worst]:.2f} to
    {ours[1][worst]:.2f}. Of the {len(r)} pairs, the usual interval excludes zero for
    {np.sum(usual[0] * usual[1] > 0)} and ours for {np.sum(ours[0] * ours[1] > 0)}.
""")

# %% [markdown]
# A short run cannot say exactly how long its memory is, so we average over many noise models, each weighted by how
# well it explains the set. The result is lowered further if the residuals' own autocorrelations call for it, if both
# sets follow one cycle, or if a few checkpoints dominate both.

# %%
show_source("helpers.stats.dependence", "modelled_size")

# %% [markdown]
# ## The simulations
#
# The first six parameters are the worlds that the sliders below move through. The method was chosen on seed 0, and
# this page tests it on another. The published simulations take about ten minutes on one core.

# %% tags=["parameters"]
correlations: list[float] = [-0.35, 0.0, 0.35, 0.7]  # planted in each pair
checkpoints: list[int] = [15, 30, 45, 60]  # scored in each simulated run
memories: list[float] = [0.0, 0.5, 1.0]  # φ: 0 is white noise, 1 a random walk
curves: list[str] = ["straight", "curved", "kinked"]  # shapes of f
in_domain_sizes: list[int] = [0, 1024, 256]  # examples; 0 for an exact score
test_sizes: list[int] = [0, 256]  # the same for each other set
drifts: list[float] = [0.0, 0.05, 0.1, 0.2, 0.4]  # of the decision threshold
repeats: int = 25  # runs in each slider world; four times as many in the others
seed: int = 1  # of every simulation

# %% tags=["plan", "hide-input"]
from typing import get_args

from helpers.experiments.known_truth.config import KnownTruthConfig
from helpers.runs import expand
from helpers.stats import REGRESSORS
from helpers.stats.simulate import Curve, Noise

sliders = {
    "correlations": correlations,
    "checkpoints": checkpoints,
    "memories": memories,
    "curves": curves,
    "in_domain_sizes": in_domain_sizes,
    "test_sizes": test_sizes,
    "regressors": REGRESSORS,
    "repeats": repeats,
}
noises = {
    "noises": get_args(Noise),
    "memories": [0, 0.5, 0.8, 0.95, 1],
    "checkpoints": [30, 60, 100],
    "wobbles": [0, 0.02],  # with and without in-domain skill that strays from its curve
}
power = {"correlations": [0, 0.3, 0.5, 0.7, 0.9], "checkpoints": [8, 15, 30, 60, 100]}
misfits = {"curves": get_args(Curve), "in_domain_sizes": [0, 1024, 256], "regressors": REGRESSORS}
thresholds = {
    "margins": True,
    "drifts": drifts,
    "correlations": [0, 0.7],
    "checkpoints": [31],
    "in_domain_sizes": [1024],
    "test_sizes": [256],
}
study = [{"repeats": 4 * repeats, **grid} for grid in (sliders, noises, power, misfits, thresholds)]
configs = [expand(KnownTruthConfig, [grid], seed=seed)[0] for grid in study]

# %%
from helpers.runs import obtain

runs = obtain(configs)
explored, stressed, powered, bent, drifted = (run.table("summary") for run in runs)

# %% [markdown]
# ## Move the sliders
#
# With nothing planted, every link found is a false alarm. Things to try: take the memory down to 0, and the two
# intervals nearly agree. Plant 0.7 and shrink the other sets, and the estimate falls short of the truth. Plant −0.35
# and shrink the in-domain set, and watch the sign.

# %%
show(
    figures.explorer(explored),
    caption="Above: the median estimate, with the middle half and the middle 90% of estimates; the dashed line is the "
    "truth. A raw correlation mostly reports that both sets improve with training. Below: how often each 95% test "
    "finds a link, with the simulation's own uncertainty.",
    alt="Estimated correlations by four methods, and how often three tests find a link, in a chosen world.",
    runs=runs[:1],
)

# %% [markdown]
# ## Checkpoints are not independent evidence
#
# A 95% interval should exclude zero for 5% of unrelated pairs. We ask for at most 6%, with 30 to 100 checkpoints and an
# exact in-domain score, under eight kinds of noise. Besides AR(1), they are: AR(1) plus white noise; a moving average
# of five; AR(1) smoothed once more; a cycle of eight checkpoints; heavy tails; noise that fades as training goes on;
# and one large jump that hits every set at once.
#
# The cycle and the jump are the hardest. Two sets that share a cycle, such as the epochs of training, correlate by
# their phases alone, and a jump can decide a short run's correlations by itself. However long it is, such a run is
# worth only a few checkpoints.

# %%
TARGET = 0.06
show(
    figures.false_alarms(stressed, TARGET),
    caption=f"Each dot is a world with nothing planted. The dashed line is {TARGET:.0%}. The scale is a square root.",
    alt="False-alarm rates of the usual interval and of ours, for eight kinds of noise and two regressors.",
    runs=runs[1:2],
)


def share(row: pd.Series, test: str) -> str:
    return f"{row[test]:.1%} ± {Z95 * row[f'{test}_se']:.1%}"


def where(row: pd.Series) -> str:
    return f"{row['noise']}, φ = {row['memory']:g}, {row['checkpoints']} checkpoints, {METHODS[row['method']]}"


fitted = stressed[stressed["method"] != "raw"]
plain_noise = fitted[fitted["noise"].isin(["ar1", "ar1 + white"])]
highest = plain_noise.loc[plain_noise["ours"].idxmax()]
over = fitted[fitted["ours"] > TARGET].sort_values("ours", ascending=False)
failures = "; ".join(f"{share(row, 'ours')} ({where(row)})" for _, row in over.drop_duplicates("noise").iterrows())
say(f"""
    Under AR(1) noise, from white to a random walk, the usual interval fires for up to {plain_noise["usual"].max():.0%}
    of unrelated pairs, and ours for at most {share(highest, "ours")} (± gives a 95% interval throughout).
    Over all kinds of noise, ours meets the target in {len(fitted) - len(over)} of {len(fitted)} combinations of world
    and regressor.{f" The worst miss for each kind of noise that has one: {failures}." if failures else ""}
    After correcting for the 21 pairs of a seven-set heatmap, {fitted["any_verdict"].mean():.1%} of heatmaps hold any
    false verdict.
""")

# %% [markdown]
# ## Caution has a price

# %%
show(
    figures.power(powered),
    caption="How often our interval excludes zero, for φ = 0.8. With 0 planted, these are false alarms.",
    alt="The share of intervals that exclude zero rises with the number of checkpoints and the planted correlation.",
    runs=runs[2:3],
)
finds = powered.set_index(["method", "correlation", "checkpoints"])
covers = powered["covers"].dropna()
say(f"""
    With 60 checkpoints, a planted 0.7 is found for {share(finds.loc["gam", 0.7, 60], "ours")} of pairs with the GAM and
    {share(finds.loc["linear", 0.7, 60], "ours")} with a straight line. With 30 checkpoints the GAM finds
    {finds.loc[("gam", 0.7, 30), "ours"]:.0%} of them, and {finds.loc[("gam", 0.3, 30), "ours"]:.0%} of planted 0.3s.
    In a run of that length, "unclear" does not mean "unrelated". Across these worlds the interval holds the planted
    value for {covers.min():.0%} to {covers.max():.0%} of pairs.
""")

# %% [markdown]
# ## Where our intervals fail
#
# The interval allows for luck but not for a wrong model, and two things make the model wrong.
#
# **A relation that the regressor cannot follow** leaves the same misfit in every set's residuals. Below, *curved* is a
# cubic, and *kinked* is a jump over a short stretch of in-domain skill.
#
# **A noisy in-domain score** controls for only part of the skill that the sets share
# ([Westfall and Yarkoni, 2016](https://doi.org/10.1371/journal.pone.0152719)). Where the number of examples is known we
# estimate the correlation that this alone would give, and judge each pair against that. Nothing is planted in any row
# of this table.

# %% tags=["hide-input"]
bends = bent[bent["method"] != "raw"].set_index(["curve", "in_domain_size", "method"])
columns = {
    "mean r": bends["r"].map("{:z.2f}".format),
    "r expected from noise": bends["r_noise"].map("{:.2f}".format, na_action="ignore"),
    "interval excludes 0": bends["ours"].map("{:.0%}".format, na_action="ignore"),
    "beyond the noise": bends["judged"].map("{:.0%}".format, na_action="ignore"),
}
table = pd.DataFrame(columns).fillna("–").rename(index=METHODS).rename(index={0: "exact"}, level=1)
table.rename_axis(["relation", "in-domain examples", "regressor"])

# %%
noisy, kinked = bends.loc["straight", 256, "gam"], bends.loc["kinked", 0, "gam"]
curved = bends.xs("curved").xs(0)
say(f"""
    With 256 in-domain examples, unrelated sets correlate at {noisy["r"]:.2f} on average, and our interval excludes zero
    for {share(noisy, "ours")} of pairs. Judged against the {noisy["r_noise"]:.2f} expected from that noise,
    {share(noisy, "judged")} remain; on the curved relation, {share(bends.loc["curved", 256, "gam"], "judged")}. With an
    exact score, the curved relation gives {share(curved.loc["linear"], "ours")} false alarms with a straight line and
    {share(curved.loc["gam"], "ours")} with the GAM, and the kink gives {share(kinked, "ours")} with the GAM. Look at
    the fits before you read a heatmap.
""")

# %% [markdown]
# ## A drifting threshold moves every accuracy at once
#
# A fine-tuned model answers yes when its margin is above zero. If all its margins shift together, it has learnt
# nothing, yet accuracy changes on every set. Here we simulate each example's margin, at the sizes of our real runs: 31
# checkpoints, 1,024 in-domain examples, and 256 in each other set, of which 35% are yes.

# %%
show(
    figures.drift(drifted),
    caption="The mean estimate and its 95% interval as the threshold wanders. A drift of 1 is the spread of one "
    "label's margins. The dashed line is the truth.",
    alt="Mean partial correlation against threshold drift, for accuracy, balanced accuracy and AUC.",
    runs=runs[4:],
)
by_drift = drifted.set_index(["correlation", "drift", "method"]).sort_index()
most, calm = by_drift.loc[0, max(drifts)], by_drift.loc[0.7, min(drifts)]
say(f"""
    At a drift of {max(drifts):g}, unrelated sets correlate at {most.loc["accuracy", "r"]:.2f} by accuracy and
    {most.loc["auc", "r"]:.2f} by AUC, which ignores the threshold. Replaying the threshold alone, our control, gives
    {most.loc["accuracy", "r_drift"]:.2f}. Small test sets pull the other way: at a drift of {min(drifts):g}, a planted
    0.7 comes back as {calm.loc["accuracy", "r"]:.2f} by accuracy and {calm.loc["auc", "r"]:.2f} by AUC. Sampling noise
    caps them at about {calm.loc["accuracy", "ceiling"]:.2f} and {calm.loc["auc", "ceiling"]:.2f}, by our estimate of
    the noise ceiling.
""")
say(
    f"""
    Under AR(1) noise the usual test links up to {plain_noise["usual"].max():.0%} of unrelated pairs; our
    interval links at most {highest["ours"]:.1%} ({fitted["ours"].max():.1%} under the worst noise that we tried),
    and finds a planted 0.7 in {finds.loc[("gam", 0.7, 60), "ours"]:.0%}
    of 60-checkpoint runs. No interval guards against a wrong model: with nothing planted, 256 in-domain examples give a
    mean correlation of {noisy["r"]:.2f}, a drifting threshold {most.loc["accuracy", "r"]:.2f}, and a kink that the GAM
    cannot follow {kinked["r"]:.2f}. We have a control for the first two, and only a look at the fit for the third.
    """,
    summary=True,
)

# %% [markdown]
# ## What this does not show
#
# - The worlds are ours, and the method was tuned on these kinds of noise. Real training may hold another. Effect
#   sizes follow from our choices: noise of 0.02 in each set, against a gain of about 0.25 over training.
# - Both sets of a pair have the same kind of noise and the same relation to in-domain skill. That is the hardest case
#   for false alarms.
# - Outside the last simulation, a finite test set is drawn afresh at each checkpoint. Real runs reuse their examples,
#   so less of their sampling noise reaches the residuals.
# - The neural regressor gets no interval, because its fit is not linear in the scores.
# - The paper reports no simulation. It names recovery of planted relations as an open question.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **What is a checkpoint worth?** For AR(1) noise, $n_\text{eff} \approx n (1 - \varphi^2) / (1 + \varphi^2)$.
# Compare that with the mean `n_eff` in `stressed` for a straight line and 100 checkpoints.

# %% [markdown] tags=["solution"]
# Ours is the smallest of several estimates, so it is cautious for short memories. The formula reaches zero for a
# random walk, whose residuals are still worth a few checkpoints.

# %% tags=["solution"]
rows = stressed.query("noise == 'ar1' and method == 'linear' and checkpoints == 100 and wobble > 0")
rows = rows.assign(formula=100 * (1 - rows["memory"] ** 2) / (1 + rows["memory"] ** 2))
rows.set_index("memory")[["formula", "n_eff"]].round(1)

# %% [markdown] tags=["exercise"]
# **Does scoring more often help?** Simulate a random walk with 400 checkpoints, and compare `n_eff` with that of every
# tenth checkpoint of the same run.

# %% tags=["solution"]
x, y = simulate_scores(World(checkpoints=400, memory=1), pairs=10, rng=np.random.default_rng(seed))
pairs = np.triu_indices(y.shape[1], 1)
dense, sparse = (np.median(correlate(x[::every], y[::every], "linear").n_eff[pairs]) for every in (1, 10))
say(f"All 400 checkpoints are worth {dense:.0f}, and every tenth {sparse:.0f}. Another seed is the better buy.")

# %% [markdown] tags=["exercise"]
# **How many in-domain examples are enough?** With nothing planted, find the mean correlation for 256, 1,024, 4,096 and
# 16,384 in-domain examples.

# %% tags=["solution"]
rng = np.random.default_rng(seed)
means = {}
for size in (256, 1024, 4096, 16384):
    each = [correlate(*simulate_scores(World(in_domain_size=size), 10, rng)).r[pairs].mean() for _ in range(20)]
    means[size] = {"mean r": np.mean(each), "standard error": np.std(each, ddof=1) / np.sqrt(len(each))}
pd.DataFrame(means).T.round(3)
