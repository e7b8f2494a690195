"""Computing runs on a Slurm cluster, as job arrays that `submitit` submits."""

import math
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from helpers import settings
from helpers.errors import UserError
from helpers.experiments.base import RunConfig
from helpers.runs.compute import WORK, Job, compute, explain, make_work_folder, runner
from helpers.runs.execute import check, obtain
from helpers.runs.grid import validated
from helpers.runs.machine import Machine
from helpers.runs.progress import Progress
from helpers.runs.store import Run, missing

JOB_NAME = "genbook"
LARGEST_ARRAY = 1000
"""Slurm's default MaxArraySize allows no more."""
LONGEST_POLL_SECONDS = 30


class SlurmOptions(BaseModel):
    """The `slurm:` key of a parameter file. The resources are those of one run."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    hours: PositiveFloat = 12
    """The time limit. It is a number because YAML reads 12:00:00 as the number 43200."""
    gpus: NonNegativeInt | None = None
    """By default, as many GPUs of `gpu_memory_gb` as the run needs."""
    gpu_memory_gb: PositiveFloat = 80
    cpus: PositiveInt = 4
    memory_gb: PositiveFloat | None = None
    """By default, half as much again as the run needs."""
    parallel: PositiveInt = 256
    """The most runs of one array at a time."""
    requeues: NonNegativeInt = 5
    """How often a run that reaches the time limit goes back into the queue."""
    offline: bool = True
    """Keep jobs off the Hugging Face Hub: what they need is fetched before they are submitted."""
    setup: list[str] = []
    """Shell commands that start each job, such as `module load cuda`."""
    sbatch: dict[str, bool | str] = {}
    """Any other `sbatch` flags."""

    def gpus_for(self, config: RunConfig) -> int:
        if not config.needs_torch:
            return 0
        return math.ceil(config.gigabytes() / self.gpu_memory_gb) if self.gpus is None else self.gpus


@dataclass(frozen=True)
class Task:
    """What a compute node is sent."""

    job: Job

    def __call__(self) -> None:
        try:
            compute(self.job)
        except Exception as error:
            with suppress(OSError):
                _failure_file(self.job).write_text(explain(error), encoding="utf-8")
            raise

    def checkpoint(self) -> Any:
        """submitit requeues what this returns, on pre-emption and at the time limit. The state is already on disk."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _options(given: Mapping[str, Any] | None) -> SlurmOptions:
    if not isinstance(given, Mapping | None):
        raise UserError('slurm must hold settings by name, such as "partition: gpu", each on an indented line.')
    return validated(SlurmOptions, given or {}, "slurm")


def slurm_node(options: Mapping[str, Any] | None = None) -> Machine:
    """One job's resources, with memory left to the cluster. `estimate` on this gives the total time to be charged."""
    chosen = _options(options)
    return Machine(chosen.cpus, math.inf, () if chosen.gpus == 0 else (math.inf,))


def run_on_slurm(configs: Iterable[RunConfig], options: Mapping[str, Any] | None = None) -> list[Run]:
    """`obtain`, with the missing runs computed by Slurm. Runs that are already in the queue are only waited for."""
    configs, chosen = list(configs), _options(options)
    if to_do := missing(configs):
        if not shutil.which("sbatch"):
            raise UserError("--slurm needs Slurm's sbatch command, which is not on PATH. Run this on a login node.")
        check(to_do)
        make_work_folder(root := settings.results_dir())
        jobs = [Job.of(config, root) for config in to_do]
        queue = _queue()
        new = [job for job in jobs if _ticket(job) not in queue and not job.folder.exists()]
        for job in new:
            if prepare := getattr(runner(job.config), "prepare", None):
                prepare(job.config)
        for gpus in sorted({chosen.gpus_for(job.config) for job in new}):
            alike = [job for job in new if chosen.gpus_for(job.config) == gpus]
            for start in range(0, len(alike), LARGEST_ARRAY):
                _submit(alike[start : start + LARGEST_ARRAY], gpus, chosen)
        print(
            f"Runs on Slurm: {len(jobs)} ({len(new)} new). Ctrl-C leaves them running, and the same command picks them "
            f"up again. `scancel --me --name {JOB_NAME}` stops them.",
            file=sys.stderr,
        )
        _wait(jobs, slurm_node(options))
    return obtain(configs)


def _submit(jobs: Sequence[Job], gpus: int, options: SlurmOptions) -> None:
    import submitit

    minutes = math.ceil(options.hours * 60)
    memory = options.memory_gb or 1.5 * max(job.config.gigabytes() for job in jobs)
    exports = f"export OMP_NUM_THREADS={options.cpus} SRUN_CPUS_PER_TASK={options.cpus}"
    executor = submitit.SlurmExecutor(_logs(jobs[0]), max_num_timeout=options.requeues)
    executor.update_parameters(
        **options.model_dump(include={"partition", "account", "qos", "constraint"}),
        job_name=JOB_NAME,
        time=minutes,
        signal_delay_s=min(90, minutes * 10),
        ntasks_per_node=1,
        gpus_per_node=None if "gres" in options.sbatch else gpus or None,
        cpus_per_task=options.cpus,
        mem=f"{math.ceil(memory * 1000)}M",
        array_parallelism=options.parallel,
        stderr_to_stdout=True,
        setup=[exports + " HF_HUB_OFFLINE=1" * options.offline, *options.setup],
        additional_parameters={"requeue": True, **options.sbatch},
    )
    for job in jobs:
        _failure_file(job).unlink(missing_ok=True)
    try:
        submitted = executor.submit_array([Task(job) for job in jobs])
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"Slurm refused the jobs. Check the slurm: settings.\n{str(error).strip()}") from None
    for job, ticket in zip(jobs, submitted, strict=True):
        job.work.with_suffix(".slurm").write_text(ticket.job_id)


def _wait(jobs: Sequence[Job], node: Machine) -> None:
    """Asks `squeue`, and not `sacct` as submitit would, because a cluster need not keep accounts."""
    progress = Progress([job.config for job in jobs], node)
    logs = {job.id: _logs(job) / f"{_ticket(job)}_0_log.out" for job in jobs}
    waiting, gone = list(jobs), set()
    try:
        while waiting:
            time.sleep(min(LONGEST_POLL_SECONDS, 1 + (time.monotonic() - progress.started) / 20))
            try:
                queue = _queue()
            except UserError as error:
                print(f"{error} Trying again.", file=sys.stderr)
                continue
            for job in list(waiting):
                # A shared file system can be late to show a run, so a job must be gone at two polls to have failed.
                if job.folder.exists() or job.id in gone:
                    waiting.remove(job)
                    progress.finish(job.id, _failure(job), logs[job.id])
                elif _ticket(job) not in queue:
                    gone.add(job.id)
            progress.show({job.id: logs[job.id] for job in waiting})
    finally:
        progress.close()
    progress.raise_failures()


def _queue() -> list[str]:
    """The ids of this user's pending and running jobs."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise UserError(f"Slurm did not answer: {answer.stderr.strip()}.")
    return answer.stdout.split()


def _ticket(job: Job) -> str | None:
    """The Slurm job that this run was last submitted as."""
    file = job.work.with_suffix(".slurm")
    return file.read_text() if file.exists() else None


def _failure(job: Job) -> str | None:
    if job.folder.exists():
        return None
    if _failure_file(job).exists():
        return _failure_file(job).read_text(encoding="utf-8")
    return f"Slurm job {_ticket(job)} ended without a result: it was cancelled, crashed or ran out of memory."


def _failure_file(job: Job) -> Path:
    return job.work.with_suffix(".failure")


def _logs(job: Job) -> Path:
    return job.root / WORK / "slurm"
