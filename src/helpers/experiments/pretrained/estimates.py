"""A mean over seeds and test items, with an interval that allows for both."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers.stats.intervals import Z95, half_width
from helpers.stats.verdicts import lies_above, lies_below


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    firm: bool = True
    """False if the interval leaves out the seeds' variation, for want of a second seed. It then decides nothing."""
    digits: int = 2

    def __str__(self) -> str:
        value, low, high = (f"{each:z.{self.digits}f}".replace("-", "−") for each in self[:3])
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"

    def above(self, limit: float) -> bool | None:
        return lies_above(self.low, self.high, limit) if self.firm else None

    def below(self, limit: float) -> bool | None:
        return lies_below(self.low, self.high, limit) if self.firm else None


def estimate(values: NDArray, rival: NDArray | None = None, *, firm: bool = True) -> Estimate:
    """The mean of `values` (seeds, items), or of its paired difference from `rival`, with a 95% interval.

    Every seed meets the same items, so more seeds do not average the items' luck away, nor more items the seeds'. The
    two t-intervals are added in quadrature. That errs on the wide side, where Satterthwaite's rule is too narrow for
    three seeds.
    """
    shares = all(((each >= 0) & (each <= 1)).all() for each in (values, rival) if each is not None)
    table = values if rival is None else values - rival
    mean, items = float(table.mean()), table.shape[1]
    halves = [half_width(means) for means in (table.mean(0), table.mean(1)) if len(means) > 1]
    half = float(np.linalg.norm(halves)) if items > 1 else np.nan
    if not shares:
        return Estimate(mean, mean - half, mean + half, firm, digits=1)
    # No right answer in n does not show that the rate is 0: this is the exact bound for that case.
    half = np.maximum(half, 1 - 0.025 ** (1 / items))
    low, high = np.clip([mean - half, mean + half], 0 if rival is None else -1, 1).tolist()
    return Estimate(mean, low, high, firm)


def over_runs(values: ArrayLike, limits: tuple[float, float] = (-np.inf, np.inf), errors: ArrayLike = 0) -> Estimate:
    """The mean of one value for each run, with a 95% t-interval that is cut at `limits`. A lone run has none.

    A few runs may agree by luck, so the interval is no narrower than their own standard `errors` allow.
    """
    sample = np.asarray(values, float)
    least = Z95 * np.sqrt(np.mean(np.square(errors)) / len(sample))
    mean, half = float(sample.mean()), np.maximum(half_width(sample), least)
    low, high = np.clip([mean - half, mean + half], *limits).tolist()
    return Estimate(mean, low, high, firm=bool(np.isfinite(half)))


def boundary(known: Estimate, new: Estimate) -> bool | None:
    """Whether a model that gets most of a known task right gets less than a quarter of a new one right.

    A model that has not learnt the known task has no boundary to show.
    """
    return new.below(0.25) if known.above(0.5) else None
