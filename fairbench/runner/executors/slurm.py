"""Runs jobs as Slurm job arrays, through submitit. The nodes must see the same cache and environment."""

import math
import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fairbench.runner.executors.slurm_settings import SlurmSettings
from fairbench.support import cache
from fairbench.support.errors import RunError, UserError

if TYPE_CHECKING:
    from fairbench.runner.training.cell import Job
    from fairbench.runner.training.worker import Failure

POLL_SECONDS = 1.0
QUEUE_SECONDS = 20
# A finished job's result can take a minute to show on a shared disk.
ABSENCES_OF_LOST_JOB = 4
# Slurm's default MaxArraySize is 1001.
LARGEST_ARRAY = 1000


class SlurmExecutor:
    def __init__(self, settings: SlurmSettings, jobs: int | None) -> None:
        try:
            import submitit
        except ImportError:
            raise UserError(
                '--executor slurm needs submitit: run pip install ".[slurm]" in the clone.'
            ) from None
        # Under the cache, because jobs' logs are as private as the rest.
        self.folder = cache.stage_folder("slurm") / uuid.uuid4().hex
        try:
            kind = submitit.SlurmExecutor if settings.cluster == "slurm" else submitit.LocalExecutor
            self.executor = kind(self.folder)
        except RuntimeError:
            raise UserError(
                "Slurm's commands are not on PATH. Run on a login node, or drop --executor."
            ) from None
        self.settings = settings
        if settings.cluster == "local":
            self.executor.update_parameters(timeout_min=settings.minutes)
        elif jobs:
            self.executor.update_parameters(array_parallelism=jobs)
        self.running: dict[int, Any] = {}
        self.queue = _Queue() if settings.cluster == "slurm" else None

    def run(self, jobs: Sequence["Job"]) -> Iterator[tuple[int, "Failure | None"]]:
        """Yield each job's position and failure as it ends."""
        for start in range(0, len(jobs), LARGEST_ARRAY):
            self.running = dict(enumerate(self._submit(jobs[start : start + LARGEST_ARRAY]), start))
            while self.running:
                time.sleep(POLL_SECONDS)
                for position, job in list(self.running.items()):
                    if job.paths.result_pickle.exists() or self._is_lost(job):
                        yield position, self._outcome(self.running.pop(position))

    def close(self) -> None:
        for job in self.running.values():
            job.cancel(check=False)

    def _submit(self, jobs: Sequence["Job"]) -> list[Any]:
        from submitit.core.utils import FailedJobError

        from fairbench.runner.training.worker import work_remotely

        if self.settings.cluster == "slurm":
            self.executor.update_parameters(**self.settings.request(for_text=jobs[0].stage == "text"))
        try:
            return self.executor.map_array(work_remotely, [job.model_dump_json() for job in jobs])
        except FailedJobError as error:
            raise RunError(
                f"Slurm refused the jobs: {str(error).strip()}. See `fairbench describe slurm`."
            ) from None

    def _is_lost(self, job: Any) -> bool:
        return self.queue.has_lost(job.job_id) if self.queue else job.done()

    def _outcome(self, job: Any) -> "Failure | None":
        from submitit.core.utils import UncompletedJobError

        if job.paths.result_pickle.exists():
            with suppress(UncompletedJobError):
                return job.result()
        advice = "Repeat the command, with more slurm.minutes or slurm.memory_gb if need be."
        return f"Slurm job {job.job_id} ended unfinished (logs in {self.folder}). {advice}", False


class _Queue:
    """Finds lost jobs with squeue. Submitit asks sacct, and so waits for ever where no accounts are kept."""

    def __init__(self) -> None:
        self.asked = -math.inf
        self.absences: dict[str, int] = {}

    def has_lost(self, job_id: str) -> bool:
        self.absences.setdefault(job_id, 0)
        if time.monotonic() - self.asked >= QUEUE_SECONDS:
            self.asked = time.monotonic()
            command = ["squeue", "--noheader", "--array", "--me", "--all", "--format=%i"]
            listed = subprocess.run(command, capture_output=True, text=True, check=False)
            if listed.returncode == 0:
                queued = set(listed.stdout.split())
                self.absences = {job: 0 if job in queued else n + 1 for job, n in self.absences.items()}
        return self.absences[job_id] >= ABSENCES_OF_LOST_JOB
