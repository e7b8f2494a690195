"""One model, trained from scratch on one mix of function classes."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from helpers.experiments.base import RunConfig
from helpers.experiments.icl_reference.config import MixConfig
from helpers.icl.functions import POINTS

LEARNING_RATES = {
    ("transformer", "muon"): 1e-2,
    ("transformer", "adam"): 1e-3,
    ("mamba", "muon"): 3e-3,
    ("mamba", "adam"): 3e-3,
    ("mlp", "muon"): 3e-3,
    ("mlp", "adam"): 3e-3,
    ("kan", "muon"): 3e-3,
    ("kan", "adam"): 3e-3,
}
"""docs/function-fitting.md says what each rests on."""
CHECKPOINT_PROMPTS = 64
"""From each test set, at each checkpoint."""

PAPER_SIZE: dict[str, Any] = {
    "layers": 12,
    "heads": 8,
    "width": 256,
    "init": "gpt2",
    "optimiser": "adam",
    "learning_rate": 1e-4,
    "schedule": "constant",
    "batch_size": 256,
    "steps": 50_000,
}


class ICLConfig(MixConfig):
    experiment: ClassVar[str] = "icl"

    noise: float = Field(0.0, ge=0)
    """Each training prompt's labels get Gaussian noise with a standard deviation from U[0, noise]."""
    architecture: Literal["transformer", "mamba", "mlp", "kan"] = "transformer"
    read_in: Literal["shared", "separate"] = "shared"
    init: Literal["paired", "gpt2"] = "paired"
    """How a transformer's position embeddings start."""
    layers: int = Field(4, ge=1)
    width: int = Field(96, ge=4)
    heads: int = Field(3, ge=1)
    optimiser: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(0.0, ge=0, le=1)
    """0 stands for the entry in `LEARNING_RATES`."""
    schedule: Literal["decay", "constant"] = "decay"
    steps: int = Field(4000, ge=1)
    batch_size: int = Field(32, ge=1)
    checkpoints: int = Field(32, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    keep_weights: bool = False
    """Holds for a transformer with seed 0: one model of an arm is enough to try out, and each takes a megabyte."""

    @model_validator(mode="after")
    def _fit_the_architecture(self) -> ICLConfig:
        if self.architecture in ("mlp", "kan"):
            if self.layers < 2:
                raise ValueError(f"The {self.architecture} needs 2 or more layers: one to encode and one to predict")
            self._reset(heads=1, read_in="separate")
        if self.architecture != "transformer":
            self._reset(init="paired")
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        self._reset(
            learning_rate=self.learning_rate or LEARNING_RATES[self.architecture, self.optimiser],
            checkpoints=min(self.checkpoints, self.steps),
            keep_weights=self.keep_weights and self.seed == 0 and self.architecture == "transformer",
        )
        return self

    def changed(self, **values: Any) -> ICLConfig:
        """A copy with other values. A default learning rate follows the architecture and optimiser."""
        default = self.learning_rate == LEARNING_RATES[self.architecture, self.optimiser]
        return self.model_validate(dict(self) | ({"learning_rate": 0} if default else {}) | values)

    @property
    def checkpoint_steps(self) -> list[int]:
        return [self.steps * (i + 1) // self.checkpoints for i in range(self.checkpoints)]

    def seconds(self, gpu: bool) -> float:
        tested = 27 * self.checkpoints * min(CHECKPOINT_PROMPTS, self.test_size) + 90 * self.test_size
        prompts = self.steps * self.batch_size + tested / 3
        work = prompts * self.layers * self.width * (self.width + 100)
        if gpu:
            return 10 + self.steps * self.layers * 2.5e-4 + work * 2e-11
        return 3 + work * 3e-8 * {"transformer": 1, "mamba": 2.6, "mlp": 0.35, "kan": 1.25}[self.architecture]

    def gigabytes(self) -> float:
        activations = 2 * POINTS * self.batch_size * self.layers * (100 * self.width + 1000 * self.heads)
        return 1 + (activations + 250 * self.layers * self.width**2 + 4e5 * self.batch_size) / 1e9


def with_references(configs: Iterable[ICLConfig]) -> list[RunConfig]:
    """The models, each once whether or not it keeps its weights, and then the reference predictors for their mixes."""
    models: dict[ICLConfig, ICLConfig] = {}
    for config in configs:
        models.setdefault(config.changed(keep_weights=False), config)
    return [*models.values(), *dict.fromkeys(config.reference for config in models)]
