"""Faster stand-ins for a few of a `transformers` model's modules. Each keeps the weights, and the names, it found."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from types import MethodType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.pytorch_utils import Conv1D

from helpers.lm import hardware

EXACT_LOGITS = 8
LARGE = 2e9
"""Parameters. A larger model has no room for pre-packed copies of its weights, nor to keep its activations."""


@dataclass(frozen=True)
class Wanted:
    """The logits that a forward pass is for."""

    places: Tensor
    """Tokens, counted through the flattened batch."""
    vocabulary: Tensor | None
    """Rows of the head, or None for all."""


wanted: ContextVar[Wanted | None] = ContextVar("wanted", default=None)


class Head(nn.Linear):
    """Computes only the wanted logits, and those that matter in fp32: near 20, bf16 has steps of 0.125."""

    unrounded: Tensor | None = None

    def forward(self, hidden: Tensor) -> Tensor:
        want = wanted.get()
        if want is None:
            return self._whole(hidden.flatten(0, -2)).unflatten(0, hidden.shape[:-1])
        hidden = hidden.flatten(0, -2)[want.places.to(hidden.device)]
        if want.vocabulary is None:
            return self._whole(hidden)[None]
        return self._exactly(hidden, want.vocabulary.to(hidden.device)[None])[None]

    def _whole(self, hidden: Tensor) -> Tensor:
        logits = F.linear(hidden.to(self.weight.dtype), self.weight, self.bias).float()
        if self.weight.dtype != torch.float32:
            likely = logits.detach().topk(min(EXACT_LOGITS, logits.shape[-1])).indices
            logits.scatter_(1, likely, self._exactly(hidden, likely))
        return logits

    def _exactly(self, hidden: Tensor, rows: Tensor) -> Tensor:
        """`rows` of the head is (tokens or 1, count)."""
        weight = self.weight if self.unrounded is None else self.unrounded
        logits = torch.einsum("td,tcd->tc", hidden.float(), weight[rows].float())
        return logits if self.bias is None else logits + self.bias[rows].float()


class Prepacked(nn.Module):
    """A frozen bf16 layer that keeps its weight in the layout of the CPU's matrix kernels, for inference."""

    prepacked: Tensor

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) if torch.is_grad_enabled() else self.fused(x, "none")

    def fused(self, x: Tensor, activation: str, variant: str = "") -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.prepacked, self.bias, activation, [], variant)


class PrepackedLinear(Prepacked, nn.Linear):
    pass


class PrepackedConv1D(Prepacked, Conv1D):
    """GPT-2's linear layer, whose weight is transposed."""


def become(module: Any, kind: type[nn.Module]) -> None:
    """Give a module another class's behaviour."""
    module.__class__ = kind
    if hasattr(module, "_old_forward"):  # what `accelerate` calls, once it has spread a model over devices
        module._old_forward = MethodType(kind.forward, module)


def prepack(linear: Any) -> None:
    transposed = isinstance(linear, Conv1D)
    become(linear, PrepackedConv1D if transposed else PrepackedLinear)
    weight = linear.weight.T.contiguous() if transposed else linear.weight
    linear.prepacked = torch.ops.mkldnn._reorder_linear_weight(weight, 512)


def round_weights(model: Any, dtype: torch.dtype) -> None:
    """In place. The head keeps its fp32 rows too, since rounding them shifts every log-odds alike: by 0.2 in GPT-2."""
    head = model.get_output_embeddings()
    head.unrounded = head.weight.data
    for weight in model.parameters():
        weight.data = weight.data.to(dtype)


def swap_linear_layers(model: Any, packed: bool) -> None:
    """In place, in a frozen model."""
    become(model.get_output_embeddings(), Head)
    if packed and model.num_parameters() <= LARGE and model.dtype == torch.bfloat16 and hardware.has_cpu_bf16():
        for module in model.modules():
            if type(module) in (nn.Linear, Conv1D) and module.weight.is_cpu:
                prepack(module)


def checkpoint_if_large(model: Any) -> None:
    """Gradient checkpointing. That of `transformers` needs training mode, which would switch the model's dropout on."""
    if model.num_parameters() > LARGE:
        for name, layer in model.named_modules():
            if re.fullmatch(r"\D+\.\d+", name):  # a member of the outermost list of layers
                layer.forward = partial(_recomputed, layer.forward)


def _recomputed(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    run = partial(checkpoint, forward, use_reentrant=False) if torch.is_grad_enabled() else forward
    return run(*args, **kwargs)
