"""Tunes one cell on its own validation part.

Each trial is an ordinary cached cell and the sampler is seeded, so a repeated search replays the finished
trials and carries on from there.
"""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import optuna

from fairbench.contract.plugins import Range
from fairbench.discovery.registry import Registry
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.fitting import ARRAYS, DETAILS, STAGE, fit_cell, read_details
from fairbench.support import cache


def tune_cell(cell: Cell, registry: Registry, device: str) -> Path:
    return cache.entry(STAGE, cell.key, partial(_search, cell, registry, device))


def _search(cell: Cell, registry: Registry, device: str, folder: Path) -> None:
    assert cell.tuning
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=cell.fold_seed))
    space = _space(cell, registry)
    # The first trial is the untuned method, which later ones must beat.
    best = fit_cell(_with_settings(cell, {}), registry, device)
    details = read_details(best)
    for _ in range(cell.tuning.trials - 1):
        trial = study.ask()
        settings = {name: _suggest(trial, name, values) for name, values in space.items()}
        fitted = fit_cell(_with_settings(cell, settings), registry, device)
        found = read_details(fitted)
        study.tell(trial, found["merit"])
        if found["merit"] > details["merit"]:
            best, details = fitted, found | {"tuned": settings}
    shutil.copy(best / ARRAYS, folder)
    (folder / DETAILS).write_text(json.dumps(details))


def _space(cell: Cell, registry: Registry) -> dict[str, Any]:
    """What the method and its base declare, by `plugin.key`."""
    assert cell.tuning
    space: dict[str, Any] = {}
    for use in filter(None, (cell.method, cell.base)):
        spaces = registry.method(use.name).spaces
        declared = spaces.get(cell.tuning.preset, spaces.get("fast", {}))
        space |= {f"{use.name}.{key}": values for key, values in declared.items()}
    return {name: values for name, values in space.items() if name not in cell.tuning.fixed}


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if not isinstance(values, Range):
        # By position, since Optuna's categories cannot be tuples.
        return values[trial.suggest_categorical(name, range(len(values)))]
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(name, values.low, values.high, log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)


def _with_settings(cell: Cell, settings: dict[str, Any]) -> Cell:
    update: dict[str, Any] = {"tuning": None}
    for role in ("method", "base"):
        if use := getattr(cell, role):
            prefix = f"{use.name}."
            own = {
                key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)
            }
            update[role] = use.model_copy(update={"settings": use.settings | own})
    return cell.model_copy(update=update)
