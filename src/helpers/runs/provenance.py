"""What a manifest records about the code and the machine. None of it is hashed, and none of it names the machine."""

import hashlib
import platform
import shutil
import subprocess
import sys
from functools import cache
from typing import Any

from helpers.runs.machine import cpu_info, memory_gigabytes
from helpers.settings import PACKAGE

LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "sklearn", "pygam", "torch", "transformers", "peft", "accelerate")


@cache
def code() -> dict[str, Any]:
    """The commit (None outside a checkout), whether the package differs from it, and a hash of the package's source."""
    source = b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")) if "_book" not in path.parts)
    commit = _git("rev-parse", "HEAD") if _git("ls-files", "__init__.py") else None
    return {
        "commit": commit,
        "modified": bool(_git("status", "--porcelain", ".")) if commit else None,
        "source": hashlib.sha256(source).hexdigest()[:16],
    }


def _git(*arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    command = ["git", "--no-optional-locks", "-C", str(PACKAGE), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def versions() -> dict[str, str]:
    """Of Python, and of those libraries that can change a result and have been imported."""
    loaded = {name: str(sys.modules[name].__version__) for name in LIBRARIES if sys.modules.get(name)}
    return {"python": platform.python_version(), **loaded}


def hardware(threads: int) -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpus = range(torch.cuda.device_count() if torch and torch.cuda.is_initialized() else 0)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": cpu_info("model name") or platform.processor(),
        "threads": threads,
        "memory_gb": round(memory_gigabytes()),
        "gpus": [torch.cuda.get_device_name(index) for index in gpus] if torch else [],
    }
