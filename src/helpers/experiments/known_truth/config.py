"""One run is a full grid of simulated worlds, each analysed many times."""

from itertools import product
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from helpers.experiments.base import RunConfig
from helpers.stats import MIN_ROWS, Regressor
from helpers.stats.simulate import Curve, Noise, World

Size = Annotated[int, Field(ge=0, le=100_000)]


class KnownTruthConfig(RunConfig):
    """Each tuple holds the levels of one field of `World`. A size of 0 means an exact score."""

    experiment: ClassVar[str] = "known_truth"
    version: ClassVar[int] = 2
    needs_torch: ClassVar[bool] = False

    correlations: tuple[Annotated[float, Field(gt=-1, lt=1)], ...] = (0.0,)
    checkpoints: tuple[Annotated[int, Field(ge=MIN_ROWS, le=2000)], ...] = (60,)
    memories: tuple[Annotated[float, Field(gt=-1, le=1)], ...] = (0.8,)
    noises: tuple[Noise, ...] = ("ar1",)
    curves: tuple[Curve, ...] = ("straight",)
    in_domain_sizes: tuple[Size, ...] = (0,)
    test_sizes: tuple[Size, ...] = (0,)
    wobbles: tuple[Annotated[float, Field(ge=0, le=0.1)], ...] = (0.02,)
    drifts: tuple[Annotated[float, Field(ge=0)], ...] = (0.0,)
    margins: bool = False
    """Simulate each example's margin, which a drifting threshold needs, and compare metrics in place of regressors."""
    regressors: tuple[Regressor, ...] = ("gam", "linear")
    repeats: int = Field(100, ge=2)
    """Simulated training runs in each world."""
    seed: int = Field(1, ge=0)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if empty := [name for name, levels in self if levels == ()]:
            raise ValueError(f"{empty[0]} needs at least one value")
        if self.margins and min(*self.in_domain_sizes, *self.test_sizes) < 32:
            raise ValueError("To simulate margins, in_domain_sizes and test_sizes must be at least 32")
        if any(self.drifts) and not self.margins:
            raise ValueError("A drifting threshold needs margins=True")
        return self

    def worlds(self) -> list[World]:
        shapes = self.correlations, self.checkpoints, self.memories, self.noises, self.curves
        levels = product(*shapes, self.in_domain_sizes, self.test_sizes, self.wobbles, self.drifts)
        return list(dict.fromkeys(World(*values) for values in levels))

    def seconds(self, gpu: bool) -> float:
        per_checkpoint = 1.2e-3 if self.margins else 1.7e-4 if "mlp" in self.regressors else 6e-5
        return self.repeats * per_checkpoint * sum(world.checkpoints for world in self.worlds())

    def gigabytes(self) -> float:
        return 0.3
