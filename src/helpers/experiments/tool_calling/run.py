"""Fine-tune on requests and their calls, and answer held-out requests from every source."""

from functools import partial
from pathlib import Path
from typing import Any

from helpers.experiments.base import Outcome
from helpers.experiments.pretrained.answering import teach_and_test
from helpers.experiments.pretrained.echoes import masked, repeats
from helpers.experiments.tool_calling import calls, data
from helpers.experiments.tool_calling.config import ToolCallingConfig
from helpers.lm import hub

ECHO = "[repeats its prompt]"
ECHO_WORDS = 6
"""This many words of the prompt in a row make an echo, as does the whole of a shorter request."""


def prepare(config: ToolCallingConfig) -> None:
    hub.download(config.model)
    data.training_pool(config)


def run(config: ToolCallingConfig, scratch: Path) -> Outcome:
    task = data.task(config)
    outcome = teach_and_test(config, task, partial(calls.mark, arguments=config.arguments), scratch)
    for name, is_echo in {"outputs": repeats_prompt, "worked": repeats_examples}.items():
        outcome.tables[name] = masked(outcome.tables[name], task.items, is_echo, ECHO)
    return outcome


def repeats_prompt(output: str, item: Any) -> bool:
    return repeats(output, item.prompt, ECHO_WORDS) or repeats(output, item.request)


def repeats_examples(output: str, item: Any) -> bool:
    """A worked question is the book's own text, but the solved examples before it are not."""
    return repeats(output, item.prompt.removesuffix(item.question), ECHO_WORDS)
