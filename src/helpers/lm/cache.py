"""Keys and values kept for generation: those of the prompts' common prefix once, and the rest in a row per prompt."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from helpers.lm.attention import TreeAttention, rows
from helpers.lm.model import LanguageModel
from helpers.lm.packing import Ints, Pack, common_prefix, prefix_trees


@dataclass(frozen=True)
class Shape:
    layers: int
    heads: int
    size: int

    @classmethod
    def of(cls, lm: LanguageModel) -> Shape:
        config = lm.model.config
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return cls(config.num_hidden_layers, getattr(config, "num_key_value_heads", config.num_attention_heads), size)


class Prefix:
    """The tokens that every prompt starts with, run through the model once."""

    def __init__(self, lm: LanguageModel, tokens: Ints) -> None:
        self.length = len(tokens)
        self.layers: dict[int, Tensor] = {}
        """Each (2, tokens, heads, size): keys, then values."""
        if self.length:
            pack = next(prefix_trees([tokens], self.length))
            tree = TreeAttention(pack, lm.device, lm.dtype)

            def remember(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
                self.layers[layer] = torch.stack([key, value])[:, : self.length]
                return tree(layer, query, key, value, scale)

            lm.logits(pack, np.array([0]), np.array([0]), remember)


class Cache:
    """A batch of prompts being continued. Each has a row, in which a token's column is its place after the prefix."""

    def __init__(self, lm: LanguageModel, prefix: Prefix, prompts: list[Ints], new_tokens: int) -> None:
        self.lm, self.prefix, self.prompts = lm, prefix, prompts
        self.lengths = np.array([len(prompt) for prompt in prompts]) - prefix.length
        shape, self.width = Shape.of(lm), int(self.lengths.max()) + new_tokens
        self.layers = [
            torch.zeros(2, len(prompts), shape.heads, self.width, shape.size, dtype=lm.dtype, device=lm.device)
            for _ in range(shape.layers)
        ]

    def read(self, pack: Pack) -> list[int]:
        """Run a pack of the prompts, keep its keys and values, and return each member's first new token."""
        lm, known = self.lm, self.prefix.length
        own = [path[known:] - known for path in pack.paths]
        row = lm.tensor(np.repeat(pack.members, [len(path) for path in own]))
        column = lm.tensor(np.concatenate([np.arange(len(path)) for path in own]))
        source, tree = lm.tensor(np.concatenate(own)), TreeAttention(pack, lm.device, lm.dtype, known)

        def remember(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            self._write(layer, row, column, rows(key, source), rows(value, source))
            if known:
                key, value = (torch.cat(parts) for parts in zip(self.prefix.layers[layer], (key, value), strict=True))
            return tree(layer, query, key, value, scale)

        rest = replace(pack, tokens=pack.tokens[known:], positions=pack.positions[known:])
        return lm.logits(rest, np.array([path[-1] for path in own]), layout=remember).argmax(-1).tolist()

    def advance(self, drafts: list[list[int]]) -> list[list[int]]:
        """Each row's next tokens, from one pass. A row's draft is its latest token and then guesses, or is empty.

        A row gains one token, and one more for each guess that the model would itself have written.
        """
        lm, counts = self.lm, np.array([len(draft) for draft in drafts])
        starts, offsets = counts.cumsum() - counts, np.arange(counts.max())
        used, columns = offsets < counts[:, None], self.lengths[:, None] + offsets
        row, column, filled = map(lm.tensor, (used.nonzero()[0], columns[used], np.flatnonzero(used)))
        slots = lm.tensor(np.where(used, starts[:, None] + offsets, 0))
        # Whole rows are read, and their ends masked: a slice would be copied, and be a new shape at each step.
        bias = torch.where(lm.tensor(np.arange(self.width) <= columns[..., None]), 0.0, -torch.inf).to(lm.dtype)

        def remember(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            self._write(layer, row, column, key, value)
            return rows(self._attend(layer, rows(query, slots), bias.to(query.device), scale).flatten(0, 1), filled)

        step = Pack([], [], np.fromiter(chain(*drafts), np.int64), columns[used] + self.prefix.length)
        likeliest = lm.logits(step, np.arange(counts.sum()), layout=remember).argmax(-1).cpu().numpy()
        gained = [
            chosen[: 1 + common_prefix(np.array(draft[1:]), chosen)].tolist()
            for draft, chosen in zip(drafts, np.split(likeliest, starts[1:]), strict=True)
        ]
        self.lengths += [len(tokens) for tokens in gained]  # the columns of wrong guesses get written again
        return gained

    def keep(self, which: list[int]) -> None:
        """Drop the other rows."""
        index, self.lengths = self.lm.tensor(np.array(which)), self.lengths[which]
        for layer, kept in enumerate(self.layers):
            self.layers[layer] = kept.index_select(1, index.to(kept.device))

    def _write(self, layer: int, row: Tensor, column: Tensor, key: Tensor, value: Tensor) -> None:
        kept = self.layers[layer] = self.layers[layer].to(key.device)
        row, column = row.to(key.device), column.to(key.device)
        kept[0, row, :, column], kept[1, row, :, column] = key, value

    def _attend(self, layer: int, query: Tensor, bias: Tensor, scale: float) -> Tensor:
        """`query` and the result are (rows, tokens, heads, size), and `bias` is (rows, tokens, columns)."""
        keys, values = self.layers[layer]
        batch, heads, width, size = keys.shape
        depth = query.shape[1]
        grouped = query.transpose(1, 2).reshape(batch, heads, -1, size)
        scores = torch.add(bias[:, None, None], (grouped @ keys.mT).unflatten(2, (-1, depth)), alpha=scale).flatten(
            2, 3
        )
        if self.prefix.length:  # all rows meet it in one product per head
            shared_keys, shared_values = self.prefix.layers[layer].transpose(1, 2)
            shared = (grouped.transpose(0, 1).flatten(1, 2) @ shared_keys.mT).unflatten(1, (batch, -1)).transpose(0, 1)
            weights = torch.cat([scores, shared * scale], -1).softmax(-1)
            from_prefix = weights[..., width:].transpose(0, 1).flatten(1, 2) @ shared_values
            output = weights[..., :width] @ values + from_prefix.unflatten(1, (batch, -1)).transpose(0, 1)
        else:
            output = scores.softmax(-1) @ values
        return output.reshape(batch, -1, depth, size).transpose(1, 2)
