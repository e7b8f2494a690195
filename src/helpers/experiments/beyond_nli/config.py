"""One analysis of one published table."""

from typing import ClassVar, Literal

from pydantic import Field

from helpers.experiments.base import RunConfig


class TableConfig(RunConfig):
    experiment: ClassVar[str] = "beyond_nli"
    version: ClassVar[int] = 2
    needs_torch: ClassVar[bool] = False

    regressor: Literal["gam", "linear", "mlp"] = "gam"

    def seconds(self, gpu: bool) -> float:
        return 3.0


class VisionConfig(TableConfig):
    """The image classifiers of PyTorch Image Models, with ImageNet's validation set as the in-domain one."""

    table: Literal["timm"] = "timm"
    models: Literal["all", "ImageNet only", "more data"] = "all"
    """By the training data that a model's name declares."""
    scale: Literal["accuracy", "probit"] = "accuracy"

    @property
    def label(self) -> str:
        return ", ".join([self.models.replace("all", "all models"), self.regressor, self.scale])


class PretrainingConfig(TableConfig):
    """Pythia-410M's checkpoints. Pretraining has no in-domain test score here, so something must stand in for one."""

    table: Literal["pythia"] = "pythia"
    stand_in: Literal["LAMBADA log-likelihood", "LAMBADA accuracy", "log step"] = "LAMBADA log-likelihood"
    tasks: tuple[str, ...] = Field(
        ("arc_easy", "arc_challenge", "piqa", "sciq", "logiqa", "winogrande", "wsc"), min_length=2
    )
    first_step: int = Field(0, ge=0)

    @property
    def label(self) -> str:
        return ", ".join([self.stand_in, self.regressor] + [f"from step {self.first_step}"] * (self.first_step > 0))
