"""Brings a set of cells into the cache: shared preparation first, then each cell after those it reads."""

from collections import ChainMap, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from fairbench.contract.settings import validate
from fairbench.discovery.choice import plugin_modules
from fairbench.discovery.registry import Registry
from fairbench.discovery.source_digest import source_stamps
from fairbench.runner.executors.slurm import SlurmExecutor
from fairbench.runner.executors.slurm_settings import SlurmSettings
from fairbench.runner.training.cell import Cell, Job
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
PREPARATIONS: list[tuple[str, str, Callable[[Cell], str | None]]] = [
    ("text", "Preparing notes", _text_key),
    ("series", "Generating series", _series_key),
]


def execute(cells: Sequence[Cell], study: Study, registry: Registry) -> dict[str, str]:
    """Store these cells and those they depend on, and return why any failed, by key.

    One failure stops only the cells that depend on it.
    """
    slurm = validate("slurm", SlurmSettings, study.overrides("slurm"))
    pending = _pending(cells)
    failures: dict[str, str] = {}
    if not pending:
        return failures
    names = {name for cell in pending.values() for name in cell.plugins}
    stamps = {name: source_stamps(plugin_modules(registry.find(name))) for name in names}
    alone = len({cell.method.name for cell in cells}) == 1

    def run(stage: Any, description: str, sharing: Mapping[str, list[str]]) -> None:
        """One job for each list of pending cells' keys."""
        groups = list(sharing.values())
        jobs = [job(stage, pending[group[0]]) for group in groups]
        for position, failure in track(executor.run(jobs), description, len(jobs)) if jobs else ():
            if failure is None:
                continue
            message, is_users = failure
            if is_users and alone:
                raise UserError(message)
            failures.update(dict.fromkeys(groups[position], message))

    def job(stage: Any, cell: Cell) -> Job:
        code = dict(ChainMap(*(stamps[name] for name in cell.plugins)))
        return Job(stage=stage, cell=cell, device=study.device, code=code)

    with closing(_executor(study, slurm, registry)) as executor:
        for stage, description, shared_key in PREPARATIONS:
            sharing: dict[str, list[str]] = {}
            for key, cell in pending.items():
                if key not in failures and (shared := shared_key(cell)):
                    sharing.setdefault(shared, []).append(key)
            run(stage, description, sharing)
        needs = {key: [other.key for other in cell.dependencies()] for key, cell in pending.items()}
        while needs:
            ready = [key for key, needed in needs.items() if needs.keys().isdisjoint(needed)]
            for key in ready:
                if reason := next((failures[other] for other in needs.pop(key) if other in failures), None):
                    failures[key] = reason
            trains = any(not pending[key].reads for key in ready)
            run(
                "train",
                "Training" if trains else "Combining scores",
                {k: [k] for k in ready if k not in failures},
            )
    return failures


def _pending(cells: Sequence[Cell]) -> dict[str, Cell]:
    """Those of these cells, and of the cells behind them, that are not stored yet, by key."""
    pending: dict[str, Cell] = {}
    seen, waiting = set(), deque(cells)
    while waiting:
        cell = waiting.popleft()
        if (key := cell.key) not in seen and not cache.find(cell.stage, key):
            pending[key] = cell
            waiting += cell.dependencies()
        seen.add(key)
    return pending


def _executor(study: Study, slurm: SlurmSettings, registry: Registry) -> "LocalExecutor | SlurmExecutor":
    if study.executor == "slurm":
        return SlurmExecutor(slurm, study.jobs)
    from fairbench.runner.executors.local import LocalExecutor

    return LocalExecutor(registry, study.jobs, study.device)
