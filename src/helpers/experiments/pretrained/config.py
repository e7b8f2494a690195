"""The fields and costs that every run on a pretrained model has."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import field_validator

from helpers.experiments.base import RunConfig
from helpers.experiments.sources import content_hash
from helpers.lm import hub

CORE_FLOPS, GPU_FLOPS = 3e11, 3e14
"""What the engine sustains in bf16."""


def located(name: str) -> str:
    """A reader's file or folder as an absolute path, which means the same in a worker or on a cluster; else `name`."""
    path = Path(name).expanduser()
    return str(path.absolute()) if name and path.exists() else name


def short_name(name: str) -> str:
    """What tables and manifests call a model, set or checkpoint: never a path."""
    return Path(name).name if Path(name).is_absolute() else name


class ModelConfig(RunConfig):
    slowdown_without_bf16: ClassVar[float] = 2

    model: str = "HuggingFaceTB/SmolLM2-135M"

    @field_validator("model")
    @classmethod
    def _locate_model(cls, name: str) -> str:
        return located(name)

    def identity(self) -> dict[str, Any]:
        """A reader's files and folders stand by name, with their hashes under `contents`."""
        contents: list[str] = []

        def without_paths(value: Any) -> Any:
            if isinstance(value, list):
                return [without_paths(each) for each in value]
            if Path(value).is_absolute():
                contents.append(content_hash(value))
            return short_name(value)

        identity = super().identity()
        for field in self.path_fields():
            if identity.get(field):
                identity[field] = without_paths(identity[field])
        return identity | ({"contents": contents} if contents else {})

    def path_fields(self) -> tuple[str, ...]:
        return ("model",)

    def tokens(self) -> float:
        """Roughly how many tokens the run puts through the model, counting a trained token as two and a half."""
        raise NotImplementedError

    def seconds(self, gpu: bool) -> float:
        return 10 + 2e9 * hub.billions(self.model) * self.tokens() / (GPU_FLOPS if gpu else CORE_FLOPS)

    def gigabytes(self) -> float:
        size = hub.billions(self.model)
        return 1.5 + 7 * size if size <= 2 else 4 + 2.2 * size

    def check(self) -> None:
        hub.read_config(self.model)
