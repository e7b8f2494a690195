"""Computing one run in this process: once, however many processes want it, and resuming any earlier attempt."""

import errno
import json
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock, Timeout

from helpers.errors import UserError
from helpers.experiments.base import RunConfig
from helpers.runs import machine, provenance
from helpers.runs.save import save

WORK = ".work"
"""The folder, inside a results folder, for locks, logs and unfinished runs."""
RECORD_EVERY_SECONDS = 5


@dataclass(frozen=True)
class Job:
    """A run to compute, and the results folder to put it in. The id is fixed here, in case a reader's file changes."""

    config: RunConfig
    root: Path
    id: str
    threads: int | None = None
    """Rounding can depend on the number of threads, so a run that is resumed or repeated asks for the same number."""

    @classmethod
    def of(cls, config: RunConfig, root: Path, threads: int | None = None) -> Job:
        return cls(config, root, config.id, threads or _read_record(root / WORK / config.id).get("threads"))

    @property
    def folder(self) -> Path:
        return self.root / self.config.experiment / self.id

    @property
    def work(self) -> Path:
        return self.root / WORK / self.id

    @property
    def log(self) -> Path:
        return self.work.with_suffix(".log")

    def lock(self) -> FileLock:
        """The operating system releases it when its holder dies, so none is ever left stale."""
        return FileLock(self.work.with_suffix(".lock"))

    def taken(self) -> bool:
        """Whether some process is computing this run now."""
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True


def runner(config: RunConfig) -> ModuleType:
    """The `run.py` beside the module that defines the config."""
    return import_module(f"{type(config).__module__.rpartition('.')[0]}.run")


def make_work_folder(root: Path) -> None:
    try:
        (root / WORK).mkdir(parents=True, exist_ok=True)
        if not (ignore := root / WORK / ".gitignore").exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
    except OSError as error:
        raise UserError(
            f"Cannot write runs to {root}: {error.strerror}. Set GENBOOK_RESULTS to another folder."
        ) from None


def compute(job: Job) -> None:
    """Compute and store the run, unless another process has done so by the time that this one holds the lock."""
    try:
        if job.taken():
            print(f"Waiting for another process, which is computing run {job.id}.", file=sys.stderr)
        with job.lock():
            if not job.folder.exists():
                _compute(job)
            shutil.rmtree(job.work, ignore_errors=True)
    except Exception as error:
        if not _disk_is_full(error):
            raise
        raise UserError(
            f"The disk filled up during run {job.id}, in {job.root}. Free some space and repeat the command: "
            "the run resumes from its last checkpoint."
        ) from None


def explain(error: Exception) -> str:
    """A failed run's cause, for a list of failures. The traceback is in its log."""
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {str(error).rstrip('.')}."


def _compute(job: Job) -> None:
    scratch = job.work / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    code, threads = provenance.code(), machine.cores()
    _require_unchanged(job)
    # Standard output is for results, such as an exported table.
    with _timed(job.work, threads) as record, redirect_stdout(sys.stderr):
        outcome = runner(job.config).run(job.config, scratch)
    _require_unchanged(job)
    circumstances = {
        "code": code,
        "versions": provenance.versions(),
        "hardware": provenance.hardware(threads),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **{name: record[name] for name in ("seconds", "cpu_seconds", "attempts")},
    }
    save(job.config, outcome, circumstances, job.work / "staging", job.folder)


def _require_unchanged(job: Job) -> None:
    if job.config.id != job.id:
        shutil.rmtree(job.work)  # its checkpoints may mix the old file with the new
        raise UserError(f"A file that run {job.id} reads has changed since the command started. Repeat the command.")


def _disk_is_full(error: BaseException | None) -> bool:
    """safetensors and Arrow report it in exceptions of their own, so the message counts as well as the number."""
    if error is None:
        return False
    by_number = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return by_number or "No space left on device" in str(error) or _disk_is_full(error.__context__)


def _read_record(work: Path) -> dict[str, Any]:
    try:
        return json.loads((work / "attempts.json").read_bytes())
    except OSError, ValueError:
        return {}


@contextmanager
def _timed(work: Path, threads: int) -> Iterator[dict[str, Any]]:
    """Time a run over all of its attempts. The record is written as it goes, since a killed process cannot write it."""
    before = _read_record(work)
    record = {"threads": threads, "attempts": before.get("attempts", 0) + 1}
    started, cpu_started, done = time.monotonic(), time.process_time(), threading.Event()

    def write() -> None:
        record["seconds"] = round(before.get("seconds", 0) + time.monotonic() - started, 2)
        record["cpu_seconds"] = round(before.get("cpu_seconds", 0) + time.process_time() - cpu_started, 2)
        with suppress(OSError):
            (work / "attempts.new").write_text(json.dumps(record))
            (work / "attempts.new").replace(work / "attempts.json")

    def keep_writing() -> None:
        while not done.wait(RECORD_EVERY_SECONDS):
            write()

    write()
    writer = threading.Thread(target=keep_writing, daemon=True)
    writer.start()
    try:
        yield record
    finally:
        done.set()
        writer.join()
        write()
