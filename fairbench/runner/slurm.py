"""Runs jobs as Slurm job arrays, through submitit. The nodes must see the same cache and environment."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from fairbench import cache
from fairbench.errors import RunError, UserError
from fairbench.settings import Settings

if TYPE_CHECKING:
    from fairbench.runner.cell import Job
    from fairbench.runner.worker import Failure

POLL_SECONDS = 1.0
# Slurm's default MaxArraySize is 1001.
LARGEST_ARRAY = 1000
WORD = r"^[\w.,:@-]*$"


class SlurmSettings(Settings):
    partition: str = Field("", pattern=WORD, description="Partition; the cluster's default if empty.")
    account: str = Field("", pattern=WORD, description="Account to charge; your default if empty.")
    gpus: int = Field(0, ge=0, le=1, description="GPUs for each job.")
    cpus: int = Field(1, ge=1, description="Cores for each job. Only text preparation uses more than one.")
    memory_gb: int = Field(8, ge=1, description="Memory for each job.")
    minutes: int = Field(240, ge=1, description="Time limit of each job.")
    cluster: Literal["slurm", "local"] = Field(
        "slurm", description="`local` rehearses on this machine, starting every job of a stage at once."
    )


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
            self.executor = submitit.AutoExecutor(self.folder, cluster=settings.cluster)
        except RuntimeError:
            raise UserError(
                "Slurm's commands are not on PATH. Run on a login node, or drop --executor."
            ) from None
        optional = {
            "slurm_partition": settings.partition,
            "slurm_account": settings.account,
            "slurm_gres": settings.gpus and f"gpu:{settings.gpus}",
            "slurm_array_parallelism": jobs,
        }
        self.executor.update_parameters(
            name="fairbench",
            timeout_min=settings.minutes,
            cpus_per_task=settings.cpus,
            mem_gb=settings.memory_gb,
            **{name: value for name, value in optional.items() if value},
        )
        self.running: dict[int, Any] = {}

    def run(self, jobs: Sequence["Job"]) -> Iterator[tuple[int, "Failure | None"]]:
        """Yield each job's position and failure as it ends."""
        for start in range(0, len(jobs), LARGEST_ARRAY):
            self.running = dict(enumerate(self._submit(jobs[start : start + LARGEST_ARRAY]), start))
            while self.running:
                time.sleep(POLL_SECONDS)
                for position in [position for position, job in self.running.items() if job.done()]:
                    yield position, self._outcome(self.running.pop(position))

    def close(self) -> None:
        for job in self.running.values():
            job.cancel(check=False)

    def _submit(self, jobs: Sequence["Job"]) -> list[Any]:
        from submitit.core.utils import FailedJobError

        from fairbench.runner.worker import work_remotely

        try:
            return self.executor.map_array(work_remotely, [job.model_dump_json() for job in jobs])
        except FailedJobError as error:
            raise RunError(
                f"Slurm refused the jobs: {str(error).strip()}. See `fairbench describe slurm`."
            ) from None

    def _outcome(self, job: Any) -> "Failure | None":
        from submitit.core.utils import UncompletedJobError

        try:
            return job.result()
        except UncompletedJobError:
            advice = "Repeat the command, with more slurm.minutes or slurm.memory_gb if need be."
            return f"Slurm job {job.job_id} ended unfinished (logs in {self.folder}). {advice}", False
