"""Does one job, in whichever process it lands."""

import traceback
import uuid

from fairbench.discovery.registry import Registry, installed
from fairbench.discovery.source_digest import require_unedited
from fairbench.runner.training.cell import Job
from fairbench.runner.training.compute import resolve_device
from fairbench.runner.training.fitting import fit_cell
from fairbench.runner.training.stages import Stages
from fairbench.support import cache, progress
from fairbench.support.errors import RunError, UserError, describe_os_error
from fairbench.support.isolation import isolated

Failure = tuple[str, bool]
"""What went wrong, and whether it is the user's to mend."""


def work_remotely(description: str) -> Failure | None:
    with progress.without_bars():
        return work(Job.model_validate_json(description), installed())


def work(job: Job, registry: Registry) -> Failure | None:
    """Do a job, leaving its product in the cache, and return its failure if it has one."""
    try:
        with isolated("It"):
            _do(job, registry)
    except (UserError, RunError) as error:
        return str(error), isinstance(error, UserError)
    except OSError as error:
        return describe_os_error(error), False
    except Exception as error:
        log = cache.stage_folder("logs") / f"{uuid.uuid4().hex}.txt"
        log.write_text(traceback.format_exc(), encoding="utf-8")
        return f"{type(error).__name__}: {error} (traceback in {log})", False
    return None


def _do(job: Job, registry: Registry) -> None:
    require_unedited(job.code)
    cell, device = job.cell, resolve_device(job.device)
    stages = Stages(cell, registry, device)
    if job.stage == "text":
        stages.embeddings()
        if "notes" in cell.generators:
            stages.embeddings(paraphrased=True)
    elif job.stage == "series":
        stages.series_counterparts()
    elif cell.tuning:
        from fairbench.runner.training.tuning import tune_cell

        tune_cell(cell, registry, device)
    else:
        fit_cell(cell, registry, device)
