"""Fine-tune on requests and their calls, and answer held-out requests from every source."""

from functools import partial
from pathlib import Path

from helpers.experiments.base import Outcome
from helpers.experiments.pretrained.answering import teach_and_test
from helpers.experiments.tool_calling import calls, data
from helpers.experiments.tool_calling.config import ToolCallingConfig
from helpers.experiments.tool_calling.echoes import without_echoes
from helpers.lm import hub


def prepare(config: ToolCallingConfig) -> None:
    hub.download(config.model)
    data.training_pool(config)


def run(config: ToolCallingConfig, scratch: Path) -> Outcome:
    task = data.task(config)
    outcome = teach_and_test(config, task, partial(calls.mark, arguments=config.arguments), scratch)
    outcome.tables = without_echoes(outcome.tables, task.items)
    return outcome
