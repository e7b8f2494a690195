"""What a run settles when it begins, so that every attempt at it has the same weights, arithmetic and examples."""

import json
from collections.abc import Callable
from pathlib import Path

from helpers.errors import UserError
from helpers.lm import hardware, hub
from helpers.lm.model import LanguageModel, load_model
from helpers.lm.training import write_whole


def settled[Value](scratch: Path, question: str, decide: Callable[[], Value]) -> Value:
    """What `decide` gave before the run made progress. An attempt that made none binds no later one."""
    file = scratch / "settled.json"
    answers = json.loads(file.read_bytes()) if file.exists() else {}
    if question not in answers or not any(each.is_file() and each != file for each in scratch.rglob("*")):
        answers[question] = decide()
        write_whole(file, json.dumps(answers).encode())
    return answers[question]


def commit(scratch: Path, name: str, revision: str | None = None) -> str | None:
    """A branch on the Hub can move at any time."""
    return settled(scratch, f"{name}@{revision}", lambda: hub.resolved_revision(name, revision))


def load(scratch: Path, name: str, revision: str | None = None, tokenizer: str | None = None) -> LanguageModel:
    """A change of number format, as on another node of a cluster, would put a step into every set's scores at once."""
    best = str(hardware.best_dtype(hardware.best_device())).removeprefix("torch.")
    if (dtype := settled(scratch, "dtype", lambda: best)) != best:
        print(f"This run resumes in {dtype}, as it began. To start afresh in {best}, delete {scratch}.")
    return load_model(name, revision=commit(scratch, name, revision), dtype=dtype, tokenizer=tokenizer)


def require_same_examples(scratch: Path, fingerprint: str) -> None:
    """A reader's file is in the run's id, but a public data set is there by name alone."""
    if settled(scratch, "examples", lambda: fingerprint) != fingerprint:
        raise UserError(
            "A data set has changed since this run began, so the run cannot resume. "
            f"Restore the data, or delete {scratch} to start afresh."
        )
