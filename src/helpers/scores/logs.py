"""Scores from the JSON that lm-evaluation-harness and the `transformers` Trainer write."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.errors import UserError
from helpers.scores import names
from helpers.scores.reading import LABEL
from helpers.scores.tables import reading

_TRAINER_TIMINGS = ("runtime", "samples_per_second", "steps_per_second", "preparation_time", "compilation_time")


def read_log(path: Path) -> list[dict[str, Any]] | None:
    """One record for each score, or None if the file is JSON of some other kind."""
    with reading(path):
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        if '"results"' not in text and '"log_history"' not in text:
            return None
        log = json.loads(text)
    try:
        if isinstance(log, dict) and "log_history" in log:
            return _trainer(log["log_history"], path)
        if isinstance(log, dict) and isinstance(log.get("results"), dict):
            return _harness(log, path)
    except (AttributeError, TypeError, ValueError) as error:
        raise UserError(f"{path} is not laid out as the Trainer or lm-evaluation-harness writes it: {error}") from None
    return None


def log_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """The records of all logs as one frame, in which a later evaluation follows an earlier one."""
    frame = pd.DataFrame(records).sort_values("date", kind="stable", na_position="first").drop(columns="date")
    frame = frame[frame["score"].notna()]
    frame["n"] = frame["n"].fillna(frame.groupby(["set", "metric"])["n"].transform("median"))
    return frame


def _number(value: Any) -> float:
    try:
        return float(value) if math.isfinite(float(value)) else math.nan
    except TypeError, ValueError:
        return math.nan


def trainer_folder(path: Path) -> Path:
    """The run that a `trainer_state.json` belongs to. Each of its checkpoints holds the history so far."""
    return path.parent.parent if names.STEP_IN_NAME.fullmatch(path.parent.name) else path.parent


def _trainer(history: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    """With several evaluation sets, the keys are "eval_SET_METRIC", and each set has its own "eval_SET_runtime"."""
    keys = dict.fromkeys(key for entry in history for key in entry if key.startswith("eval_"))
    sets = {key[5:].rpartition("_")[0] for key in keys if key.endswith(("_runtime", "_loss"))} - {""}
    parts = {}
    for key in keys:
        if not key.endswith(_TRAINER_TIMINGS):
            known = max((name for name in sets if key.startswith(f"eval_{name}_")), key=len, default=None)
            test_set, metric = (known, key[len(known) + 6 :]) if known else names.split(key)
            parts[key] = {"set": test_set or "eval", "metric": metric or names.SCORE}
    if not parts:
        raise UserError(f'{path} has no evaluation scores: no key in its "log_history" starts with "eval_".')
    source = trainer_folder(path) if path.stem.lower() == "trainer_state" else path.with_suffix("")
    shared = {"source": str(source.absolute()), "date": 0.0, "n": math.nan}
    return [
        {**shared, **parts[key], "step": _number(entry.get("step")), "score": _number(value)}
        for entry in history
        for key, value in entry.items()
        if key in parts
    ]


def _harness(log: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    config = log.get("config") or {}
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(part.strip().partition("=")[::2] for part in arguments.split(","))
    model = next((str(arguments[k]) for k in ("peft", "delta", "pretrained", "model") if arguments.get(k)), "")
    revision = str(arguments.get("revision") or config.get("model_revision") or "main")
    model = model or str(log.get("model_name") or "")
    model, step = names.split_step(model)
    for place in (revision, "/".join(path.parts[-3:])):
        step = names.split_step(place)[1] if math.isnan(step) else step
    if math.isnan(step):
        model = (model or path.stem) + (f"@{revision}" if revision != "main" else "")
    shared = {"step": step, "date": _number(log.get("date")), LABEL + "model": model}
    shared["source"] = names.split_step(str(path.absolute().parent))[0]

    records = []
    for task, results in sorted(log["results"].items()):
        shots = (log.get("n-shot") or {}).get(task, config.get("num_fewshot")) or 0
        size = _number(((log.get("n-samples") or {}).get(task) or {}).get("effective"))
        for name, value in results.items():
            metric, comma, answer_filter = name.partition(",")
            if metric.endswith("_stderr") or metric in ("alias", "name", "samples", "sample_len"):
                continue
            score, error = _number(value), _number(results.get(f"{metric}_stderr{comma}{answer_filter}"))
            record = {"set": task, "metric": name.removesuffix(",none"), "score": score, "n": math.nan}
            if metric not in ("acc", "acc_norm", "exact_match"):
                record["se"] = error
            elif size > 0:
                record["n"] = size
            elif error > 0:  # the old layout gives no size, but a share's standard error is √(p(1 − p) / (n − 1))
                record["n"] = round(score * (1 - score) / error**2 + 1, 0)
            records.append({**shared, **record, LABEL + "shots": f"{_number(shots):g}"})
    return records
