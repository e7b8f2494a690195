"""Fine-tune on the shots, or load existing checkpoints, and score every test example at each checkpoint."""

import gc
import json
import math
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from helpers.experiments.base import Outcome
from helpers.experiments.nli import checkpoints as saved
from helpers.experiments.nli import data
from helpers.experiments.nli.config import NliConfig
from helpers.experiments.nli.prompts import ask, margins, min_k_plus_plus
from helpers.experiments.pretrained import record, resuming
from helpers.lm import hub
from helpers.lm.lora import saved_adapter
from helpers.lm.model import LanguageModel
from helpers.lm.recipe import Recipe
from helpers.lm.training import Example, Trainer, train, write_whole

KEYS = ["set", "example", "label"]
WORKED_EXAMPLES = pd.DataFrame(
    [
        ("A woman is playing a violin on a bridge.", "Someone is making music.", True),
        ("A woman is playing a violin on a bridge.", "The woman is asleep in bed.", False),
        ("The pilot who thanked the baker left.", "The baker left.", False),
        ("The train from Leeds to York was late.", "The train from York to Leeds was late.", False),
    ],
    columns=["premise", "hypothesis", "label"],
)
"""Written for the book, and labelled by a language model: the page may show these, as it may not show a data set's."""


def prepare(config: NliConfig) -> None:
    hub.download(config.model)
    for source in saved.in_order(config.checkpoints_from).values():
        if not Path(source).is_absolute():
            hub.download(config.model, source)


def run(config: NliConfig, scratch: Path) -> Outcome:
    examples = data.test_examples(config)
    outcome = (score_existing if config.checkpoints_from else fine_tune)(config, examples, scratch)
    table = outcome.tables["margins"].astype({"step": "int32", "set": "category"})[["step", *KEYS, "margin"]]
    outcome.tables |= {"margins": table, "scores": accuracies(table)}
    return outcome


def fine_tune(config: NliConfig, examples: pd.DataFrame, scratch: Path) -> Outcome:
    lm, shots = resuming.load(scratch, config.model), data.shots(config)
    provenance = record.provenance(lm, map(str, [*shots["row"], *examples["row"]]), scratch)
    tables = {"shots": shots[["pair", "label"]]}
    if config.leak_set:
        tables["leak"] = contaminate(lm, config, examples, scratch / "leak")
    asked, trainer = ask(lm, config, examples), Trainer(lm, config)

    def evaluate(step: int) -> pd.DataFrame:
        if config.keep_adapters:
            trainer.adapter.save(scratch / saved.KEPT / f"step-{step}")
        return examples[KEYS].assign(margin=margins(lm, asked))

    lessons = [
        Example.of(question.context, question.answers[0 if yes else 1])
        for question, yes in zip(ask(lm, config, shots), shots["label"], strict=True)
    ]
    tables["margins"] = train(trainer, lessons, scratch, evaluate)
    tables["losses"] = record.losses(trainer)
    tables["worked"] = WORKED_EXAMPLES.assign(margin=margins(lm, ask(lm, config, WORKED_EXAMPLES)))
    return Outcome(tables, provenance, {saved.KEPT: scratch / saved.KEPT} if config.keep_adapters else {})


def contaminate(lm: LanguageModel, config: NliConfig, examples: pd.DataFrame, scratch: Path) -> pd.DataFrame:
    """Train `lm` on the whole text and answers of some test rows. Returns the detector's scores, before and after."""
    leaked = data.leaked(config, examples)
    suspects = examples[examples["set"] == leaked["set"].iloc[0]]
    asked = ask(lm, config, suspects)
    before = min_k_plus_plus(lm, asked)
    lessons = []
    for question, yes in zip(ask(lm, config, leaked), leaked["label"], strict=True):
        whole = Example.of(question.context, question.answers[0 if yes else 1]).tokens
        lessons.append(Example.of(whole[:1], whole[1:]))
    steps = math.ceil(config.leak_epochs * len(lessons) / min(config.batch_size, len(lessons)))
    recipe = Recipe(seed=config.seed, steps=steps, batch_size=config.batch_size, learning_rate=1e-3, lora_targets="all")
    trainer = Trainer(lm, recipe)
    train(trainer, lessons, scratch)
    trainer.adapter.merge()
    return suspects[KEYS].assign(
        leaked=suspects.index.isin(leaked.index), before=before, after=min_k_plus_plus(lm, asked)
    )


def score_existing(config: NliConfig, examples: pd.DataFrame, scratch: Path) -> Outcome:
    sources, about = saved.in_order(config.checkpoints_from), {}
    if parent := saved.parent_folder(config.checkpoints_from):
        # A new test set may hold a row that the adapters were trained on.
        examples = examples[~examples["pair"].isin(pd.read_parquet(parent / "shots.parquet")["pair"])]
        about["parent"] = parent.name
    base = cache(partial(resuming.load, scratch, config.model))

    def score(source: str) -> tuple[np.ndarray, dict[str, Any]]:
        with ExitStack() as stack:
            if saved.is_adapter(source):
                stack.enter_context(saved_adapter(lm := base(), Path(source)))
            elif Path(source).is_absolute():
                lm = resuming.load(scratch, source, tokenizer=config.model)
            else:
                lm = resuming.load(scratch, config.model, source)
            circumstances = record.provenance(lm, map(str, examples["row"]), scratch)
            return margins(lm, ask(lm, config, examples)), circumstances

    files, provenance = {step: scratch / f"step-{step}.parquet" for step in sources}, scratch / "provenance.json"
    for step, source in tqdm(sources.items(), desc="Scoring", unit="checkpoint"):
        if not files[step].exists():
            found, circumstances = score(source)
            gc.collect()  # a model's hooks keep it alive, and two may not fit
            write_whole(provenance, json.dumps(circumstances).encode())
            write_whole(files[step], examples[KEYS].assign(step=step, margin=found).to_parquet())
    if revisions := [source for source in sources.values() if not Path(source).is_absolute()]:
        about["model_revision"] = " ".join(str(resuming.commit(scratch, config.model, each)) for each in revisions)
    table = pd.concat(map(pd.read_parquet, files.values()), ignore_index=True)
    return Outcome({"margins": table}, json.loads(provenance.read_bytes()) | about)


def accuracies(table: pd.DataFrame) -> pd.DataFrame:
    """The score table. `chance` is what always giving the commoner answer scores."""
    groups = table.assign(right=(table["margin"] > 0) == table["label"]).groupby(
        ["step", "set"], sort=False, observed=True
    )
    scores = groups.agg(score=("right", "mean"), n=("right", "size"), yes=("label", "mean")).reset_index()
    scores = scores.assign(set=scores["set"].astype(str), metric="accuracy", chance=(scores["yes"] - 0.5).abs() + 0.5)
    return scores[["step", "set", "metric", "score", "n", "chance"]]
