"""Load any causal language model, and run packs through it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils import logging

from helpers.errors import UserError
from helpers.lm import gpt2, hardware, llama
from helpers.lm.attention import TreeAttention, packed_attention
from helpers.lm.hub import billions, explained, resolved_revision
from helpers.lm.modules import LARGE, Wanted, checkpoint_if_large, round_weights, swap_linear_layers, wanted
from helpers.lm.packing import Ints, Pack, equal_lengths, prefix_trees

AttentionInterface.register("packed", packed_attention)

PACKABLE = {"gpt2", "gpt_neox", "llama", "mistral", "olmo2", "opt", "qwen2", "qwen3"}
"""Architectures whose tokens meet through plain causal attention alone. A test holds each to a plain forward pass."""


@dataclass
class LanguageModel:
    """A frozen model and its tokeniser. The model's modules are swapped, so call it through `logits`."""

    name: str
    revision: str | None
    """The commit on the Hub that was loaded; None for a folder."""
    model: Any
    tokenizer: Any
    packed: bool
    """False for an architecture that packing would get wrong; that runs in ordinary batches of equal length."""
    budget: int
    """Tokens in a forward pass. It halves whenever the device runs out of memory."""

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def dtype(self) -> torch.dtype:
        return self.model.get_input_embeddings().weight.dtype

    def encode(self, texts: Sequence[str]) -> list[Ints]:
        """Token ids, with the start token if the model uses one, and never an end token."""
        start = self.tokenizer.bos_token_id
        prefix = [start] if self.tokenizer("a")["input_ids"][0] == start else []
        encoded: list[Ints] = []
        for first in range(0, len(texts), 1024):  # the tokeniser's records are far larger than the ids
            batch = self.tokenizer(list(texts[first : first + 1024]), add_special_tokens=False, verbose=False)
            # A chat template has written the start token already.
            encoded += [np.array(ids if ids[:1] == prefix else prefix + ids, np.int64) for ids in batch["input_ids"]]
        return encoded

    def check_length(self, what: str, tokens: int) -> None:
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if tokens < 1:
            raise UserError(f"{what} is empty, so {self.name} has nothing to continue.")
        if limit and tokens > limit:
            raise UserError(
                f"{what} needs {tokens:,} tokens with its answer, but {self.name} takes {limit:,}. "
                "Shorten it, or use a model with a longer context: nothing is cut for you."
            )

    def packs(self, sequences: Sequence[Ints], workers: int = 1, heavy: bool = False) -> Iterator[Pack]:
        """`heavy` work keeps activations, or the whole vocabulary's logits, for every token, so gets smaller packs."""
        budget = max(self.budget * 3 // 8, 1) if heavy else self.budget
        budget = max(budget // min(max(workers // 2, 1), 4), 1)  # many cores share the memory of a few
        return prefix_trees(sequences, budget, workers) if self.packed else equal_lengths(sequences, budget)

    def logits(self, pack: Pack, places: Ints, vocabulary: Ints | None = None, layout: Any = None) -> Tensor:
        """Next-token logits after the pack's tokens at `places`: float32, (places, vocabulary)."""
        tokens, positions = self.tensor(pack.tokens), self.tensor(pack.positions)
        if self.packed:
            layout = layout or TreeAttention(pack, self.device, self.dtype)
            inputs = {"input_ids": tokens[None], "position_ids": positions[None], "layout": layout}
        else:
            inputs = {"input_ids": tokens.view(len(pack.members), -1)}
        wanted.set(Wanted(self.tensor(places), None if vocabulary is None else self.tensor(vocabulary)))
        return self.model(**inputs, use_cache=False).logits[0].float()

    def tensor(self, array: Ints) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def within_memory[Result](self, work: Callable[[], Result]) -> Result:
        """Do `work`, again with smaller packs each time that the device runs out of memory."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.budget <= 1:
                    raise UserError(
                        f"{self.name} does not fit in {self.device}'s memory, even one prompt at a time."
                    ) from None
                self.budget = self.budget // 2 if self.budget > 64 else 1


def quoted(number: int, prompt: str) -> str:
    """Enough of a prompt to find it by."""
    return f"Prompt {number} ({prompt[:40]!r}{'…' if len(prompt) > 40 else ''})"


def can_pack(config: Any) -> bool:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    return (
        config.model_type in PACKABLE
        and not getattr(config, "sliding_window", None)
        and rope not in ("dynamic", "longrope")  # these depend on the longest prompt in the batch
    )


def load_model(
    name: str | Path,
    *,
    device: str | torch.device | None = None,
    dtype: str | torch.dtype | None = None,
    revision: str | None = None,
    tokenizer: str | None = None,
) -> LanguageModel:
    """A causal language model by Hub id or folder, on the best device in its best number format unless told otherwise.

    With several GPUs in view and no `device`, a model too large for the first is spread over them. `tokenizer` names
    another model to take the tokeniser from, since a training checkpoint often has none.
    """
    name = str(name)
    target = hardware.best_device() if device is None else torch.device(device)
    hardware.keep_freed_memory()
    torch.backends.cuda.enable_cudnn_sdp(False)  # it breaks bf16 training in `helpers.icl`, so we trust it nowhere
    logging.disable_progress_bar()
    number_format = getattr(torch, str(dtype or hardware.best_dtype(target)).removeprefix("torch."), None)
    if not isinstance(number_format, torch.dtype):
        raise UserError(f'"{dtype}" is not a number format. Use "float32" or "bfloat16".')
    revision = resolved_revision(name, revision)
    with explained(name):
        config = AutoConfig.from_pretrained(name, revision=revision)
        if config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
            raise UserError(f"{name} is a {config.model_type} model, which does not predict the next word.")
        tokens = AutoTokenizer.from_pretrained(tokenizer or name, revision=None if tokenizer else revision)
        if not tokens("a", add_special_tokens=False)["input_ids"]:
            raise UserError(f"{tokenizer or name} has no tokeniser. Save the one that it was trained with beside it.")
        packed = can_pack(config)
        size = 1e9 * billions(name)
        spread = device is None and hardware.needs_several_gpus(size * number_format.itemsize)
        rounded = packed and size <= LARGE and number_format != torch.float32 and config.dtype in (None, torch.float32)
        model, report = AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            dtype=torch.float32 if rounded else number_format,
            device_map="auto" if spread else target,
            attn_implementation="packed" if packed else None,
            output_loading_info=True,
        )
    if absent := sorted(report["missing_keys"]):  # `transformers` would fill these with random numbers
        raise UserError(f"{name} lacks {len(absent)} of a causal language model's weights, such as {absent[0]}.")
    if rounded:
        round_weights(model, number_format)
    swap_linear_layers(model.eval().requires_grad_(False), packed)
    if packed:
        llama.swap_layers(model)
        gpt2.swap_layers(model)
    checkpoint_if_large(model)
    return LanguageModel(name, revision, model, tokens, packed, hardware.token_budget(target))
