"""Keeping a data set's text out of the store, when a model answers by repeating it."""

import re

import pandas as pd

ECHO = "[repeats its prompt]"
WORDS = 6
"""This many words of the prompt in a row make an echo, as does the whole of a shorter request."""


def _phrases(text: str, length: int) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return set(zip(*(words[start:] for start in range(length)), strict=False))


def repeats(output: str, text: str) -> bool:
    length = min(WORDS, len(re.findall(r"\w+", text)))
    return not _phrases(output, length).isdisjoint(_phrases(text, length))


def without_echoes(tables: dict[str, pd.DataFrame], items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A run's tables, with `ECHO` for such outputs. Their marks stay."""
    items, outputs, worked = items.set_index("item"), tables["outputs"], tables["worked"]
    echoes = [
        repeats(output, asked.prompt) or repeats(output, asked.request)
        for output, asked in zip(outputs["output"], items.loc[outputs["item"]].itertuples(), strict=True)
    ]
    # A worked question is the book's own text, but the solved examples before it are not.
    borrowed = [
        repeats(output, asked.prompt.removesuffix(asked.question))
        for output, asked in zip(worked["output"], items.loc[worked["item"]].itertuples(), strict=True)
    ]
    return tables | {
        "outputs": outputs.assign(output=outputs["output"].mask(echoes, ECHO)),
        "worked": worked.assign(output=worked["output"].mask(borrowed, ECHO)),
    }
