"""The one fine-tuning loop: LoRA, over token ids and a loss mask, scored at checkpoints, and resumable."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import load, save
from tqdm.auto import tqdm

from helpers.errors import UserError
from helpers.lm.lora import Adapter
from helpers.lm.model import LanguageModel
from helpers.lm.packing import Ints
from helpers.lm.recipe import Recipe

SAVE_EVERY = 50
"""Steps. The state is also saved at every checkpoint."""


@dataclass(frozen=True)
class Example:
    tokens: Ints
    learnt: NDArray[np.bool_]
    """For each token, whether predicting it counts towards the loss. The first never does."""

    @classmethod
    def of(cls, context: Ints, answer: Ints) -> Example:
        return cls(np.concatenate([context, answer]), np.arange(len(context) + len(answer)) >= len(context))


class Trainer:
    """An adapter in `lm`, and its optimiser."""

    def __init__(self, lm: LanguageModel, recipe: Recipe) -> None:
        self.lm, self.recipe, self.adapter = lm, recipe, Adapter(lm, recipe)
        self.optimiser = torch.optim.AdamW(
            self.adapter.parameters.values(), weight_decay=recipe.weight_decay, fused=True
        )
        self.losses: list[float] = []

    def step(self, batch: Sequence[Example]) -> None:
        """One update, on the mean cross-entropy of the batch's learnt tokens over the whole vocabulary."""
        with _repeatable(self.lm):
            loss = self.lm.within_memory(partial(self._gradients, batch))
        norm = torch.nn.utils.clip_grad_norm_(self.adapter.parameters.values(), 1.0)
        if not math.isfinite(loss + float(norm)):
            raise UserError(
                f"The loss or its gradient stopped being a number at step {len(self.losses) + 1}, so this run was not "
                f"stored. Try a learning rate below {self.recipe.learning_rate:g}."
            )
        self.optimiser.param_groups[0]["lr"] = self.recipe.rate_at(len(self.losses))
        self.optimiser.step()
        self.losses.append(loss)

    def _gradients(self, batch: Sequence[Example]) -> float:
        self.optimiser.zero_grad()
        count, total = sum(int(example.learnt[1:].sum()) for example in batch), 0.0
        for pack in self.lm.packs([example.tokens[:-1] for example in batch], heavy=True):
            members = [batch[i] for i in pack.members]
            places = np.concatenate([path[each.learnt[1:]] for each, path in zip(members, pack.paths, strict=True)])
            targets = np.concatenate([each.tokens[1:][each.learnt[1:]] for each in members])
            with self.adapter.training(pack, len(self.losses)):
                logits = self.lm.logits(pack, places)
                loss = F.cross_entropy(logits, torch.from_numpy(targets).to(logits.device), reduction="sum") / count
                loss.backward()
            total += loss.item()
        return total

    def state(self) -> bytes:
        tensors = {"losses": torch.tensor(self.losses, dtype=torch.float64)}
        for name, parameter in self.adapter.parameters.items():
            tensors[name] = parameter.detach()
            tensors |= {f"{name}/{key}": value for key, value in self.optimiser.state.get(parameter, {}).items()}
        return save(tensors)

    def restore(self, state: bytes) -> None:
        tensors = load(state)
        self.losses = tensors["losses"].tolist()
        for name, parameter in self.adapter.parameters.items():
            parameter.data.copy_(tensors[name])
            for key in ("step", "exp_avg", "exp_avg_sq"):
                if f"{name}/{key}" in tensors:
                    self.optimiser.state[parameter][key] = tensors[f"{name}/{key}"].to(parameter.device, copy=True)


def train(
    trainer: Trainer, examples: Sequence[Example], scratch: Path, evaluate: Callable[[int], pd.DataFrame] | None = None
) -> pd.DataFrame:
    """Fine-tune, and return what `evaluate(step)` gave at each checkpoint, as one table with a column `step`.

    Progress is kept in `scratch`. Called again after an interruption, it carries on and gives the same result.
    """
    recipe, state = trainer.recipe, scratch / "state.safetensors"
    for number, example in enumerate(examples, 1):
        trainer.lm.check_length(f"Training example {number}", len(example.tokens) - 1)
    scratch.mkdir(parents=True, exist_ok=True)
    if state.exists():
        trainer.restore(state.read_bytes())
    batches, first = recipe.batches(len(examples)), len(trainer.losses)
    tables = {step: scratch / f"step-{step}.parquet" for step in recipe.checkpoint_steps() if evaluate}

    with tqdm(desc="Fine-tuning", initial=first, total=recipe.steps, unit="step", smoothing=0, mininterval=1) as bar:
        for step in range(first, recipe.steps + 1):
            if step > first and (step in tables or step % SAVE_EVERY == 0 or step == recipe.steps):
                write_whole(state, trainer.state())
            if evaluate and step in tables and not tables[step].exists():
                write_whole(tables[step], evaluate(step).assign(step=step).to_parquet())
            if step < recipe.steps:
                trainer.step([examples[i] for i in batches[step]])
                bar.set_postfix(loss=f"{trainer.losses[-1]:.3f}", refresh=False)
                bar.update()
    return pd.concat(map(pd.read_parquet, tables.values()), ignore_index=True) if tables else pd.DataFrame()


def write_whole(path: Path, content: bytes) -> None:
    """A killed process or a full disk leaves the old file, never half of the new one."""
    partial_file = path.with_suffix(".partial")
    partial_file.write_bytes(content)
    partial_file.replace(path)


@contextmanager
def _repeatable(lm: LanguageModel) -> Iterator[None]:
    """CUDA's default backward kernels add in whatever order threads finish, so two runs would drift apart."""
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    if lm.device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=not lm.packed)
    try:
        yield
    finally:
        if lm.device.type == "cuda":
            torch.use_deterministic_algorithms(before[0], warn_only=before[1])
