"""Whole-number functions, the prompts that show them, and how an answer is marked."""

import re
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from helpers.experiments.pretrained.task import Lesson, Task
from helpers.experiments.token_fitting.config import GROUPS, TokenFittingConfig

BASES = {"abs": ("|x|", np.abs), "square": ("x²", np.square), "linear": ("x", np.positive)}
Kind = tuple[str, ...]
SINGLES: list[Kind] = [(name,) for name in BASES]


@dataclass(frozen=True)
class Function:
    kind: Kind
    weights: tuple[int, ...]

    def __call__(self, x: NDArray) -> NDArray:
        return np.array(self.weights) @ np.array([BASES[name][1](x) for name in self.kind])

    def parts(self) -> list[Function]:
        return [Function((name,), (weight,)) for name, weight in zip(self.kind, self.weights, strict=True)]

    def __str__(self) -> str:
        return " + ".join(f"{weight}{BASES[name][0]}" for name, weight in zip(self.kind, self.weights, strict=True))


def functions(kind: Kind, largest_weight: int, held_out: bool) -> list[Function]:
    """A third of each kind's functions are kept for testing.

    Each base gives up another third of the weights, so a test function is new but its weight is not. If all gave up the
    same ones, training would teach that those weights never occur.
    """
    every, third = product(range(1, largest_weight + 1), repeat=len(kind)), list(BASES).index(kind[0])
    return [Function(kind, weights) for weights in every if (sum(weights) % 3 == third) == held_out]


def kinds(config: TokenFittingConfig) -> dict[str, list[Kind]]:
    pair = tuple(name for name in BASES if name in config.pair)
    others = [kind for size in (2, 3) for kind in combinations(BASES, size) if kind != pair]
    return dict(zip(GROUPS, [SINGLES, SINGLES, [pair], others], strict=True))


def inputs(config: TokenFittingConfig, random: np.random.Generator) -> NDArray:
    """No |x| occurs twice, or the answer for an even function could be copied from its mirror image."""
    sizes = random.choice(config.largest_x, config.points, replace=False) + 1
    return sizes * random.choice([-1, 1], config.points)


def lines(function: Function, x: NDArray) -> list[tuple[str, str]]:
    return [(f"{at} ->", f" {y}\n") for at, y in zip(x, function(x), strict=True)]


def lessons(config: TokenFittingConfig) -> list[Lesson]:
    """A new prompt for each example of each step. For one seed, the arms differ only where the pair replaces a base."""
    count, (pair,) = config.steps * config.batch_size, kinds(config)["seen pair"]
    pools = {kind: functions(kind, config.largest_weight, held_out=False) for kind in (*SINGLES, pair)}
    result: list[Lesson] = []
    for number in range(count):
        random = np.random.default_rng([1, config.seed, number])
        x = inputs(config, random)
        pool = pools[pair if number < round(config.mixed_share * count) else SINGLES[number % len(SINGLES)]]
        (first, *rest) = lines(pool[random.integers(len(pool))], x)
        result.append([("".join(first), ""), *rest])  # nothing can predict the first value
    return result


def task(config: TokenFittingConfig) -> Task:
    rows, everywhere = [], np.r_[-config.largest_x : 0, 1 : config.largest_x + 1]
    trained = {each for kind in SINGLES for each in functions(kind, config.largest_weight, held_out=False)}
    for place, (group, members) in enumerate(kinds(config).items()):
        pools = [functions(kind, config.largest_weight, held_out=group != GROUPS[0]) for kind in members]
        for number in range(config.test_size):
            random, pool = np.random.default_rng([0, place, number]), pools[number % len(pools)]
            function, x = pool[random.integers(len(pool))], inputs(config, random)
            y, (*shown, (question, _)) = function(x), lines(function, x)
            item = {
                "item": f"{place}-{number}",
                "function": str(function),
                "x": x[-1],
                "y": y[-1],
                "answer": f" {y[-1]}",
            }
            item["kind"] = " + ".join(BASES[name][0] for name in function.kind)
            item["trained_parts"] = trained.issuperset(function.parts())
            item["typical"] = np.abs(function(everywhere)).mean()
            for count in config.example_counts():
                prompt = "".join(map("".join, shown[:count])) + question
                guessed = guesses(x[:count], y[:count], x[-1])
                rows.append({"set": config.set_name(group, count), "prompt": prompt, **item, **guessed})
    items = pd.DataFrame(rows)
    references = {name: items[name].astype(str).tolist() for name in guessed}
    return Task(
        lessons(config), items, ("\n",), references, kept=("function", "kind", "trained_parts", "prompt", "x", "y")
    )


def guesses(x: NDArray, y: NDArray, at: int) -> dict[str, int]:
    """What three rules that need no training answer at `at`, given the examples."""
    known, new = (np.array([base(each) for _, base in BASES.values()], float).T for each in (x, np.array(at)))
    alone = y @ known / (known**2).sum(0)
    best = ((y[:, None] - known * alone) ** 2).sum(0).argmin()
    return {
        "nearest example": int(y[np.abs(x - at).argmin()]),
        "best single base": round(alone[best] * new[best]),
        "least squares": round(new @ np.linalg.lstsq(known, y)[0]),
    }


def number_in(output: str) -> float:
    """The number that an output starts with, or NaN. `27`, `27.0` and `+27,` are the same answer."""
    found = re.match(r"\s*([-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)", output.replace("−", "-"))
    return float(found[1].replace(",", "")) if found else np.nan


def mark(rows: pd.DataFrame) -> pd.DataFrame:
    """The error is in units of the function's mean |y|, and at most 1, so that one wild answer cannot rule the mean."""
    miss = (rows["output"].map(number_in) - rows["y"]).abs()
    error = (miss / rows["typical"]).clip(upper=1).fillna(1)
    return pd.DataFrame({"exact": miss == 0, "error": error, "unparsable": miss.isna()})
