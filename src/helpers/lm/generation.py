"""Greedy generation for many prompts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from helpers.errors import UserError
from helpers.lm.cache import Cache, Prefix, Shape
from helpers.lm.model import LanguageModel, quoted
from helpers.lm.modules import wanted
from helpers.lm.packing import Ints, common_prefix
from helpers.lm.scoring import over_packs

CACHE_BYTES_PER_TOKEN = 1 << 19
"""The key-value cache may take this much for each token of the model's budget: 1 GB on a CPU, 8 GB on a GPU."""
MOST_ROWS = 256
STEP_SHARE = 1 / 32
"""Guesses may fill a step up to this share of the model's token budget. A smaller step is mostly overhead."""
LONGEST_MATCH = 8

Reader = Callable[[Ints, list[int]], tuple[str, bool]]
"""From a prompt and its new tokens to their text, and whether that is complete."""


def generate(
    lm: LanguageModel, prompts: Sequence[str], *, max_new_tokens: int = 48, stop: str | Sequence[str] = ()
) -> list[str]:
    """Each prompt's likeliest continuation, token by token, up to but not including a `stop` text or the end token."""
    stops = [stop] if isinstance(stop, str) else list(stop)
    if isinstance(prompts, str):
        raise UserError("Give the prompts as a list of strings.")
    if max_new_tokens < 1 or not all(stops):
        raise UserError("max_new_tokens must be at least 1, and a stop text cannot be empty.")
    encoded = lm.encode(prompts)
    for number, tokens in enumerate(encoded, 1):
        lm.check_length(quoted(number, prompts[number - 1]), len(tokens) and len(tokens) + max_new_tokens - 1)
    ends = {lm.tokenizer.eos_token_id, *np.atleast_1d(lm.model.generation_config.eos_token_id).tolist()}

    def read(prompt: Ints, new: list[int]) -> tuple[str, bool]:
        ended = next((place for place, token in enumerate(new) if token in ends), len(new))
        # Some tokenisers drop a leading space unless they see what came before it.
        tail, decode = prompt[-4:].tolist(), partial(lm.tokenizer.decode, clean_up_tokenization_spaces=False)
        text = decode(tail + new[:ended])[len(decode(tail)) :]
        cuts = [text.index(each) for each in stops if each in text]
        return text[: min(cuts, default=None)], bool(cuts) or ended < len(new) or len(new) >= max_new_tokens

    @torch.inference_mode()
    def everything() -> list[str]:
        texts: dict[int, str] = {}
        with tqdm(total=len(encoded), unit="prompt", leave=False, delay=5, mininterval=1, disable=None) as progress:
            for done in (_packed if lm.packed else _plain)(lm, encoded, max_new_tokens, read):
                texts |= done
                progress.update(len(done))
        return [texts[i] for i in range(len(encoded))]

    return lm.within_memory(everything) if encoded else []


def _packed(lm: LanguageModel, prompts: list[Ints], new_tokens: int, read: Reader) -> Iterator[dict[int, str]]:
    shared = min(min(common_prefix(prompts[0], prompt), len(prompt) - 1) for prompt in prompts)
    prefix, shape = Prefix(lm, prompts[0][: shared if len(prompts) > 1 else 0]), Shape.of(lm)
    room = lm.budget * CACHE_BYTES_PER_TOKEN // (2 * shape.layers * shape.heads * shape.size * lm.dtype.itemsize)
    waiting = sorted(range(len(prompts)), key=lambda i: (-len(prompts[i]), prompts[i].tobytes()))
    while waiting:
        most = min(max(room // (len(prompts[waiting[0]]) - prefix.length + new_tokens), 1), MOST_ROWS)
        count = -(-len(waiting) // -(-len(waiting) // most))  # batches of even size
        batch, waiting = waiting[:count], waiting[count:]
        texts = _continue(Cache(lm, prefix, [prompts[i] for i in batch], new_tokens), new_tokens, read)
        yield dict(zip(batch, texts, strict=True))


def _continue(cache: Cache, new_tokens: int, read: Reader) -> list[str]:
    prompts, texts = cache.prompts, {}
    new: list[list[int]] = [[] for _ in prompts]
    rows, gained = list(range(len(prompts))), [[token] for token in over_packs(cache.lm, prompts, cache.read)]
    while True:
        for row, tokens in zip(rows, gained, strict=True):
            for token in tokens:
                if row not in texts:
                    new[row].append(token)
                    text, complete = read(prompts[row], new[row])
                    if complete:
                        texts[row] = text
        going = [place for place, row in enumerate(rows) if row not in texts]
        if not going:
            return [texts[row] for row in range(len(prompts))]
        if len(going) <= 0.7 * len(rows):  # dropping rows copies the cache, so wait until that pays
            cache.keep(going)
            rows = [rows[place] for place in going]
        most = max(int(cache.lm.budget * STEP_SHARE) // len(rows) - 1, 0)
        gained = cache.advance(
            [
                [] if row in texts else draft(prompts[row], new[row], min(most, new_tokens - len(new[row]) - 1))
                for row in rows
            ]
        )


def draft(prompt: Ints, new: list[int], most: int) -> list[int]:
    """The latest token, and up to `most` guesses: what followed the text's ending where that first appeared.

    A longer match is likelier to go on, so it earns as many guesses as it has tokens.
    """
    tokens = [*prompt.tolist(), *new] if most else []
    text = "".join(map(chr, tokens))  # a character for each token, to search with `find`
    for length in range(min(LONGEST_MATCH, len(tokens)), 0, -1):
        if (start := text.find(text[-length:], 0, -1)) >= 0:
            return [new[-1], *tokens[start + length : start + length + min(length, most)]]
    return new[-1:]


def _plain(lm: LanguageModel, prompts: list[Ints], new_tokens: int, read: Reader) -> Iterator[dict[int, str]]:
    """`transformers`' own loop, which knows each architecture's state, on batches that need no padding."""
    wanted.set(None)
    for pack in lm.packs(prompts):
        inputs = lm.tensor(pack.tokens).view(len(pack.members), -1)

        def results(tokens: Tensor, start: int = inputs.shape[1]) -> list[tuple[str, bool]]:
            return [read(row[:start], row[start:].tolist()) for row in tokens.cpu().numpy()]

        output = lm.model.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=new_tokens,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            pad_token_id=lm.tokenizer.eos_token_id,
            stopping_criteria=[lambda tokens, _, **__: lm.tensor(np.array([done for _, done in results(tokens)]))],
        )
        yield {member: text for member, (text, _) in zip(pack.members, results(output), strict=True)}
