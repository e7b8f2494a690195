"""A training mix and its test prompts: all that the reference predictors depend on."""

from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from helpers.errors import did_you_mean
from helpers.experiments.base import RunConfig
from helpers.icl.functions import FUNCTIONS, FunctionClass, Mix, evenly, in_order, pairs, singles


class MixConfig(RunConfig):
    """Settings that cannot matter to an arm are reset, so that equal runs have equal ids."""

    arm: Literal["baseline", "comfunclearner", "reverse"] = "baseline"
    """Trains on five single functions; on four and one pair; or on the six pairs alone."""
    functions: tuple[str, ...] = ("sin", "cos", "sin2", "cos2", "sin3")
    """Four bases, of which the first two are the pair seen in training, then the Baseline's fifth class."""
    operation: Literal["sum", "product", "composition"] = "sum"
    share: float = Field(0.2, ge=0, le=1)
    """Of the ComFuncLearner's prompts that come from its pair."""
    test_size: int = Field(512, ge=8)
    """Prompts in each test set."""

    @field_validator("functions")
    @classmethod
    def _five_known_functions(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in FUNCTIONS:
                raise ValueError(f'there is no function "{name}". {did_you_mean(name, FUNCTIONS)}')
        if len(names) != 5 or len(set(names)) != 5:
            raise ValueError("it takes five different names: four bases, the seen pair first, then a spare")
        return names

    @model_validator(mode="after")
    def _drop_what_cannot_matter(self) -> MixConfig:
        names, has_pair = self.functions, self.arm == "comfunclearner" and self.share > 0
        bases = (*in_order(names[:2]), *in_order(names[2:4])) if has_pair else in_order(names[:4])
        self._reset(functions=(*bases, names[4]))
        if self.arm != "comfunclearner":
            self._reset(share=MixConfig.model_fields["share"].default)
        if not has_pair and self.arm != "reverse":
            self._reset(operation="sum")
        return self

    def _reset(self, **values: Any) -> None:
        self.__dict__.update(values)  # the config is frozen, but still being made

    @property
    def bases(self) -> tuple[str, ...]:
        return in_order(self.functions[:4])

    @property
    def mix(self) -> Mix:
        """What the arm trains on."""
        if self.arm == "baseline":
            return evenly(singles(self.functions))
        if self.arm == "reverse":
            return evenly(pairs(self.bases, self.operation))
        pair = FunctionClass(self.functions[:2], self.operation)
        return evenly(singles(self.bases), 1 - self.share) | evenly([pair], self.share)

    @property
    def reference(self) -> ReferenceConfig:
        """The run of the reference predictors for this mix."""
        return ReferenceConfig(**{name: getattr(self, name) for name in MixConfig.model_fields})


class ReferenceConfig(MixConfig):
    experiment: ClassVar[str] = "icl_reference"
    needs_torch: ClassVar[bool] = False

    def seconds(self, gpu: bool) -> float:
        return 1 + self.test_size * sum(0.001 if trained.kind == "single" else 0.02 for trained in self.mix)
