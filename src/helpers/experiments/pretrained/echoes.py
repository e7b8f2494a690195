"""Keeping a data set's text out of the store, when a model answers by repeating it."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd


def repeats(output: str, text: str, words: int | None = None) -> bool:
    """Whether `output` holds the whole of `text`, or so many of its `words` in a row, in any case and punctuation."""
    said, given = (re.findall(r"\w+", each.casefold()) for each in (output, text))
    length = min(words or len(given), len(given))
    ours, theirs = (set(zip(*(each[start:] for start in range(length)), strict=False)) for each in (said, given))
    return not ours.isdisjoint(theirs)


def masked(
    table: pd.DataFrame, items: pd.DataFrame, is_echo: Callable[[str, Any], bool], stand_in: str
) -> pd.DataFrame:
    """With `stand_in` for each output for which `is_echo(output, item)`. Its marks stay."""
    asked = items.loc[table.index].itertuples()
    return table.assign(output=table["output"].mask(list(map(is_echo, table["output"], asked, strict=True)), stand_in))
