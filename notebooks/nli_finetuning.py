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
# # Fine-tuning on a few NLI examples
#
# A language model is taught one task from a handful of examples. What happens, step by step, to its score on other
# test sets of the same task?

# %% [markdown]
# ## The model answers in words, and we keep how sure it was
#
# Natural language inference (NLI) asks whether a *hypothesis* follows from a *premise*. Following
# [Boglioni et al. (2026)](https://aclanthology.org/2026.findings-acl.1284/), we add no classifier. Each pair is written
# into a pattern ([Schick and Schütze, 2021](https://aclanthology.org/2021.eacl-main.20/)), such as
#
# ```text
# A woman is playing a violin on a bridge.
# Question: Someone is making music. Yes or No?
# ```
#
# and the model's next word is its answer. Training raises the probability of the right word, and changes only small
# LoRA matrices ([Hu et al., 2022](https://arxiv.org/abs/2106.09685)). For each test example $x$ and checkpoint $t$, the
# run stores the **margin**
#
# $$m_t(x) = \log p_t(\text{Yes} \mid x) - \log p_t(\text{No} \mid x).$$
#
# The model answers yes when $m_t(x) > 0$, which gives its accuracy. Margins also give the **AUC**: how often a yes
# example gets a larger margin than a no example. Adding a constant to every margin can change accuracy a great deal,
# and cannot change AUC at all.
#
# The test split of the training set is *in-domain*. The other sets are *out of distribution* (OOD):
#
# | Set | Sentences | What makes it different |
# | --- | --- | --- |
# | SNLI | picture captions | short and concrete |
# | MNLI | speech, fiction, letters, reports | many genres |
# | WNLI | Winograd schemas | turns on what a pronoun refers to |
# | SciTail | science questions and web text | technical words |
# | RTE | news and Wikipedia | long premises |
# | HANS | templates | word overlap points to the wrong answer half of the time |
# | ANLI | several sources | written to fool models |
# | PAWS | Wikipedia | paraphrase, between sentences with nearly the same words |
#
# ## Parameters
#
# `study` is a list of grids. A parameter that you set replaces that setting in each of them, and a list of values
# makes one run for each.

# %% tags=["parameters"]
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

# %% tags=["plan"]
from helpers.experiments.nli.config import NliConfig, unambiguous
from helpers.runs import expand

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
configs = unambiguous(configs)

# %% [markdown]
# ## The experiment
#
# `obtain` returns the runs that are stored, and trains the others first.

# %%
import pandas as pd

from helpers.experiments.nli.labels import describe
from helpers.runs import obtain
from helpers.stats import Margins

runs = obtain(configs)
about = describe([run.config for run in runs], [run.id for run in runs])
measured = [Margins(run.table("margins"), run.config["train_set"], run=run.id) for run in runs]
scores = pd.concat([each.scores() for each in measured]).merge(about, on="run")

# %% [markdown]
# One update is plain cross-entropy on the answer word. The rest of this function lets a batch go through the model in
# several packs, when it is too large for one.

# %%
from helpers.charts import plain, say, show, show_source
from helpers.charts.arms import dots, table
from helpers.charts.nli import by_setting
from helpers.runs.cost import duration
from helpers.stats.changes import change
from helpers.stats.intervals import Z95

show_source("helpers.lm.training", "Trainer._gradients")

# %%
changes = pd.concat([change(each, metric) for each in measured for metric in ("accuracy", "auc")]).merge(
    about, on="run"
)
changes["in_domain"] = changes["set"] == changes["train_set"]
accuracy, auc = (changes[changes["metric"] == metric] for metric in ("accuracy", "auc"))
learnt = accuracy[accuracy["in_domain"]]
ood = auc[~auc["in_domain"]]


def span(values, form=".0%"):
    low, high = format(values.min(), form), format(values.max(), form)
    return low if low == high else f"{low}–{high}"


def listed(names):
    names = [plain(name) for name in names]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "none"


rose = (ood["change"] > Z95 * ood["change_se"]).groupby(ood["set"], sort=False)
clearly = (learnt["last"] - Z95 * learnt["last_se"] > learnt["chance"]).sum()
swing = (
    scores[scores["step"] > scores["step"].min()].groupby(["run", "set"])["says_yes"].agg(lambda s: s.max() - s.min())
)
say(
    f"In-domain accuracy goes from {span(learnt['first'])} at the first checkpoint to {span(learnt['last'])} at the "
    f"last, and ends clearly above always giving the commoner answer ({span(learnt['chance'])}) in {clearly} of "
    f"{len(runs)} runs. "
    + (
        f"OOD sets whose AUC rises by more than its 95% interval in every run: "
        f"{listed(rose.all().loc[lambda s: s].index)}; in no run: {listed(rose.any().loc[lambda s: ~s].index)}. "
        if len(ood)
        else "No OOD set was scored. "
    )
    + (
        f"Along the way, a typical set's share of yes answers moves over a range of {100 * swing.median():.0f} "
        "percentage points, which moves accuracy whether or not anything is learnt."
        if len(swing)
        else ""
    ),
    summary=True,
)

# %% [markdown]
# ## Each test set has its own trajectory

# %%
show(
    by_setting(scores[scores["metric"] == "accuracy"]),
    caption="Accuracy at each checkpoint. The dashed line is the score for always giving the commoner answer, and the "
    "band is the sampling error of a score at that level. Look at which sets leave the band, and at how far "
    "neighbouring checkpoints differ.",
    alt="One panel for each test set, with a line of accuracy against training step for each run.",
    runs=runs,
)

# %% [markdown]
# The table has each run's last accuracy, with its in-domain set starred. Each ± is a 95% interval over test examples.
# It leaves out the luck of the shots, which shows in the differences between seeds.

# %%
cells = accuracy.assign(
    cell=accuracy["last"].map("{:.2f}".format)
    + accuracy["in_domain"].map({True: "*", False: ""})
    + (Z95 * accuracy["last_se"]).map(" ±{:.2f}".format)
)
grid = cells.pivot_table("cell", "label", "set", aggfunc="first", sort=False)
grid.loc["the commoner answer"] = accuracy.groupby("set")["chance"].agg(span, form=".2f")
say(table(grid.fillna("").reset_index(names="run")))

# %% [markdown]
# ## Accuracy mixes skill with a readiness to say yes

# %%
show(
    by_setting(scores[scores["metric"] == "auc"].drop(columns="n")),
    caption="The same checkpoints by AUC, for which guessing scores 0.5. A jump in accuracy that has no counterpart "
    "here came from the threshold, and not from a better ranking of the examples.",
    alt="One panel for each test set, with a line of AUC against training step for each run.",
    runs=runs,
)

# %%
half = Z95 * auc["change_se"]
gains = auc.assign(panel=auc["set"], arm=auc["setting"], value=auc["change"])
gains = gains.assign(low=auc["change"] - half, high=auc["change"] + half)
show(
    dots(gains[["panel", "label", "arm", "value", "low", "high"]], "change in AUC", rule=0),
    caption="From the first checkpoint to the last, with 95% intervals that pair the two by example. Right of the "
    "line, training improved the order in which the model ranks that set.",
    alt="The change in AUC over training, with its interval, for each run on each test set.",
    runs=runs,
)

# %%
says_yes = scores[scores["metric"] == "accuracy"].assign(score=lambda s: s["says_yes"], metric="share of yes")
show(
    by_setting(says_yes.drop(columns=["n", "chance"])),
    caption="The share of examples answered yes. Where the lines of one run rise and fall together across panels, "
    "one threshold is moving under every set at once. The next chapter measures the correlations that this creates.",
    alt="One panel for each test set, with a line of the share of yes answers against training step for each run.",
    runs=runs,
)

# %% [markdown]
# ## Four pairs to try in your head
#
# These pairs were written and labelled by a language model for this book, and come from no data set. The last two
# are in the style of HANS and PAWS: every word of the hypothesis is in the premise, yet the answer is no.

# %%
worked = {label: run.table("worked") for run, label in zip(runs, about["label"], strict=True) if "worked" in run.tables}
if worked:
    pairs = next(iter(worked.values()))
    pairs = pairs.assign(pair=pairs.index + 1, answer=pairs["label"].map({True: "yes", False: "no"}))
    say(table(pairs[["pair", "premise", "hypothesis", "answer"]]))
    say("These are each run's margins after training. One above zero is a yes.")
    found = pd.DataFrame({label: rows["margin"].map("{:+.1f}".format) for label, rows in worked.items()})
    say(table(found.set_axis("pair " + pairs["pair"].astype(str)).T.reset_index(names="run")))
else:
    say("These runs scored existing checkpoints, so they did not answer the worked examples.")

# %% [markdown]
# ## What this does not show

# %%
seed_counts = about.groupby("setting").size()
spent = sum(run.manifest["cpu_seconds"] for run in runs)
say(
    f"""
    - **Scale.** The models here are {listed(dict.fromkeys(about["model"]))}. The paper's main results are for OPT and
      OLMo 2, at 2.7 to 32 billion parameters, on whole test sets; `--profile paper` holds those settings.
    - **Seeds.** Each setting has {span(seed_counts, "d")} {"seed" if seed_counts.max() == 1 else "seeds"}.
      {"With one, a difference between two runs may be the luck of the seed." if seed_counts.min() == 1 else ""}
    - **The optimiser,** where this book does the training. The code that the paper grew from trains for 40 passes in
      batches of 32, at a learning rate of 10⁻⁵. The book's default rate was chosen on a pilot seed, by in-domain
      validation AUC alone. The linear decay, and clipping gradients to norm 1, are our choices.
    - **Cost.** These runs took {duration(spent)} of processor time in all. `genbook run nli_finetuning --dry-run`,
      with your parameters, estimates what new ones would take.
    """
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Pick a checkpoint.** You may look only at the in-domain score. Choose each run's best checkpoint by it. How much
# OOD accuracy do you lose, compared with an oracle that picks a checkpoint for each set?

# %% tags=["solution"]
wide = scores[scores["metric"] == "accuracy"].pivot(index=["label", "step"], columns="set", values="score")
lost = {}
for label, train_set in zip(about["label"], about["train_set"], strict=True):
    trajectory = wide.loc[label].dropna(axis=1)
    lost[label] = trajectory.max() - trajectory.loc[trajectory[train_set].idxmax()]
pd.DataFrame(lost).round(3)

# %% [markdown] tags=["solution"]
# The oracle is flattered: it takes the largest of many noisy scores, so it gains even on a set that is never learnt.

# %% [markdown] tags=["exercise"]
# **Move the threshold.** At the first run's last checkpoint, answer yes for the examples whose margin is above their
# set's median. Which sets gain? Does this need any labels?

# %% tags=["solution"]
last = runs[0].table("margins").loc[lambda m: m["step"] == m["step"].max()]
median = last.groupby("set", observed=True)["margin"].transform("median")
right = pd.DataFrame({"threshold 0": last["margin"] > 0, "median": last["margin"] > median}).eq(last["label"], axis=0)
right.groupby(last["set"], observed=True).mean().round(3)

# %% [markdown] tags=["solution"]
# It needs no labels, but assumes that about half of the answers are yes.

# %% [markdown] tags=["exercise"]
# **Count the changes of mind.** Between neighbouring checkpoints of the first run, what share of answers flips? Compare
# that with the change in accuracy.

# %% tags=["solution"]
margins = runs[0].table("margins")
answered = margins.assign(right=(margins["margin"] > 0) == margins["label"])
moves = answered.pivot(index=["set", "example"], columns="step", values="right").astype(float).diff(axis=1)
flips, net = moves.abs().groupby("set", observed=True).mean(), moves.groupby("set", observed=True).mean().abs()
pd.DataFrame({"answers that flip": flips.mean(axis=1), "change in accuracy": net.mean(axis=1)}).round(3)

# %% [markdown] tags=["exercise"]
# **Does the wording matter?** Train a short run with `True` and `False` in place of `Yes` and `No`, and look at its
# in-domain accuracy. It takes a few minutes on a laptop, and needs the `train` extra.

# %% [markdown] tags=["solution", "trains"]
# ```python
# (reworded,) = obtain(
#     expand(
#         NliConfig,
#         pattern="{premise}\nQuestion: {hypothesis} True or False?",
#         answers=[" True", " False"],
#         test_sets=["snli"],
#         test_size=min(test_size or 64, 64),
#         steps=min(configs[0].steps, 80),
#         checkpoints=3,
#     )
# )
# reworded.table("scores")
# ```
