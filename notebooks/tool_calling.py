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
# # Does a model that can call one tool learn to call several?
#
# A request that needs three APIs is a combination of three requests that need one.
# [Zhang et al. (2025)](https://arxiv.org/abs/2503.15579) report that a model trained on single calls cannot make the
# combination, and that mixing in multi-API requests helps with both kinds. We repeat that, and ask how much mixing it
# takes, whether the gain carries over to requests from other sources, and whether examples in the prompt can stand in
# for it.

# %% [markdown]
# ## The model chooses from a shuffled list
#
# ```text
# Tools:
# - bookHotel: Reserve a hotel room
# - findFlights: Find flights between two airports
# - findTrains: Find trains between two stations
# - cancelHotel: Cancel a hotel reservation
# Request: Find a train from Oslo to Bergen. Then reserve a hotel there for 2 nights.
# Calls: findTrains, bookHotel
# ```
#
# The model writes what follows `Calls:`. Every list has distractors, taken first from the request's own candidates and
# then from APIs of the same field. If the model names the set $P$ and the request needs $G$, the answer is *exact* when
# $P = G$, and earns partial credit
#
# $$
# F_1 = \frac{2\,|P \cap G|}{|P| + |G|}.
# $$
#
# The requests come from three sources:
#
# - [Seal-Tools](https://arxiv.org/abs/2405.08355), whose APIs and requests a language model wrote. We train on it, and
#   test on APIs that training never shows.
# - The [solvable queries](https://arxiv.org/abs/2403.07714) of [ToolBench](https://arxiv.org/abs/2307.16789), which a
#   language model wrote about real APIs.
# - The categories of [BFCL](https://gorilla.cs.berkeley.edu/leaderboard.html) that offer several candidates.
#
# The paper trains on ToolBench, but only 27 of its 765 solvable queries need a single API. So the **Baseline** trains
# on Seal-Tools' single-API requests, and the **ComFuncLearner** on as many requests, some of which are multi-API.

# %% tags=["parameters"]
# A list of grids. The arms are untrained, baseline and mixed (the ComFuncLearner); the first such pair is the headline.
study: list[dict] = [
    {"arm": "untrained"},
    {"arm": ["baseline", "mixed"], "checkpoints": 21},
    {"arm": ["untrained", "baseline"], "prompt_examples": 3},
    {"arm": "mixed", "mixed_share": [0.1, 0.9, 1.0]},
    {"arm": ["untrained", "baseline", "mixed"], "arguments": True},
]
models: list[str] = ["HuggingFaceTB/SmolLM2-135M"]  # Hub ids or folders
seeds: list[int] = [0, 1, 2]  # a seed sets the training requests, their order, the adapters and the prompt's examples
train_set: str = "sealtools"  # or a file of requests, half of which is then held out for testing
test_sets: list[str] = ["sealtools", "toolbench", "bfcl"]  # these names, or files of requests
train_size: int = 192  # different requests that each arm trains on; 0: as many as every arm can have
test_size: int = 200  # single-API requests from each source, and as many multi-API ones; 0: all
tracked_size: int = 32  # of those, the number that are answered at every checkpoint
candidates: int = 6  # APIs offered with a request; more if that would leave under two distractors
description_words: int = 20  # words shown of each API's description; 0: all
steps: int = 48  # updates of the LoRA adapters, which are on every linear layer
batch_size: int = 8  # requests in each step
learning_rate: float = 0.001  # the peak, after a warm-up and before a linear decay

# %% tags=["plan"]
from helpers.experiments.tool_calling.config import ToolCallingConfig
from helpers.runs import expand

settings = {"train_set": train_set, "test_sets": test_sets, "train_size": train_size, "test_size": test_size}
settings |= {"tracked_size": tracked_size, "candidates": candidates, "description_words": description_words}
settings |= {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
configs = expand(ToolCallingConfig, study, model=models, seed=seeds, **settings)

# %%
from itertools import chain

import pandas as pd

from helpers.charts import plain, record_claim, say, show, show_source
from helpers.charts.arms import curves, dots, table
from helpers.charts.trajectories import trajectories
from helpers.experiments.pretrained import frames
from helpers.experiments.pretrained.arms import arms_of, contests_of, main_contests, runs_of, where
from helpers.experiments.pretrained.estimates import boundary
from helpers.runs import obtain, score_table
from helpers.stats.verdicts import verdict

runs = obtain(configs)
arms = arms_of(configs, runs, ToolCallingConfig.variant)
contests = main_contests(arms)  # (Baseline, ComFuncLearner) for each model
baseline, mixed = contests[0]
everything, first = baseline.references()
kinds = {kind: [name for name in baseline.sets if name.endswith(f" {kind}")] for kind in ("single", "multi")}

# %%
groups = {name: [name] for sets in kinds.values() for name in sets}
pooled = {f"all {kind}-API requests": sets for kind, sets in kinds.items()}
alike = where(arms, arguments=baseline.config.arguments, prompt_examples=baseline.config.prompt_examples)
main = [*where(alike, arm="untrained"), *chain(*contests)]
sizes = baseline.runs[0].table("outputs").groupby("set", sort=False).size()
say(
    f"{frames.cost(runs)} Brackets and bands are 95% intervals over test requests and seeds. The test sets hold "
    f"{', '.join(f'{count} ({plain(name)})' for name, count in sizes.items())} requests. The arms meet equally many "
    "examples, but a multi-API request is longer, so their tokens differ:"
)
say(table(frames.budgets(arms)))
say("An output is parsed, and never executed. Order, quotes, a code fence, or `12.0` for `12` make no difference.")
show_source("helpers.experiments.tool_calling.calls", "marks")

# %% [markdown]
# ## One call and several, on three sources

# %%
for metric, title in {"exact": "exact set of APIs", "f1": "F1"}.items():
    show(
        dots(frames.score_rows([*main, everything, first], metric, groups), title),
        caption={
            "exact": "The share of requests with exactly the right APIs. Compare the Baseline on single-API and "
            "multi-API requests, and then with the ComFuncLearner.",
            "f1": "Partial credit. Calling every candidate earns a good deal of it on multi-API requests, so an arm "
            "shows skill only to the right of that row.",
        }[metric],
        alt=f"{title}, with intervals, for each arm and two trivial baselines on each test set.",
        runs=runs_of(main),
    )

# %% [markdown]
# A wrong answer may name the wrong APIs, or too few, or be no list at all. The table tells these apart, over all
# sources together.

# %%
for arm in [*main, first]:
    arm.outputs["hit"] = arm.outputs["f1"] > 0
measures = {"hit": "names a needed API", "several": "names several APIs", "unparsable": "cannot be parsed"}
say(table(frames.score_grid([*main, first], measures, kinds)))

# %%
show(
    dots(frames.gain_rows(contests, "exact", groups), "gain in exact sets", rule=0),
    caption="The ComFuncLearner's score less the Baseline's, paired by request and seed. Right of the line, mixed "
    "training helped.",
    alt="Paired differences between the two trained arms, with intervals, on each test set.",
    runs=runs_of(*contests),
)

# %% [markdown]
# The rules were fixed before the study was run, though after two trials on Seal-Tools. **B2** holds if, on the
# training set's own held-out requests, the Baseline gets more than half of the single-API ones exactly right and less
# than a quarter of the multi-API ones. **B4** holds if the ComFuncLearner beats the Baseline on both kinds, over all
# sources together. Each verdict needs the whole interval on one side of the line, at least two seeds, and every model
# to agree.

# %%
own = [sets[:1] for sets in kinds.values()]  # the training set's sets come first
b2 = verdict(boundary(*(arm.score("exact", sets) for sets in own)) for arm, _ in contests)
b4 = verdict(arm.gain(rival, "exact", sets).above(0) for rival, arm in contests for sets in kinds.values())
falls = " ".join(
    f"Trained on single calls, {plain(arm.model)} picks exactly the right APIs for {arm.score('exact', own[0])} of the "
    f"held-out single-API requests, and {arm.score('exact', own[1])} of the multi-API ones."
    for arm, _ in contests
)
gains = " ".join(
    f"With {arm.config.mixed_share:.0%} multi-API training, {plain(arm.model)}'s score over all sources changes by "
    f"{arm.gain(rival, 'exact', kinds['multi'])} on multi-API requests, and by "
    f"{arm.gain(rival, 'exact', kinds['single'])} on single-API ones."
    for rival, arm in contests
)
if others := kinds["multi"][1:]:
    gains += (
        f" That multi-API gain is {mixed.gain(baseline, 'exact', own[1])} on the training source, and "
        f"{mixed.gain(baseline, 'exact', others)} on the others."
    )
scale = plain(frames.scale(contests, [*own[0], *own[1]]))
record_claim(
    "B2", b2, f"{falls} Calling the first candidate scores {first.score('exact', own[0])} on the former.", scale
)
record_claim("B4", b4, gains, scale)
say(
    f"{falls} {gains} The claim that pretrained models fail on a new kind of problem is *{b2}* (B2), and the claim "
    f"that mixed training helps on both is *{b4}* (B4).",
    summary=True,
)
if others:
    say(
        f"On the other sources' multi-API requests, the ComFuncLearner's F1 is {mixed.score('f1', others)}, and that "
        f"of calling every candidate {everything.score('f1', others)}."
    )

# %% [markdown]
# ## How much mixing it takes

# %%
more = "The default `study` has what this section needs."
sweep = [arm for arm in where(alike, model=mixed.config.model) if arm.config.steps]
if len(sweep) > 2:
    rows = [
        frames.score_rows([arm], "exact", groups).assign(
            x=100 * arm.config.mixed_share, label=arm.model, arm=mixed.name
        )
        for arm in sweep
    ]
    show(
        curves(pd.concat(rows), "exact set of APIs", "% multi-API training"),
        caption="Each point is an arm with the same number of training requests; the one at 0 is the Baseline. Look at "
        "whether the multi-API curves level off, and whether the single-API ones fall.",
        alt="Exact scores against the share of multi-API training requests, for each test set.",
        runs=runs_of(sweep),
    )
    mixes = sorted(where(sweep, arm="mixed"), key=lambda arm: arm.config.mixed_share)
    for arm in (mixes[0], mixes[-1]):
        say(
            f"With {arm.config.mixed_share:.0%} multi-API training, the score on the training source is "
            f"{arm.score('exact', own[1])} on multi-API requests and {arm.score('exact', own[0])} on single-API ones. "
            f"A share of {arm.score('several', own[0])} of the latter are answered with several APIs."
        )
else:
    say(f"These runs have only one `mixed_share`. {more}")

# %% [markdown]
# ## Examples in the prompt, in place of training
#
# These arms never train on a multi-API request. They see a few solved requests, multi-API and single-API in turn,
# before each question.

# %%
prompted = [
    (rival, arm)
    for arm in where(arms, arguments=baseline.config.arguments, mixed_share=0)
    for rival in where(main, arm=arm.config.arm, model=arm.config.model)
    if arm.config.prompt_examples > rival.config.prompt_examples
]
if prompted:
    shown = [*dict.fromkeys(arm for both in prompted for arm in both), *(arm for _, arm in contests)]
    show(
        dots(frames.score_rows(shown, "exact", pooled), "exact set of APIs"),
        caption="Each arm without and with examples, over all sources, beside the ComFuncLearner, which has none.",
        alt="Exact scores with and without examples in the prompt.",
        runs=runs_of(shown),
    )
    for rival, arm in prompted:
        change = arm.gain(rival, "exact", kinds["multi"])
        say(f"For the arm *{plain(rival.label)}*, the examples change the multi-API score by {change}.")
else:
    say(f"These runs have no arm with `prompt_examples`. {more}")

# %% [markdown]
# ## Whole calls, with their arguments
#
# Here the list also gives each API's parameters, and the model writes JSON. A request counts only if every call has
# exactly the right arguments. An output is cut once it is a quarter longer than the set's longest right answer, so one
# that goes on to make unwanted calls may end as broken JSON, and be counted among those that cannot be parsed.

# %%
if whole := where(arms, arguments=True):
    own_sets = {name: [name] for name in whole[0].sets}
    measures = {"exact": "right APIs", "whole": "right APIs and arguments", "unparsable": "cannot be parsed"}
    say(table(frames.score_grid([*whole, *whole[0].references()], measures, own_sets)))
    for rival, arm in contests_of(whole):
        changes = ", ".join(f"{arm.gain(rival, 'whole', [name])} on {plain(name)}" for name in own_sets)
        say(f"Mixed training changes {plain(arm.model)}'s share of wholly right answers by {changes}.")
else:
    say(f"These runs have no arm with `arguments`. {more}")

# %% [markdown]
# ## Along the way

# %%
if tracked := [arm for arm in main if arm.config.checkpoints > 1]:
    labels = {run.id: arm.label for arm in tracked for run in arm.runs}
    scores = score_table(runs_of(tracked)).query("metric == 'tracked f1'")
    scores = scores.assign(arm=scores["run"].map(labels), metric="F1")
    show(
        trajectories(pd.concat(scores[scores["set"] == name] for name in groups), by="arm", columns=3),
        caption=f"F1 at each checkpoint, with a line for each seed. A point rests on at most {tracked_size} requests, "
        "the same ones throughout, so read the shapes and not the levels.",
        alt="F1 against the training step for both arms, on each test set.",
        runs=runs_of(tracked),
    )
else:
    say("These runs were scored only at their last step. Set `checkpoints` in a grid of `study`.")

# %% [markdown]
# ## Read the answers
#
# These requests were written for the book, and a language model labelled them. Each arm's first seed answered them.

# %%
shown = [*where(main, model=mixed.config.model), *where(whole, arm="mixed")[:1]]
worked = pd.concat(arm.runs[0].table("worked").assign(arm=arm.label) for arm in dict.fromkeys(shown))
for request, answers in worked.groupby("request", sort=False):
    answers = answers.assign(**{"right APIs": answers["exact"].map({0: "no", 1: "yes"})})
    say(f"*{plain(request)}* needs {plain(answers['answer'].iloc[0])}.")
    say(table(answers[["arm", "output", "right APIs"]]))

# %%
failures = pd.concat(
    arm.runs[0].table("outputs").query("exact == 0").groupby("set").head(1).assign(arm=arm.label)
    for arm in (baseline, mixed)
)
say("The book stores no text of the test sets. Here is each arm's first failure on each, by the request's id.")
say(table(failures.round(2).rename(columns={"needed": "APIs needed"})[["arm", "item", "APIs needed", "output", "f1"]]))

# %% [markdown]
# ## What this does not show
#
# - Choosing APIs in one turn is a small part of using tools. Nothing is run, so these scores are not ToolBench's pass
#   rate or BFCL's leaderboard score.
# - The paper fine-tunes LLaMA and Qwen2 models on ToolBench. The defaults here fine-tune 135 million parameters, with
#   LoRA, on requests that a model wrote. Those often name their steps in order, which makes them easy to split.
# - A Baseline that has only ever stopped after one name may fail by habit, and not for want of understanding. Whether
#   it names a needed API bears on that. So does its mirror image, a model that has only ever named several.
# - The model writes freely, and is not held to the names in the list. A name that it makes up counts as a wrong API,
#   however apt it is, and we do not count those separately.
# - A distractor may serve a request as well as the listed API does, and is still marked wrong. So is an argument that
#   is put in other words.
# - We split Seal-Tools ourselves, since its out-of-domain file has few single-API requests.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **What is F1 worth?** A request needs three of six candidates. Work out the F1 of calling all six, and of one right
# call. Which of them looks better, and which would you rather run?

# %% tags=["solution"]
from helpers.experiments.tool_calling.calls import Call, marks

needed = [Call("a"), Call("b"), Call("c")]
all_six, one = marks("a, b, c, d, e, f", needed)["f1"], marks("a", needed)["f1"]
say(
    f"Calling all six earns {all_six:.2f}, with three unwanted calls, and one right call earns {one:.2f}. On the real "
    f"multi-API requests, calling everything earns {everything.score('f1', kinds['multi'])}."
)

# %% [markdown] tags=["exercise"]
# **Mark these by hand.** The right call is `book(nights=2)`. Which of `book(nights=2.0)`, `book(nights="2")`,
# `{'name': 'book', 'arguments': {'nights': 2}}` and `Sure, I can book that!` are wholly right?

# %% tags=["solution"]
outputs = [
    "book(nights=2.0)",
    'book(nights="2")',
    "{'name': 'book', 'arguments': {'nights': 2}}",
    "Sure, I can book that!",
]
marked = pd.DataFrame({"output": output, **marks(output, [Call("book", {"nights": 2})])} for output in outputs)
say(table(marked[["output", "exact", "whole", "unparsable"]]))

# %% [markdown] tags=["exercise"]
# **Is each API a separate chance to fail?** If so, a model that gets a share $p$ of a source's single-API requests
# right gets $p^k$ of those that need $k$. Check that for the ComFuncLearner. Why must the sources be kept apart?

# %% [markdown] tags=["solution"]
# They differ both in difficulty and in how many APIs their requests need, so pooling them would confound the two.

# %% tags=["solution"]
checks = []
for (name, count), rows in mixed.outputs.query("needed > 1").groupby(["set", "needed"], sort=True):
    single = name.removesuffix("multi") + "single"
    found = {"set": name, "needed": count, "requests": rows["item"].nunique()}
    rule = f"{mixed.score('exact', [single]).value ** count:.2f}" if single in mixed.sets else ""
    checks.append(found | {"exact": mixed.only(rows["item"]).score("exact", [name]), "the rule predicts": rule})
say(table(pd.DataFrame(checks)))

# %% [markdown] tags=["exercise"]
# **A longer list.** Train and test the ComFuncLearner with twice as many candidates, on its own source alone. This
# takes about a quarter of an hour on one core, and less on several.

# %% [markdown] tags=["solution", "trains"]
# ```python
# changes = {"candidates": 2 * candidates, "checkpoints": 1, "test_sets": (train_set,)}
# wanted = expand(ToolCallingConfig, **mixed.config.model_dump() | changes)
# (arm,) = arms_of(wanted, obtain(wanted))
# say(f"Its exact score on multi-API requests changes by {arm.gain(mixed, 'exact', own[1])}.")
# ```
