"""Computing runs on this machine, side by side as far as its cores, memory and GPUs allow."""

import sys
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from helpers.runs.compute import Job, compute
from helpers.runs.machine import Machine, Share
from helpers.runs.progress import Progress
from helpers.runs.worker import Worker


def compute_here(jobs: Sequence[Job], machine: Machine) -> None:
    """A lone CPU run is computed in this process, where its own progress bars show and a debugger can reach it."""
    first = jobs[0]
    if len(jobs) == 1 and not machine.uses_gpu(first.config) and first.threads in (None, machine.cores):
        print(f"Computing run {first.id} ({first.config.experiment}).", file=sys.stderr)
        compute(first)
    else:
        _compute_in_workers(jobs, machine)


def _compute_in_workers(jobs: Sequence[Job], machine: Machine) -> None:
    waiting = list(jobs)
    running: dict[Future[str | None], tuple[Job, Share, Worker]] = {}
    workers: list[Worker] = []
    progress = Progress([job.config for job in jobs], machine)

    def retire(worker: Worker) -> None:
        worker.stop()
        workers.remove(worker)

    def start_what_fits() -> None:
        idle = [worker for worker in workers if all(worker is not busy for _, _, busy in running.values())]
        while start := _next(waiting, [share for _, share, _ in running.values()], machine):
            job, share = start
            worker = next((w for w in idle if (w.share.threads, w.share.gpus) == (share.threads, share.gpus)), None)
            if worker:
                idle.remove(worker)
            else:
                workers.append(worker := Worker(share))
            waiting.remove(job)
            running[threads.submit(worker.compute, job)] = job, share, worker
        for worker in idle:
            retire(worker)

    threads = ThreadPoolExecutor(len(jobs))
    try:
        start_what_fits()
        while running:
            ended = wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done
            for future in ended:
                job, _, worker = running.pop(future)
                failure = future.result()
                # torch keeps memory and compiled code, so each of its runs starts in a clean process.
                if failure or job.config.needs_torch:
                    retire(worker)
                if not failure:
                    job.log.unlink(missing_ok=True)
                progress.finish(job.id, failure, job.log)
            if ended:
                start_what_fits()
            progress.show({job.id: job.log for job, _, _ in running.values()})
    finally:
        for worker in list(workers):
            retire(worker)
        threads.shutdown()
        progress.close()
    progress.raise_failures()


def _next(waiting: Sequence[Job], held: Sequence[Share], machine: Machine) -> tuple[Job, Share] | None:
    """The first job that fits. One that another process is computing comes last, so two commands divide a grid."""
    if not machine.gpus and sum(share.threads for share in held) >= machine.cores:
        return None
    taken = None
    for job in waiting:
        if share := machine.share(job.config, held, len(waiting), job.threads):
            if not job.taken():
                return job, share
            taken = taken or (job, share)
    return taken
