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
# # Can a translator handle a sentence in two languages?
#
# A model that translates German into English, and English into German, has every skill needed to put a sentence that
# mixes both into one of them. [Zhang et al. (2025)](https://arxiv.org/abs/2503.15579) treat this as a combination of
# two known tasks, and report that mixed training helps. We test that on [WMT14](https://aclanthology.org/W14-3302/),
# beside a baseline that a half-translated input makes hard to beat: copying it.

# %% [markdown]
# ## Four tasks from one set of sentences
#
# A prompt has a few solved examples of one task, five by default, and then a sentence to translate:
#
# ```text
# Mixed: The Kinder need sauberes Wasser today.
# English:
# ```
#
# | Task | Baseline | ComFuncLearner |
# | --- | --- | --- |
# | German → English | trained | trained |
# | English → German | trained | trained |
# | mixed → English | new | trained |
# | mixed → German | new | new |
#
# Both arms learn to write the very same target sentences. The ComFuncLearner reads a mixed source in place of the
# German one in some of its lessons.
#
# To make a **mixed** sentence, we take one side of a pair, German or English at random, and swap up to half of its
# words for their counterparts in the other side. Two words are counterparts if they tend to occur in the same pairs of
# the corpus. With $p_a$ and $p_b$ the shares of pairs that hold each, and $p_{ab}$ the share that hold both, we link
# the words with the highest correlation first:
#
# $$
# \phi = \frac{p_{ab} - p_a\,p_b}{\sqrt{p_a (1 - p_a)\, p_b (1 - p_b)}}.
# $$

# %% tags=["parameters"]
study: list[dict] = [{"arm": ["untrained", "baseline", "mixed"]}]  # a list of grids; mixed is the ComFuncLearner
models: list[str] = ["HuggingFaceTB/SmolLM2-360M"]  # Hub ids or folders, of 360 million parameters or more
seeds: list[int] = [0, 1, 2]  # a seed sets the prompt's examples, the training pairs, their order and the adapters
corpus: str = "wmt14"  # or a table with a column for each language, a quarter of which is then held out for testing
languages: list[str] = ["de", "en"]  # the two columns; the ComFuncLearner trains on mixed sentences into the second
corpus_size: int = 20000  # how many of WMT14's first training pairs to draw from; 0: all
most_words: int = 20  # longer sentences are left out, of training and of testing
switched_share: float = 0.5  # at most this share of a mixed sentence's words are swapped
mixed_share: float = 0.5  # of the ComFuncLearner's lessons into the second language, those with a mixed source
shots: int = 5  # solved examples in each prompt
cc100_lines: int = 0  # lines of CC100 in each language that both trained arms also learn, as plain text
steps: int = 48  # updates of the LoRA adapters, which are on every linear layer
batch_size: int = 2  # lessons in each step; a lesson is a whole prompt, and every translation in it is learnt
learning_rate: float = 0.0005  # the peak, after a warm-up and before a linear decay
test_size: int = 200  # test sentences, each of which is used in all four tasks; 0: all
bert_model: str = "google-bert/bert-base-multilingual-cased"  # the encoder for BERTScore
bert_layer: int = 9  # its layer; BERTScore's authors chose 9 for this encoder

# %% tags=["plan"]
from helpers.experiments.translation.config import TranslationConfig
from helpers.runs import expand

settings = {"corpus": corpus, "languages": languages, "corpus_size": corpus_size, "most_words": most_words}
settings |= {"switched_share": switched_share, "mixed_share": mixed_share, "shots": shots, "cc100_lines": cc100_lines}
settings |= {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate, "test_size": test_size}
configs = expand(
    TranslationConfig, study, model=models, seed=seeds, bert_model=bert_model, bert_layer=bert_layer, **settings
)

# %%
import pandas as pd

from helpers.charts import plain, record_claim, say, show, show_source
from helpers.charts.arms import dots, table
from helpers.experiments.pretrained import frames
from helpers.experiments.pretrained.arms import arms_of, main_contests, runs_of, where
from helpers.runs import obtain
from helpers.stats.verdicts import verdict

runs = obtain(configs)
arms = arms_of(configs, runs)
contests = main_contests(arms)  # (Baseline, ComFuncLearner) for each model
baseline, mixed = contests[0]
(copying,) = baseline.references()
*bases, seen, unseen = baseline.sets
groups = {name: [name] for name in baseline.sets}

# %%
say(f"{frames.cost(runs)} Brackets and bands are 95% intervals over test sentences and seeds. The budgets were:")
say(table(frames.budgets(arms)))
show_source("helpers.experiments.translation.switching", "switch")
worked = pd.concat(arm.runs[0].table("worked").assign(arm=arm.label) for arm in where(arms, model=mixed.config.model))
if len(worked):
    sources = worked.drop_duplicates(["item", "direction"]).pivot(index="item", columns="direction", values="source")
    say("This is what it makes of sentences that were written for the book:")
    say(table(sources[[*bases, seen]].set_axis([*baseline.config.languages, "mixed"], axis=1)))
if len(switched := baseline.outputs["switched"].dropna()):
    say(
        f"Not every word finds a counterpart. In the test sentences, {switched.mean():.0%} of the words were swapped "
        f"on average, from {switched.min():.0%} to {switched.max():.0%}."
    )

# %% [markdown]
# ## Every score beside that of copying
#
# BLEU counts shared words and phrases, and [chrF](https://aclanthology.org/W15-3049/) shared runs of characters; both
# come from [sacreBLEU](https://aclanthology.org/W18-6319/). [BERTScore](https://arxiv.org/abs/1904.09675) matches words
# by their meaning to a multilingual encoder. All three run from 0 to 100.

# %%
measures = {"chrf": "chrF", "bleu": "BLEU", "bertscore": "BERTScore"}
captions = {
    "chrf": "chrF for each task. A model has translated only as far as it lies to the right of the grey dot.",
    "bleu": "BLEU. A high score on a mixed task need not mean translation: compare the grey dots across the panels.",
    "bertscore": "BERTScore. To a multilingual encoder a word resembles its translation, so copying loses little.",
}
for metric, title in measures.items():
    rows = frames.score_rows([*arms, copying], metric, groups)
    show(
        dots(rows, title, columns=2, zero=False),
        caption=captions[metric],
        alt=f"{title}, with intervals, for each arm and for copying the source, on four tasks.",
        runs=runs,
    )

# %%
say(table(frames.score_grid([*arms, copying], measures, groups)))
repeats = "; ".join(f"{plain(arm.label)} {arm.score('copied', [seen, unseen])}" for arm in arms)
say(f"A model could tie with copying by repeating its input. On mixed sentences, the shares that do are: {repeats}.")
signatures = baseline.runs[0].manifest["provenance"]["signatures"]
say(
    f"The signatures are `{signatures['bleu']}` for BLEU and `{signatures['chrf']}` for chrF. BERTScore is F1 at layer "
    f"{bert_layer} of {plain(baseline.runs[0].config['bert_model'])}, with no idf weights or rescaling."
)

# %% [markdown]
# ## What the lessons buy
#
# A pretrained model can translate a little already. So before comparing the trained arms, we ask how far training has
# moved it at all.

# %%
moved = [(before, arm) for arm, _ in contests for before in where(arms, arm="untrained", model=arm.config.model)[:1]]
if moved:
    show(
        dots(frames.gain_rows(moved, "chrf", groups), "gain in chrF", rule=0, columns=2),
        caption="The Baseline's lead over the untrained model, paired by sentence and seed. Where it is near zero, the "
        "Baseline's score is the work of pretraining and of the examples in the prompt.",
        alt="Paired differences in chrF between the Baseline and the untrained model, with intervals, on four tasks.",
        runs=runs_of(*moved),
    )
show(
    dots(frames.gain_rows(contests, "chrf", groups), "gain in chrF", rule=0, columns=2),
    caption=f"The ComFuncLearner's lead over the Baseline, paired by sentence and seed. It trained on {plain(seen)}; "
    f"{plain(unseen)} is new to both arms.",
    alt="Paired differences in chrF between the two trained arms, with intervals, on four tasks.",
    runs=runs_of(*contests),
)

# %% [markdown]
# The rules were fixed before the study was run, and use chrF, which is steadier than BLEU when scores are low. **B2**
# holds if the Baseline beats copying on the two base tasks together, and does worse than copying on the two mixed ones.
# If it cannot translate, the mixed tasks say nothing. **B4** holds if the ComFuncLearner beats the Baseline both on the
# task that neither trained on and on the base tasks. Each verdict needs the whole interval on one side of zero, at
# least two seeds, and every model to agree. A mean can hide a difference between the two mixed tasks, so each is also
# given alone; that has no part in the verdict.

# %%
leads = [(arm, arm.gain(copying, "chrf", bases), arm.gain(copying, "chrf", [seen, unseen])) for arm, _ in contests]
b2 = verdict(new.below(0) if known.above(0) else None for _, known, new in leads)
b4 = verdict(arm.gain(rival, "chrf", sets).above(0) for rival, arm in contests for sets in ([unseen], bases))
falls = " ".join(
    f"Trained on the base tasks, {plain(arm.model)} has a lead over copying of {known} chrF points on those tasks. On "
    f"mixed sentences its lead is {new}: {arm.gain(copying, 'chrf', [seen])} for {plain(seen)}, and "
    f"{arm.gain(copying, 'chrf', [unseen])} for {plain(unseen)}."
    for arm, known, new in leads
)
gains = " ".join(
    f"Mixed lessons change {plain(arm.model)}'s chrF by {arm.gain(rival, 'chrf', [seen])} on the task that they show, "
    f"{arm.gain(rival, 'chrf', [unseen])} on the unseen one and {arm.gain(rival, 'chrf', bases)} on the base tasks."
    for rival, arm in contests
)
scale = plain(frames.scale(contests, baseline.sets))
record_claim("B2", b2, falls, scale)
record_claim("B4", b4, gains, scale)
say(
    f"{falls} {gains} The claim that pretrained models fail on a new kind of problem is *{b2}* (B2), and the claim "
    f"that mixed training helps on both is *{b4}* (B4).",
    summary=True,
)

# %% [markdown]
# ## Read the answers

# %%
if len(worked):
    say("Each arm's first seed translated the sentences from above.")
    answers = worked.pivot_table("output", ["direction", "source"], "arm", aggfunc="first", sort=False)
    say(table(answers.reset_index().rename(columns={"direction": "set"})))
outputs = mixed.runs[0].table("outputs").query("output != ''")
ranked = outputs.sort_values("bertscore").groupby("set")
ends = pd.concat([ranked.head(1), ranked.tail(1)]).drop_duplicates(["set", "item"]).sort_values("set", kind="stable")
say(
    "The book stores no text of the test set, and so no output that repeats its source or its reference. Of the rest, "
    "these are the ComFuncLearner's worst and best on each task, by BERTScore."
)
say(table(ends.round(1).rename(columns={"bertscore": "BERTScore"})[["set", "output", "BERTScore"]]))

# %% [markdown]
# ## What this does not show
#
# - People do not switch languages word by word at random, and some of our links are wrong. To use sentences that
#   people mixed, give a file with a column `mixed`.
# - A mixed sentence is made from the references, so it leaks their words. Scores on the mixed tasks cannot be compared
#   with those on the base tasks, only with copying and with each other.
# - The defaults use short sentences and a model of 360 million parameters that has read little German. It trains on
#   parliamentary speech and is tested on news, so fine-tuning may lower its scores.
# - With examples in the prompt, a mixed task is new to the Baseline's training, but is shown to it at test time.
# - The default training budget is small, and was not tuned. The verdict on B4 is about that budget.
# - Pretraining may have shown the model mixed text, and the test sentences too.
# - That the mixed sentence is to be put into one language is our reading of the paper's code. The unseen direction and
#   the rules are ours.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Which measure is fooled most?** For each measure, how much does copying gain when its input is mixed, and not wholly
# in the wrong language?

# %% tags=["solution"]
for metric, title in measures.items():
    say(f"{title}: from {copying.score(metric, bases)} to {copying.score(metric, [seen, unseen])}.")

# %% [markdown] tags=["exercise"]
# **Does the verdict depend on the measure?** Repeat the comparison of the two arms on the unseen task with each.

# %% tags=["solution"]
for metric, title in measures.items():
    gain = mixed.gain(baseline, metric, [unseen])
    say(f"{title}: {gain}, which is { {True: 'a gain', False: 'a loss', None: 'undecided'}[gain.above(0)] }.")

# %% [markdown] tags=["exercise"]
# **Does more switching make it harder?** Split the mixed sentences by whether more of their words were swapped than is
# usual. How does the Baseline's lead over copying change, by BERTScore?

# %% tags=["solution"]
shares = baseline.outputs.groupby("item")["switched"].first().dropna()
for more, half in shares.groupby(shares > shares.median()):
    lead = baseline.only(half.index).gain(copying.only(half.index), "bertscore", [seen, unseen])
    say(f"With {'more' if more else 'fewer'} words swapped ({half.mean():.0%} on average), the lead is {lead}.")

# %% [markdown] tags=["solution"]
# BERTScore is a mean over sentences, so it can be taken on any part of a set. BLEU and chrF would need counting again.

# %% [markdown] tags=["exercise"]
# **Swap fewer words.** With at most a quarter of the words swapped, does the untrained model notice that there is
# anything to translate? This takes about seven minutes on one core.

# %% [markdown] tags=["solution", "trains"]
# ```python
# wanted = expand(TranslationConfig, **baseline.config.model_dump() | {"arm": "untrained", "switched_share": 0.25})
# (arm,) = arms_of(wanted, obtain(wanted))
# say(f"It copies {arm.score('copied', [seen, unseen])} of the mixed inputs.")
# ```
