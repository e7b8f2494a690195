"""What a run on a pretrained model records about itself."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.experiments.pretrained.data import fingerprint
from helpers.experiments.pretrained.resuming import require_same_examples
from helpers.lm.model import LanguageModel
from helpers.lm.training import Trainer


def provenance(lm: LanguageModel, examples: Iterable[str], scratch: Path) -> dict[str, Any]:
    """Call it before the work, which must not resume on other examples."""
    require_same_examples(scratch, seen := fingerprint(examples))
    return {
        "device": lm.device.type,
        "dtype": str(lm.dtype).removeprefix("torch."),
        "model_revision": lm.revision,
        "examples": seen,
    }


def losses(trainer: Trainer) -> pd.DataFrame:
    steps = np.arange(1, len(trainer.losses) + 1, dtype=np.int32)
    return pd.DataFrame({"step": steps, "loss": np.array(trainer.losses, np.float32)})
