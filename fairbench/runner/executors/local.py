"""Runs jobs on this machine, one single-threaded process per core."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from fairbench.discovery.registry import Registry, installed
from fairbench.runner.training.cell import Job
from fairbench.runner.training.compute import gpu_count, resolve_device
from fairbench.runner.training.worker import Failure, work, work_remotely

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Each process holds a CUDA context of its own, which takes GPU memory.
JOBS_PER_GPU = 4
DIED = (
    "its worker process died, perhaps for lack of memory. Repeat the command, with fewer --jobs if need be."
)


class LocalExecutor:
    """Runs jobs in worker processes. Each is a pool of one, so that its death costs only its own job."""

    def __init__(self, registry: Registry, jobs: int | None, device: str) -> None:
        self.registry = registry
        self.gpus = gpu_count() if resolve_device(device) == "cuda" else 0
        self.width = jobs or min(cpu_count(), JOBS_PER_GPU * self.gpus or cpu_count())
        self.pools: dict[int, Any] = {}
        # Between jobs, loky replaces a worker that has grown by 300 MB. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Failure | None]]:
        """Yield each job's position and failure as it ends."""
        # Text stays here to use every core, and a method passed as an object exists nowhere else.
        remote = [
            position
            for position, job in enumerate(jobs)
            if job.stage != "text" and installed().plugins.keys() >= set(job.cell.plugins)
        ]
        if min(self.width, len(remote)) < 2:
            remote = []
        yield from self._run_in_workers(jobs, remote[::-1])
        for position in sorted(set(range(len(jobs))) - set(remote)):
            yield position, work(jobs[position], self.registry)

    def close(self) -> None:
        while self.pools:
            self.pools.popitem()[1].shutdown(kill_workers=True)

    def _run_in_workers(
        self, jobs: Sequence[Job], waiting: list[int]
    ) -> Iterator[tuple[int, Failure | None]]:
        idle = list(reversed(range(self.width)))
        running: dict[Future[Failure | None], tuple[int, int]] = {}
        while waiting or running:
            while waiting and idle:
                slot, position = idle.pop(), waiting.pop()
                running[self._submit(slot, jobs[position])] = slot, position
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, position = running.pop(future)
                idle.append(slot)
                try:
                    yield position, future.result()
                except BrokenProcessPool:
                    yield position, (DIED, False)

    def _submit(self, slot: int, job: Job) -> Future[Failure | None]:
        job = job.model_copy(update={"device": f"cuda:{slot % self.gpus}" if self.gpus else "cpu"})
        if slot not in self.pools:
            self.pools[slot] = ProcessPoolExecutor(
                1, initializer=_follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
            )
        try:
            return self.pools[slot].submit(work_remotely, job.model_dump_json())
        except BrokenProcessPool:
            del self.pools[slot]
            return self._submit(slot, job)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
