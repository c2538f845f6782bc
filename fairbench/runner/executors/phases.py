"""Brings a set of cells into the cache: shared preparation first, then training."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from fairbench.contract.settings import validate
from fairbench.discovery.choice import plugin_modules
from fairbench.discovery.registry import Registry
from fairbench.discovery.source_digest import source_stamps
from fairbench.runner.executors.slurm import SlurmExecutor, SlurmSettings
from fairbench.runner.training.cell import Cell, Job
from fairbench.runner.training.fitting import STAGE
from fairbench.study import Study
from fairbench.support import cache
from fairbench.support.errors import UserError
from fairbench.support.progress import track

if TYPE_CHECKING:
    from fairbench.runner.executors.local import LocalExecutor


def _text_key(cell: Cell) -> str | None:
    notes = (cell.encoder_identity, cell.prepare.pooling, cell.generators.get("notes"))
    return cell.encoder_identity and cell.stage_key(*notes)


def _series_key(cell: Cell) -> str | None:
    generator = cell.generators.get("series")
    return cell.fold_key(generator, cell.prepare.mice_rounds) if generator else None


# Cells with one key share a job. A cell with no key needs none.
PHASES: list[tuple[Any, str, Callable[[Cell], str | None]]] = [
    ("text", "Preparing notes", _text_key),
    ("series", "Generating series", _series_key),
    ("train", "Training", lambda cell: cell.key),
]


def execute(cells: Sequence[Cell], study: Study, registry: Registry) -> dict[str, str]:
    """Returns why cells failed, by key. One failure stops only the cells that depend on it."""
    slurm = validate("slurm", SlurmSettings, study.overrides("slurm"))
    pending = [cell for cell in cells if not cache.find(STAGE, cell.key)]
    failures: dict[str, str] = {}
    if not pending:
        return failures
    names = {name for cell in pending for name in cell.plugins}
    stamps = {name: source_stamps(plugin_modules(registry.find(name))) for name in names}

    def job(stage: Any, cell: Cell) -> Job:
        code = dict(ChainMap(*(stamps[name] for name in cell.plugins)))
        return Job(stage=stage, cell=cell, device=study.device, code=code)

    with closing(_executor(study, slurm, registry)) as executor:
        for stage, description, shared_key in PHASES:
            sharing: dict[str, list[Cell]] = {}
            for cell in pending:
                if cell.key not in failures and (key := shared_key(cell)):
                    sharing.setdefault(key, []).append(cell)
            groups = list(sharing.values())
            jobs = [job(stage, group[0]) for group in groups]
            for position, failure in track(executor.run(jobs), description, len(jobs)) if jobs else ():
                if failure is None:
                    continue
                message, is_users = failure
                if is_users and len({cell.method.name for cell in cells}) == 1:
                    raise UserError(message)
                failures |= dict.fromkeys((cell.key for cell in groups[position]), message)
    return failures


def _executor(study: Study, slurm: SlurmSettings, registry: Registry) -> "LocalExecutor | SlurmExecutor":
    if study.executor == "slurm":
        return SlurmExecutor(slurm, study.jobs)
    from fairbench.runner.executors.local import LocalExecutor

    return LocalExecutor(registry, study.jobs, study.device)
