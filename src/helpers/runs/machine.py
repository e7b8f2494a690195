"""What this machine has, and the share of it that a run is given."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import psutil

from helpers.errors import UserError
from helpers.experiments.base import RunConfig

GIGABYTE = 1e9
CPU_INFO = Path("/proc/cpuinfo")
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
GPU_PROBE = """
import torch
print([torch.cuda.get_device_properties(i).total_memory for i in range(torch.cuda.device_count())])
"""


@dataclass(frozen=True)
class Share:
    """What one run holds while it is computed."""

    threads: int
    gigabytes: float = 0.0
    """Of main memory."""
    gpus: tuple[int, ...] = ()


@dataclass(frozen=True)
class Machine:
    cores: int
    gigabytes: float
    gpus: tuple[float, ...] = ()
    """Each one's memory, in gigabytes."""
    in_use: float = 0.0
    """The main memory that other programs hold. It limits how many runs start together, but refuses none."""
    bf16: bool = True
    """Whether its CPU multiplies in bf16."""

    def uses_gpu(self, config: RunConfig) -> bool:
        return bool(self.gpus) and config.needs_torch

    def seconds(self, config: RunConfig) -> float:
        """The run's rough time on one of this machine's cores or GPUs."""
        gpu = self.uses_gpu(config)
        return config.seconds(gpu) * (1 if gpu or self.bf16 else config.slowdown_without_bf16)

    def require_room(self, config: RunConfig) -> None:
        on_gpu = self.uses_gpu(config)
        room = sum(self.gpus) if on_gpu else self.gigabytes
        if config.gigabytes() > room:
            name = getattr(config, "model", config.experiment)
            raise UserError(
                f"The run of {name} needs about {config.gigabytes():.0f} GB, and this machine has {room:.0f} GB of "
                f"{'GPU ' if on_gpu else ''}memory. Choose a smaller model, or send it to a cluster with --slurm."
            )

    def share(self, config: RunConfig, held: Sequence[Share], waiting: int, threads: int | None = None) -> Share | None:
        """What `config` can start with beside the shares now `held`, or None if it must wait.

        The free cores are divided among as many of the `waiting` runs (this one included) as could start now: one
        each in a long grid, and all of them for a lone run. `threads` asks for a fixed number instead.
        """
        need = config.gigabytes()
        cores = self.cores - sum(share.threads for share in held)
        if self.uses_gpu(config):
            free = [i for i in range(len(self.gpus)) if not any(i in share.gpus for share in held)]
            gpus = [i for i in free if self.gpus[i] >= need][:1]
            if need > max(self.gpus) and len(free) == len(self.gpus):
                gpus = free
            together = min(waiting, len(free) // len(gpus)) if gpus else 0
            return Share(max(1, cores // together), 0.0, tuple(gpus)) if together else None
        memory = self.gigabytes - self.in_use - sum(share.gigabytes for share in held)
        threads = threads and min(threads, self.cores)
        if cores < (threads or 1) or (held and need > memory):
            return None
        together = max(1, int(min(waiting, cores, memory / need if need else cores)))
        return Share(threads or cores // together, need)


def this_machine(configs: Sequence[RunConfig]) -> Machine:
    """GPUs are looked for only if one of the configs could use them."""
    wanted = any(config.needs_torch for config in configs) and has_torch()
    gpus = _gpus(os.environ.get("CUDA_VISIBLE_DEVICES")) if wanted else ()
    memory = memory_gigabytes()
    in_use = max(0.0, memory - psutil.virtual_memory().available / GIGABYTE)
    return Machine(cores(), memory, gpus, in_use, "avx512_bf16" in cpu_info("flags").split())


def cpu_info(field: str) -> str:
    """What Linux says of the processor; empty on other systems."""
    lines = CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(field)), "")


def has_torch() -> bool:
    return find_spec("torch") is not None


def cores() -> int:
    """The physical cores that this process may use. As with `nproc`, OMP_NUM_THREADS overrides the count."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(limit):
        return int(limit)
    import joblib

    return joblib.cpu_count(only_physical_cores=True)


def memory_gigabytes() -> float:
    """Main memory, or a container's limit if that is lower."""
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())]) / GIGABYTE


@cache
def _gpus(visible: str | None) -> tuple[float, ...]:
    """Asked of torch, which knows what it can use, in another process, so that this one holds no GPU memory."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return (memory_gigabytes(),)  # Apple's GPU shares main memory
    if visible == "" or not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return ()
    answer = subprocess.run([sys.executable, "-c", GPU_PROBE], stdout=subprocess.PIPE, text=True, check=True).stdout
    return tuple(size / GIGABYTE for size in json.loads(answer.splitlines()[-1]))
