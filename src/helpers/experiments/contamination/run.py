"""Score every test example with Min-K%++."""

from pathlib import Path

from helpers.experiments.base import Outcome
from helpers.experiments.contamination.config import DetectorConfig
from helpers.experiments.nli.data import test_examples
from helpers.experiments.nli.prompts import ask, min_k_plus_plus
from helpers.experiments.pretrained import record
from helpers.lm import hub, load_model


def prepare(config: DetectorConfig) -> None:
    hub.download(config.model)


def run(config: DetectorConfig, scratch: Path) -> Outcome:
    examples, lm = test_examples(config), load_model(config.model)
    asked, provenance = ask(lm, config, examples), record.provenance(lm, map(str, examples["row"]), scratch)
    table = examples[["set", "example"]].assign(
        detector=min_k_plus_plus(lm, asked), tokens=[len(question.context) for question in asked]
    )
    scores = table.groupby("set", sort=False)["detector"].agg(score="mean", n="size").reset_index()
    tables = {"examples": table, "scores": scores.assign(step=0, metric="min_k_plus_plus")}
    return Outcome(tables, provenance)
