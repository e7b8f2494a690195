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
# # What if the model has seen the test?
#
# The test sets are public, and so is the text that models are pretrained on. Had these models seen the tests? And if a
# model had, what would that do to its partial correlations?

# %% [markdown]
# ## A detector is only as good as its control
#
# Min-K%++ ([Zhang et al., 2025](https://arxiv.org/abs/2404.02936)) starts from the idea that a memorised text has no
# surprising tokens. For each token $x_i$, it compares the log-probability with the mean $\mu_i$ and standard deviation
# $\sigma_i$ that the model's own next-token distribution gives:
#
# $$z_i = \frac{\log p(x_i \mid x_{<i}) - \mu_i}{\sigma_i}.$$
#
# A text's score is the mean of its lowest fifth of $z_i$. Take *A woman is playing a violin on a bridge*: a model that
# never met the sentence finds *violin* and *bridge* unlikely, and one that memorised it does not.
#
# The score has no natural threshold, since plain text scores higher than unusual text whether or not it was seen. So
# we also make the truth. Before fine-tuning, the model is trained on the whole text and answers of a known share of one
# test set. Each such run has a clean twin, with the same seed and shots.
#
# ## Parameters

# %% tags=["parameters"]
# Models whose test sets are put through the detector, untrained.
models: list[str] = ["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M", "openai-community/gpt2"]
leak_model: str = "HuggingFaceTB/SmolLM2-135M"  # the model that we contaminate
leak_set: str = "rte"  # the test set that leaks
leak_share: float = 0.5  # the share of its scored examples that leak
leak_epochs: int = 3  # how often the model sees each of them
train_sets: list[str] = ["snli"]  # what the model is then fine-tuned on
shots: list[int] = [128]  # training examples
seeds: list[int] = [0, 1, 2]  # a seed also picks the rows that leak
test_sets: list[str] = ["snli", "mnli", "wnli", "scitail", "rte", "hans", "anli", "paws"]  # known sets, or files
test_size: int = 256  # examples of each OOD set; 0 for all
in_domain_factor: int = 4  # the in-domain set gets this many times more
steps: int = 150  # updates of fine-tuning
checkpoints: int = 31  # evenly spaced
batch_size: int = 8  # examples in an update
learning_rate: float = 5e-4  # of fine-tuning
columns: list[str] = []  # in your files, if their names are unusual: the premise, hypothesis and label columns
yes_labels: list[str] = []  # in your files, if labels are numbers or unusual words: those that mean yes
no_labels: list[str] = []  # and those that mean no

# %% tags=["plan"]
from helpers.experiments.contamination.config import DetectorConfig
from helpers.experiments.nli.config import NliConfig
from helpers.runs import expand

tests = {"test_sets": test_sets, "test_size": test_size}
tests |= {"columns": columns, "yes_labels": yes_labels, "no_labels": no_labels}
tuning = {"model": leak_model, "train_set": train_sets, "shots": shots, "seed": seeds, "steps": steps, **tests}
tuning |= {"checkpoints": checkpoints, "batch_size": batch_size, "learning_rate": learning_rate}
tuning |= {"in_domain_factor": in_domain_factor}
detector_configs = expand(DetectorConfig, model=models, **tests)
clean_configs = expand(NliConfig, **tuning)
leak_configs = expand(NliConfig, **tuning, leak_set=leak_set, leak_share=leak_share, leak_epochs=leak_epochs)
configs = detector_configs + clean_configs + leak_configs

# %% [markdown]
# ## The experiment

# %%
import numpy as np
import pandas as pd

from helpers.runs import obtain, score_table
from helpers.stats import Margins, analyse_margins
from helpers.stats.margins import measure

obtain(configs)
detected, clean, leaky = (obtain(each) for each in (detector_configs, clean_configs, leak_configs))

# %%
from helpers.charts import plain, say, show, show_source
from helpers.charts.nli import estimates
from helpers.charts.trajectories import trajectories
from helpers.experiments.pretrained.estimates import over_runs
from helpers.experiments.pretrained.frames import cost
from helpers.stats.changes import paired_change
from helpers.stats.intervals import Z95

say(f"{cost(detected + clean + leaky)} Brackets are 95% intervals over the contaminated runs, on fixed test rows.")
show_source("helpers.experiments.nli.prompts", "min_k_plus_plus")
leaked_name = leaky[0].config["leak_set"]

# %% [markdown]
# ## On its own, the score ranks sets and proves nothing

# %%
by_set = pd.concat([run.table("examples").assign(model=run.config["model"]) for run in detected])
by_set = by_set.groupby(["model", "set"], sort=False, observed=True)["detector"].agg(["mean", "sem"]).reset_index()
by_set = by_set.assign(low=by_set["mean"] - Z95 * by_set["sem"], high=by_set["mean"] + Z95 * by_set["sem"])
show(
    estimates(by_set, "mean", rows="set", colour="model", title="mean Min-K%++"),
    caption="Each untrained model's mean score on each set's bare sentences, with a 95% interval over examples. "
    "Further right is more expected. An order that holds across models with different training data is "
    "more likely style than memory.",
    alt="Mean detector score with its interval, a row for each test set and a colour for each model.",
    runs=detected,
)

# %% [markdown]
# ## With a known leak, the detector can be scored

# %%
rows = []
for number, run in enumerate(leaky, 1):
    leak = run.table("leak")
    for when in ("before", "after"):
        (auc,), ((variance,),) = measure(leak[when].to_numpy(float)[None], leak["leaked"].to_numpy(), "auc")
        low, high = np.clip(auc + np.array([-Z95, Z95]) * variance**0.5, 0, 1)
        found = {"AUC": auc, "error": variance**0.5, "low": low, "high": high}
        rows.append({"run": f"run {number}", "model": f"{when} the leak"} | found)
power = pd.DataFrame(rows)
show(
    estimates(power, "AUC", rows="run", colour="model", title="AUC: leaked rows against the others", rule=0.5),
    caption="How well the score tells leaked rows from the rest of the same set, with 95% intervals. Before the leak "
    "the two groups are drawn at random from one set, so that is the baseline.",
    alt="The detector's AUC in each run, before and after the leak, beside a line at one half.",
    runs=leaky,
)

# %% [markdown]
# ## Does a leak reach the scores, and their correlations?

# %%
parts = []
for arm, arm_runs in (("clean", clean), ("contaminated", leaky)):
    for run, twin in zip(arm_runs, leaky, strict=True):
        table = run.table("margins").merge(twin.table("leak")[["set", "example", "leaked"]])
        table["set"] = table["leaked"].map({True: "rows that leak", False: "other rows"})
        right = ((table["margin"] > 0) == table["label"]).groupby([table["set"], table["step"]]).mean()
        parts.append(right.rename("score").reset_index().assign(run=run.id, twin=twin.id, arm=arm, metric="accuracy"))
split = pd.concat(parts)
show(
    trajectories(split, by="arm", columns=2),
    caption=f"Accuracy on {plain(leaked_name)} during fine-tuning, a line for each run. A gap between the arms in both "
    "panels is skill gained from the leak; a gap on the leaked rows alone is memory.",
    alt="Accuracy against step for clean and contaminated runs, on leaked rows and on the other rows.",
    runs=clean + leaky,
)

# %%
accuracy = split.pivot(index=["step", "twin"], columns=["arm", "set"], values="score")
gain = accuracy["contaminated"] - accuracy["clean"]
for when, step in {"Before": split["step"].min(), "After": split["step"].max()}.items():
    gains = gain.loc[step]
    text = " and ".join(f"by {over_runs(gains[part])} on the {part}" for part in gains)
    if "other rows" in gains:
        text += f". The difference, which is memory, is {over_runs(gains['rows that leak'] - gains['other rows'])}"
    say(f"{when} fine-tuning, the leak changes accuracy {text}.")

# %%
clean_pairs, leaky_pairs = (
    analyse_margins(
        [Margins(run.table("margins"), run.config["train_set"], run=str(i)) for i, run in enumerate(arm)]
    ).pairs
    for arm in (clean, leaky)
)
shift = paired_change(clean_pairs, leaky_pairs)
shift["pair"] = shift["set_a"] + " and " + shift["set_b"]
touched = (shift["set_a"] == leaked_name) | (shift["set_b"] == leaked_name)
shift["kind"] = np.where(touched, "with the leaked set", "without it")
show(
    estimates(shift, "change", rows="pair", colour="kind", title="change in partial correlation", rule=0),
    caption="Each pair's partial correlation in the contaminated runs, less that in their clean twins. Intervals (95%) "
    "come from the spread between runs, so a single run has none. Pairs without the leaked set are the comparison.",
    alt="The change in each pair's partial correlation, with its interval, beside a line at zero.",
    runs=clean + leaky,
)

# %%
before, after = (over_runs(each["AUC"], (0, 1), each["error"]) for _, each in power.groupby("model", sort=False))
moved = (shift["low"] > 0) | (shift["high"] < 0)
judged, reach = shift["low"].notna().sum(), (shift["high"] - shift["change"]).median()
say(
    "The detector alone cannot say whether these models saw the test sets, since no text here is known to be unseen. "
    + (
        f"After a known leak of {leak_share:.0%} of {plain(leaked_name)}, it tells leaked rows from the others "
        f"with a mean AUC of {after}, against {before} before. "
        if np.isfinite(after.value)
        else "With every row leaked, it has no other rows to tell them from. "
    )
    + (
        f"Of {judged} partial correlations, the number that clearly differ from the clean twins' is {moved.sum()} "
        f"({(moved & touched).sum()} with the leaked set). Chance alone gives {0.05 * judged:.1f} on average, and in "
        f"clusters, since pairs share sets. The typical interval is ±{reach:.2f}, so a smaller change would mostly go "
        "unseen."
        if judged
        else "These runs are too few or too short to say whether the leak moves the partial correlations."
    ),
    summary=True,
)

# %% [markdown]
# ## What this does not show
#
# - Our leak is recent, repeated, and in exactly the test's pattern, so it is the detector's easiest case. A page seen
#   once in trillions of tokens of pretraining leaves a far fainter trace.
# - The leak is trained into LoRA matrices on every linear layer, at a learning rate of 10⁻³, which are then merged
#   into the model. It also teaches the pattern and the task, which is why the rows that do not leak are shown.
# - Twins share their shots and their order, but any disturbance sends training down another path, even another
#   processor's rounding. So one twin's difference from the other is not all the leak's doing; hence the seeds.
# - The paper also tried guided completion, and calls its checks inconclusive. The controlled arm is ours.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Is it only length?** For the first model, correlate each example's score with its number of tokens, set by set.

# %% tags=["solution"]
examples = detected[0].table("examples")
examples.groupby("set", observed=True)[["detector", "tokens"]].corr("spearman").xs("tokens", level=1)[
    ["detector"]
].round(2)

# %% [markdown] tags=["exercise"]
# **Use a reference model.** Score each row by how much the leak *raised* its Min-K%++. Does that detect better? When
# could you do this in practice?

# %% tags=["solution"]
leak = leaky[0].table("leak")
candidates = leak.assign(rise=leak["after"] - leak["before"])[["after", "rise"]]
pd.DataFrame({"AUC": measure(candidates.to_numpy(float).T, leak["leaked"].to_numpy(), "auc")[0]}, candidates.columns)

# %% [markdown] tags=["solution"]
# Subtracting the earlier score removes what is only style, but needs a model that is known not to have seen the rows.

# %% [markdown] tags=["exercise"]
# **Does the leak spread?** Compare the two arms' last accuracy on every set.

# %% tags=["solution"]
both = pd.concat([score_table(clean).assign(arm="clean"), score_table(leaky).assign(arm="contaminated")])
both[both["step"] == both["step"].max()].pivot_table("score", "set", "arm", aggfunc=["mean", "min", "max"]).round(2)
