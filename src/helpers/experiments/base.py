"""What every experiment gives the store: a config that names a run, and the outcome of computing it.

The experiment called NAME lives in `helpers.experiments.NAME`. Its `run.py` defines
`run(config, scratch: Path) -> Outcome`, and may define `prepare(config) -> None`, which downloads what the run needs.
`scratch` outlives an interrupted call, so that the next one can resume from what was saved there.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict


class RunConfig(BaseModel):
    """Everything that decides one run's result, and nothing about where it is computed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    experiment: ClassVar[str]
    version: ClassVar[int] = 1
    """Goes up when the meaning of a result changes."""
    added_later: ClassVar[tuple[str, ...]] = ()
    """Fields left out of the id while at their default, so that adding one does not rename stored runs."""
    needs_torch: ClassVar[bool] = True
    slowdown_without_bf16: ClassVar[float] = 1
    """How many times `seconds` the run takes on a CPU that cannot multiply in bf16."""

    def identity(self) -> dict[str, Any]:
        """The config as it is hashed and stored. It holds no path: a reader's file stands by its content."""
        fields = type(self).model_fields
        unchanged = {name for name in self.added_later if getattr(self, name) == fields[name].default}
        return self.model_dump(mode="json", exclude=unchanged)

    @property
    def id(self) -> str:
        text = json.dumps([self.experiment, self.version, self.identity()], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def seconds(self, gpu: bool) -> float:
        """The rough time that the run takes on one recent CPU core, or on one data-centre GPU."""
        raise NotImplementedError

    def gigabytes(self) -> float:
        """The rough memory that the run needs on its device."""
        return 1.0

    def check(self) -> None:
        """Raise `UserError` if the run cannot work. Called on every missing run before the first one starts."""


@dataclass
class Outcome:
    """A finished run, ready to store."""

    tables: dict[str, pd.DataFrame]
    """Stored as NAME.parquet. `scores` has the score table's columns, less `run`."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """For the manifest: the device, the model's revision, a hash of the examples used, a parent run."""
    files: dict[str, Path] = field(default_factory=dict)
    """Files or folders in `scratch` to keep, such as weights, by their name in the run's folder."""
