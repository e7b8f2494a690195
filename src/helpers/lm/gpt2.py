"""A leaner MLP for GPT-2, whose own spells its activation out in eight passes over memory."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from helpers.lm.modules import Prepacked, become


class GeluMLP(nn.Module):
    """Applies the activation inside the matrix kernel, when nothing needs a gradient or an adapter."""

    c_fc: nn.Module
    c_proj: nn.Module

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not isinstance(self.c_fc, Prepacked):
            return self.c_proj(F.gelu(self.c_fc(x), approximate="tanh"))
        return self.c_proj(self.c_fc.fused(x, "gelu", "tanh"))


def swap_layers(model: Any) -> None:
    """In place. Any other kind of model is left as it is."""
    if model.config.model_type == "gpt2" and model.config.activation_function == "gelu_new":
        for layer in model.transformer.h:
            become(layer.mlp, GeluMLP)
