"""Errors and their ratios over seeds, with intervals."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from helpers.stats.intervals import half_width
from helpers.stats.verdicts import lies_above, lies_below

LEARNT = 0.01
"""A class counts as learnt below this error: a hundredth of what answering 0 scores."""


def figure(value: float) -> str:
    """Two significant digits, without an exponent. Anything under a millionth is rounding error, and reads as 0."""
    if np.isnan(value):
        return "not measured"
    return format(Decimal(f"{value:#.2g}"), "f") if value >= 1e-6 else "0"


class Estimate(NamedTuple):
    """A geometric mean over seeds and its 95% t-interval, which is NaN for a single seed."""

    value: Any
    low: Any
    high: Any

    @classmethod
    def of(cls, by_seed: Any) -> Estimate:
        """Seeds lie along the last axis. Errors span powers of ten, so they are averaged as logarithms."""
        logs = np.log(np.maximum(np.asarray(by_seed, float), 1e-30))
        mean, margin = logs.mean(-1), half_width(logs)
        return cls(np.exp(mean), np.exp(mean - margin), np.exp(mean + margin))

    def __str__(self) -> str:
        return figure(self.value) + ("" if np.isnan(self.low) else f" ({figure(self.low)}–{figure(self.high)})")

    def below(self, limit: float) -> bool | None:
        return lies_below(self.low, self.high, limit)

    def above(self, limit: float) -> bool | None:
        return lies_above(self.low, self.high, limit)


def compared(ratio: Estimate) -> str:
    """How one error stands to another, given their ratio."""
    if np.isnan(ratio.low):
        return f"{'lower' if ratio.value < 1 else 'higher'} (on one seed, so perhaps by chance) than"
    return {True: "lower than", False: "higher than", None: "not clearly different from"}[ratio.below(1)]
