"""The run that the generation experiments share: fine-tune on a task's lessons, answer its items, mark the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from helpers.experiments.base import Outcome
from helpers.experiments.pretrained import record, resuming
from helpers.experiments.pretrained.arm_config import ArmConfig
from helpers.experiments.pretrained.task import WORKED, Lesson, Marker, Task, marked, marked_references, text_of
from helpers.lm.generation import generate
from helpers.lm.model import LanguageModel, quoted
from helpers.lm.training import Example, Trainer, train, write_whole


def teach_and_test(config: ArmConfig, task: Task, mark: Marker, scratch: Path) -> Outcome:
    lm = resuming.load(scratch, config.model)
    provenance = record.provenance(lm, [*map(text_of, task.lessons), *task.items["prompt"]], scratch)
    examples = [example(lm, lesson) for lesson in task.lessons]
    items = task.items.assign(room=room(lm, task.items))
    prompts = list(items["prompt"])
    for number, (prompt, tokens, new) in enumerate(zip(prompts, lm.encode(prompts), items["room"], strict=True), 1):
        lm.check_length(quoted(number, prompt), len(tokens) + new - 1)  # now, and not after the training
    sample = items[items["set"] != WORKED].groupby("set").head(config.tracked_size)

    def scores(table: pd.DataFrame) -> pd.DataFrame:
        long = table.drop(columns=["item", "output", *task.kept]).melt("set", var_name="metric")
        return long.groupby(["set", "metric"], sort=False)["value"].agg(score="mean", n="size").reset_index()

    def track(step: int) -> pd.DataFrame:
        answered = pd.concat(answer(lm, rows, task.stop) for _, rows in sample.groupby("set", sort=False))
        table = scores(marked(task, answered, mark))
        return table.assign(metric="tracked " + table["metric"])

    tables, curves = {}, pd.DataFrame()
    if config.steps:
        trainer = Trainer(lm, config)
        curves = train(trainer, examples, scratch, track if config.checkpoints > 1 else None)
        tables["losses"] = record.losses(trainer)

    parts = []
    for number, (_, rows) in enumerate(tqdm(items.groupby("set", sort=False), desc="Answering", unit="set")):
        if not (file := scratch / f"answers-{number}.parquet").exists():
            write_whole(file, answer(lm, rows, task.stop)[["output"]].to_parquet(index=True))
        parts.append(pd.read_parquet(file))
    outputs = marked(task, items.join(pd.concat(parts)), mark)
    worked = outputs["set"] == WORKED
    final = scores(outputs[~worked]).assign(step=config.steps)
    tables |= {
        "scores": pd.concat([final, curves], ignore_index=True)[["step", "set", "metric", "score", "n"]],
        "outputs": outputs[~worked],
        "worked": outputs[worked].join(items[["answer", *task.shown]]),
        "references": marked_references(task, mark),
        "budget": budget(config, examples),
    }
    return Outcome(tables, provenance)


def example(lm: LanguageModel, lesson: Lesson) -> Example:
    """The lesson is tokenised whole, as a prompt is, and a token is learnt if any of it lies in an answer."""
    text = text_of(lesson)
    (tokens,) = lm.encode([text])
    spans = lm.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    starts, ends = np.array(spans).T[:, :, None]
    opens, closes = np.cumsum([len(part) for pair in lesson for part in pair]).reshape(-1, 2).T
    learnt = ((ends > opens) & (starts < closes)).any(1)
    return Example(tokens, np.pad(learnt, (len(tokens) - len(learnt), 0)))


def room(lm: LanguageModel, items: pd.DataFrame) -> pd.Series:
    """The most tokens that an output may have: a little more than its set's longest right answer."""
    lengths = pd.Series([len(tokens) for tokens in lm.encode(list(items["answer"]))], items.index)
    return lengths.groupby(items["set"]).transform("max") * 5 // 4 + 4


def answer(lm: LanguageModel, rows: pd.DataFrame, stop: tuple[str, ...]) -> pd.DataFrame:
    """One set at a time, since its prompts may share their examples, which are then computed once."""
    texts = generate(lm, list(rows["prompt"]), max_new_tokens=int(rows["room"].max()), stop=stop)
    return rows.assign(output=[text.strip() for text in texts])


def budget(config: ArmConfig, examples: list[Example]) -> pd.DataFrame:
    """What training put through the model, counting an example each time that it is met."""
    met = [examples[i] for i in config.batches(len(examples)).ravel()] if examples else []
    counts = {
        "examples": len(met),
        "tokens": sum(len(each.tokens) for each in met),
        "learnt tokens": sum(int(each.learnt[1:].sum()) for each in met),
    }
    return pd.DataFrame([counts])
