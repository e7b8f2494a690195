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
# # Does pretraining close the gap?
#
# A transformer trained from scratch may fail on a sum of functions that it knows simply because it knows nothing else.
# A language model has read a great deal of arithmetic. [Zhang et al. (2025)](https://arxiv.org/abs/2503.15579) report
# that it fails all the same. We write the points as text, and ask whether size, fine-tuning on the parts, or one
# combination in training lets [SmolLM2](https://arxiv.org/abs/2502.02737) add functions.

# %% [markdown]
# ## The numbers are text
#
# A prompt lists points from one function, and the model writes the last value. These are from $2|x| + 3x^2$, so the
# answer is ` 56`:
#
# ```text
# 1 -> 5
# -3 -> 33
# 2 -> 16
# -4 ->
# ```
#
# The three **bases** are $a|x|$, $bx^2$ and $cx$, with whole weights. A third of each kind's functions are kept out of
# training: $3|x|$, $6|x|$, …, then $x^2$, $4x^2$, …, and $2x$, $5x$, and so on. A test function is thus new, though
# its weight occurs in the other two bases. No $|x|$ occurs twice in a prompt, so an answer cannot be copied from its
# mirror image.
#
# | Test set | Holds | The Baseline trained on | The ComFuncLearner trained on |
# | --- | --- | --- | --- |
# | trained functions | bases with weights from training, at new inputs | these functions | these functions |
# | bases | held-out functions of each base | this kind | this kind |
# | seen pair | held-out functions of one sum of two bases | no sum | this kind |
# | unseen sums | the other two pairs, and all three bases | no sum | another sum |
#
# An answer is *exact* if it is the right number. Its *error* is
#
# $$
# \min\Big(1,\ \frac{|\hat y - y|}{\operatorname{mean}_x |f(x)|}\Big),
# $$
#
# and 1 if the model writes no number. The cap keeps one wild answer from ruling the mean.

# %% tags=["parameters"]
# A list of grids. The arms are untrained, baseline and mixed (the ComFuncLearner).
study: list[dict] = [
    {"arm": "untrained", "model": ["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M"]},
    {"arm": "untrained", "model": "HuggingFaceTB/SmolLM2-1.7B"},
    {"arm": ["baseline", "mixed"], "model": "HuggingFaceTB/SmolLM2-135M"},
]
models: list[str] | None = None  # Hub ids or folders; None: as in each grid of `study`
seeds: list[int] = [0, 1, 2]  # a seed sets the training prompts, their order and the adapters' first weights
pair: list[str] = ["abs", "square"]  # the sum that the ComFuncLearner trains on: two of abs, square, linear
mixed_share: float = 0.25  # the share of its training prompts that show that sum
largest_x: int = 10  # inputs are whole numbers up to this size, of either sign
largest_weight: int = 9  # weights run from 1 to this
points: int = 10  # in a prompt, counting the question; at most largest_x
fewer_examples: list[int] = [1, 2, 4]  # each question is also asked after only this many examples
steps: int = 240  # updates of the LoRA adapters, which are on every linear layer
batch_size: int = 4  # new prompts in each step
learning_rate: float = 0.001  # the peak, after a warm-up and before a linear decay
test_size: int = 240  # questions in each test set

# %% tags=["plan"]
from helpers.experiments.token_fitting.config import TokenFittingConfig
from helpers.runs import expand

settings = {"pair": pair, "mixed_share": mixed_share, "largest_x": largest_x, "largest_weight": largest_weight}
settings |= {"points": points, "fewer_examples": fewer_examples, "test_size": test_size}
settings |= {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
configs = expand(TokenFittingConfig, study, model=models, seed=seeds, **settings)

# %%
import pandas as pd

from helpers.charts import plain, record_claim, say, show, show_source
from helpers.charts.arms import curves, dots, table
from helpers.experiments.pretrained import frames
from helpers.experiments.pretrained.arms import arms_of, main_contests, runs_of, where
from helpers.experiments.pretrained.estimates import boundary
from helpers.experiments.token_fitting.config import GROUPS
from helpers.runs import obtain
from helpers.stats.verdicts import verdict

runs = obtain(configs)
arms = arms_of(configs, runs)
contests = main_contests(arms)  # (Baseline, ComFuncLearner) for each model
baseline, mixed = contests[0]
untrained = where(arms, arm="untrained")
nearest, best_base, least_squares = baseline.references()
groups = {name: [name] for name in GROUPS}
sums = ["seen pair", "unseen sums"]

# %%
say(f"{frames.cost(runs)} Brackets and bands are 95% intervals over test questions and seeds. The budgets were:")
say(table(frames.budgets(arms)))
say("Three rules that need no model answer the same questions. The last is what adding the known parts would achieve.")
show_source("helpers.experiments.token_fitting.data", "guesses")

# %% [markdown]
# ## Size and fine-tuning, side by side

# %%
show(
    dots(frames.score_rows([*arms, *baseline.references()], "exact", groups), "exact answers", columns=4),
    caption=f"The share of exact answers after {points - 1} examples. Compare the untrained models with each other for "
    "the effect of size, and the Baseline's first two panels with its last two for the step from parts to sums.",
    alt="Shares of exact answers, with intervals, for each model and rule on four test sets.",
    runs=runs,
)
if len(untrained) > 1:
    first, last = untrained[0], untrained[-1]
    gain = last.gain(first, "exact", sums)
    answer = {True: "is higher", False: "is lower", None: "is not clearly different"}[gain.above(0)]
    say(
        f"Without fine-tuning, {plain(first.model)} answers {first.score('exact', sums)} of the questions on sums "
        f"exactly. The score of {plain(last.model)} **{answer}**: the difference is {gain}. On the bases the "
        f"difference is {last.gain(first, 'exact', ['bases'])}."
    )

# %% [markdown]
# ## Does it read the weight, or recall the function?
#
# Not every new base is equally new. A model that has trained on $3x$ has written every value of $3|x|$, while no
# trained function has the values of $4x^2$. And a sum may fail merely because one of its parts is such a function. So
# we split both. The fairest test of *adding* is a sum whose parts are all functions that the Baseline trained on.

# %%
asked = baseline.outputs.drop_duplicates(["set", "item"])
new_bases, asked_sums = asked.query("set == 'bases'"), asked.query("set in @sums")
splits = {f"new base: {kind}": rows for kind, rows in new_bases.groupby("kind", sort=False)}
for known, rows in asked_sums.groupby("trained_parts"):
    splits["sums of trained parts" if known else "sums with a new part"] = rows
compared = [*where(untrained, model=baseline.config.model), baseline, mixed, best_base]
parts = [
    frames.score_rows([arm.only(rows["item"]) for arm in compared], "exact", {name: list(rows["set"].unique())})
    for name, rows in splits.items()
]
show(
    dots(pd.concat(parts), "exact answers"),
    caption="A model that reads the weight from the prompt does equally well on the three new bases. One that can add "
    "what it knows does well on sums of trained parts.",
    alt="Shares of exact answers, with intervals, on each new base and on sums with and without a new part.",
    runs=runs_of(compared),
)
found = {name: baseline.only(rows["item"]).score("exact", [*sums, "bases"]) for name, rows in splits.items()}
hardest = min((name for name in found if name.startswith("new base")), key=lambda name: found[name].value)
split = f"Its hardest new base is {plain(hardest.split(': ')[1])}, at {found[hardest]}."
if clean := found.get("sums of trained parts"):
    split += f" On sums whose parts it has all trained on, it gets {clean}."
say(f"The Baseline gets {baseline.score('exact', ['trained functions'])} of its trained functions right. {split}")

# %% [markdown]
# ## What more examples buy
#
# Three examples fix any of these functions, provided that their inputs have both signs. The line for least squares
# shows how soon the prompt holds enough; beyond that, any error is the model's.

# %%
shown = [*where(untrained, model=baseline.config.model), baseline, mixed, nearest, best_base, least_squares]
for metric, title in {"exact": "exact answers", "error": "error"}.items():
    rows = [
        frames.score_rows(shown, metric, {name: [baseline.config.set_name(name, count)] for name in GROUPS[1:]}).assign(
            x=count
        )
        for count in baseline.config.example_counts()
    ]
    show(
        curves(pd.concat(rows), title, "examples seen"),
        caption={
            "exact": "Exact answers against the number of examples. The questions are the same at every point.",
            "error": "The size of the miss. A model that follows the line of the best single base treats a sum as one "
            "of its parts.",
        }[metric],
        alt=f"Curves of {title} against the number of examples, for three test sets.",
        runs=runs_of(shown),
    )

# %% [markdown]
# ## What one sum in training buys

# %%
show(
    dots(frames.gain_rows(contests, "exact", groups), "gain in exact answers", rule=0, columns=4),
    caption="The ComFuncLearner's score less the Baseline's, paired by question and seed. Right of the line, training "
    "on the pair helped.",
    alt="Paired differences between the two trained arms, with intervals, on four test sets.",
    runs=runs_of(*contests),
)

# %% [markdown]
# The rules were fixed before the study was run. **B2** holds if the Baseline gets more than half of the new bases
# exactly right, and less than a quarter of the sums. If it has not learnt the bases, the sums say nothing. **B4** holds
# if the ComFuncLearner beats the Baseline both on the unseen sums and on the bases. Each verdict needs the whole
# interval on one side of the line, at least two seeds, and every model to agree.

# %%
b2 = verdict(boundary(arm.score("exact", ["bases"]), arm.score("exact", sums)) for arm, _ in contests)
b4 = verdict(arm.gain(rival, "exact", [name]).above(0) for rival, arm in contests for name in ("unseen sums", "bases"))
falls = " ".join(
    f"Fine-tuned on the bases, {plain(arm.model)} answers {arm.score('exact', ['bases'])} of the questions on new "
    f"bases exactly, and {arm.score('exact', sums)} of those on sums."
    for arm, _ in contests
)
gains = " ".join(
    f"One sum in training changes {plain(arm.model)}'s exact answers by {arm.gain(rival, 'exact', ['unseen sums'])} on "
    f"the other sums, and by {arm.gain(rival, 'exact', ['bases'])} on the bases. On new functions of that sum itself "
    f"it gets {arm.score('exact', ['seen pair'])}."
    for rival, arm in contests
)
scale = plain(frames.scale(contests, GROUPS))
record_claim(
    "B2", b2, f"{falls} Fitting the best single base scores {best_base.score('exact', sums)} there. {split}", scale
)
record_claim("B4", b4, gains, scale)
say(
    f"{falls} {gains} The claim that pretrained models fail on a new kind of problem is *{b2}* (B2), and the claim "
    f"that mixed training helps on both is *{b4}* (B4).",
    summary=True,
)

# %% [markdown]
# ## Read the answers
#
# For each trained arm and test set, here are the first right answer and the first wrong one that its first seed gave,
# if any.

# %%
for arm in (baseline, mixed):
    answers = arm.runs[0].table("outputs").query("set in @GROUPS[1:]").groupby(["set", "exact"]).head(1)
    answers = answers.assign(prompt=answers["prompt"].str.replace("\n", ", ").str.replace(" ->", " →"))
    say(f"**{plain(arm.label)}**\n\n" + table(answers[["set", "function", "prompt", "y", "output"]]))

# %% [markdown]
# ## What this does not show
#
# - The paper fine-tunes LLaMA and Qwen2 models, with 20 points from $[-40, 40]$. The defaults here
#   fine-tune 135 million parameters, with LoRA. `--profile paper` has the paper's models and inputs.
# - The paper has two bases and their sum. The third base is ours, so that a sum is left over for the ComFuncLearner,
#   and so are the held-out weights and the thresholds in the rules.
# - A wrong answer may be a failure to recognise the function, or to do the arithmetic: a sum needs two products and an
#   addition. The seen pair shows how much of that arithmetic the model can learn.
# - How well the Baseline does on new bases depends on what is held out. We first kept the same weights out of all three
#   bases, and a pilot's Baseline then mostly answered with a weight that it had trained on. We chose the present split
#   by the pilots' scores on the bases alone.
# - The intervals cover new inputs and seeds for these functions. A base has only a few held-out weights.
# - A ComFuncLearner that has not learnt its own pair has little to carry over to other sums. The verdict on B4 is then
#   about this budget, and longer training might change it.
# - The untrained models get no instruction and no room to reason, so they may be able to do more than they show here.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Weights or shapes?** A model might store each training function whole, and never learn to read a weight from the
# prompt. Which two test sets tell? Compare them for the Baseline.

# %% tags=["solution"]
old, new = (baseline.score("exact", [name]) for name in ("trained functions", "bases"))
say(f"It gets {old} right on functions that it trained on, and {new} on the same kinds with new weights.")

# %% [markdown] tags=["exercise"]
# **A sum in disguise.** On one side of zero, $a|x| + cx$ is a single base. Show that with examples from that side
# alone, even least squares cannot answer on the other.

# %% tags=["solution"]
import numpy as np

from helpers.experiments.token_fitting.data import Function, guesses

function, x = Function(("abs", "linear"), (4, 1)), np.array([1, 2, 3, 5])
say(f"At −4 the truth is {function(np.array(-4))}. The rules answer: {plain(guesses(x, function(x), -4))}.")

# %% [markdown] tags=["exercise"]
# **Are near misses hidden?** Exact match gives no credit for 55 in place of 56. Repeat the comparison of the two arms
# on the unseen sums with the error. Is the conclusion the same?

# %% tags=["solution"]
exact, error = (mixed.gain(baseline, metric, ["unseen sums"]) for metric in ("exact", "error"))
same = exact.above(0) == error.below(0)
say(f"Exact answers change by {exact} and the error by {error}. The two measures {'agree' if same else 'disagree'}.")

# %% [markdown] tags=["exercise"]
# **Train on sums alone.** Can a model that has only met the pair fit its parts? This takes under ten minutes on one
# core.

# %% [markdown] tags=["solution", "trains"]
# ```python
# wanted = expand(TokenFittingConfig, **mixed.config.model_dump() | {"mixed_share": 1})
# (arm,) = arms_of(wanted, obtain(wanted))
# say(f"It scores {arm.score('exact', ['seen pair'])} on the pair, and {arm.score('exact', ['bases'])} on the bases.")
# ```
