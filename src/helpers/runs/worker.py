"""A process that computes runs for its parent, and dies with it.

Jobs arrive on standard input. Only the parent holds the other end of that pipe, so it closes when the parent ends in
any way, SIGKILL included, and the worker then stops at once. Unlike `multiprocessing`, this does not import the
parent's main module, so it works the same from a script, a command and Jupyter.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress

import psutil

from helpers.runs.compute import Job, compute, explain
from helpers.runs.machine import Share

THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Ctrl-C reaches the whole process group, and it is the parent that answers it.
START = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from helpers.runs.worker import serve; serve()"


class Worker:
    """The parent's handle on a worker process that keeps to one share of the machine."""

    def __init__(self, share: Share) -> None:
        self.share = share
        environment = os.environ | dict.fromkeys((*THREAD_SETTINGS, "RAYON_NUM_THREADS"), str(share.threads))
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        if share.gpus:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            names = [visible.split(",")[index] if visible else str(index) for index in share.gpus]
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(names)
        command = [sys.executable, "-P", "-u", "-X", "utf8", "-c", START]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def compute(self, job: Job) -> str | None:
        """Blocks until the run is stored, or returns why it failed."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(pickle.dumps(job), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except EOFError, OSError, ValueError:
            status = self.process.wait()
        if status >= 0:
            return f"Its process exited with status {status}."
        hint = ", most often a sign that memory ran out" if -status == signal.SIGKILL else ""
        return f"Its process was ended by {signal.Signals(-status).name}{hint}."

    def stop(self) -> None:
        _kill_family(self.process.pid)
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()


def _kill_family(pid: int) -> None:
    """A run may have started processes of its own, such as compilers."""
    with suppress(psutil.NoSuchProcess):
        head = psutil.Process(pid)
        if os.getpid() not in (pid, head.ppid()):
            return  # it has already ended, and its number has been reused
        for process in (*head.children(recursive=True), head):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def serve() -> None:
    """The worker's side. Each run's output goes to its log, which leaves the original standard output for replies."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError):
                while True:
                    jobs.put(pickle.load(requests))
        finally:
            _kill_family(os.getpid())

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job: Job = pickle.loads(jobs.get())
        failure = None
        try:
            with job.log.open("ab") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            compute(job)
        except Exception as error:
            failure = explain(error)
            with suppress(OSError):  # the disk may be full
                traceback.print_exc()
        replies.write(pickle.dumps(failure))
