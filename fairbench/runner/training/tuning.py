"""Tunes one cell on its own validation part.

Each trial is an ordinary cached cell and the sampler is seeded, so a repeated search replays the finished
trials and carries on from there.
"""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from fairbench.contract.plugins import Range
from fairbench.contract.records import MATCH
from fairbench.discovery.registry import Registry
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.fitting import fit_cell
from fairbench.runner.training.stored import ARRAYS, DETAILS, stored_arrays, stored_details
from fairbench.scoring import Outcomes, Predictions, score
from fairbench.support import cache


def tune_cell(cell: Cell, registry: Registry, device: str) -> Path:
    return cache.entry(cell.stage, cell.key, partial(_store_best, cell, registry, device))


def _store_best(cell: Cell, registry: Registry, device: str, folder: Path) -> None:
    """An inner cell is not searched: it takes the settings that its outer cell chose."""
    if cell.inner:
        tuned, failed = stored_details(cell.with_inner(None))["tuned"], list[str]()
    else:
        tuned, failed = _search(cell, registry, device)
    best = _with_settings(cell, tuned)
    shutil.copy(fit_cell(best, registry, device) / ARRAYS, folder)
    details = stored_details(best)
    details |= {"tuned": details["tuned"] | tuned, "failed_trials": failed}
    (folder / DETAILS).write_text(json.dumps(details))


def _search(cell: Cell, registry: Registry, device: str) -> tuple[dict[str, Any], list[str]]:
    """The best settings, and the kind of error of each trial that failed."""
    assert cell.tuning
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=cell.fold_seed))
    space, metric = _space(cell, registry), cell.tuning.metric.build(registry)
    failures: list[Exception] = []

    def merit(settings: dict[str, Any]) -> float:
        """Settings that the method cannot be fitted with lose to any that it can."""
        trial = _with_settings(cell, settings)
        try:
            fit_cell(trial, registry, device)
        except OSError:
            # A full disk says nothing about the settings.
            raise
        except Exception as error:
            failures.append(error)
            return -np.inf
        return validation_merit(trial, metric)

    # The first trial is the untuned method, which later ones must beat.
    best: dict[str, Any] = {}
    best_merit = merit(best)
    for _ in range(cell.tuning.trials - 1):
        trial = study.ask()
        settings = {name: _suggest(trial, name, values) for name, values in space.items()}
        found = merit(settings)
        study.tell(trial, found)
        if found > best_merit:
            best, best_merit = settings, found
    if len(failures) == cell.tuning.trials:
        raise failures[0]
    return best, [type(error).__name__ for error in failures]


def validation_merit(cell: Cell, metric: Any) -> float:
    """The metric on a stored cell's validation part, signed so that more is better; 0 if undefined."""
    cohort, scores = cell.cohort().take(cell.examples().validation), stored_arrays(cell)["validation_scores"]
    if cohort.kind == "matching":
        predictions = Predictions(scores=scores[:, MATCH], decisions=scores.argmax(axis=1))
    else:
        predictions = Predictions(
            scores=scores, decisions=scores >= OperatingPoint().threshold(cohort.labels, scores)
        )
    outcomes = Outcomes(
        labels=cohort.labels,
        attributes=cohort.attributes,
        patients=np.arange(len(cohort)),
        classes=cohort.classes,
    )
    found = score(outcomes, predictions, {"merit": metric}, resamples=0).metrics["merit"]
    return (found.value or 0) * (1 if found.higher_is_better else -1)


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
