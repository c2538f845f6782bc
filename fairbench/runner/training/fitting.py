"""Fits one cell and stores its predictions."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.contract.inputs import Inputs, Part
from fairbench.discovery.registry import Registry
from fairbench.protocol.operating_points import best_f1_threshold
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.compute import one_thread
from fairbench.runner.training.fold_data import fold_data
from fairbench.support import cache

STAGE = "predictions"
ARRAYS = "predictions.npz"
DETAILS = "details.json"


def fit_cell(cell: Cell, registry: Registry, device: str) -> Path:
    """The folder of a cell's predictions, with its settings as they stand."""
    return cache.entry(STAGE, cell.key, partial(_fit, cell, registry, device))


def read_details(folder: Path) -> dict[str, Any]:
    return json.loads((folder / DETAILS).read_bytes())


def _fit(cell: Cell, registry: Registry, device: str, folder: Path) -> None:
    data = fold_data(cell, registry, device)
    method, training = cell.method.build(registry), data.training
    if cell.base:
        # Building it once imports its libraries, which must happen before threads are limited.
        cell.base.build(registry)
        training = replace(training, new_base=partial(cell.base.build, registry))
    # Its own copy, which the method cannot have altered.
    validation = training.validation.take(np.arange(len(training.validation)))
    with one_thread():
        method.fit(training)
        held_out, scores = _predict(method, validation.inputs), _predict(method, data.test)
        arrays = {"scores": scores, "decisions": _decide(method, data.test, scores, validation, held_out)}
        if data.swapped is not None:
            arrays["swapped"] = _predict(method, data.swapped)
        if cell.represent:
            arrays["representations"] = method.represent(data.test)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    merit = validation_merit(validation.labels, held_out)
    details = {"device": device.partition(":")[0], "merit": merit, "quality": data.quality, "tuned": {}}
    (folder / DETAILS).write_text(json.dumps(details))


def _predict(method: Any, inputs: Inputs) -> np.ndarray:
    scores = np.asarray(method.predict(inputs), dtype=np.float64)
    shape = (len(inputs), 3) if inputs.pairs else (len(inputs),)
    if scores.shape != shape:
        raise ValueError(f"predict must return the shape {shape}, not {scores.shape}")
    if not np.all((scores >= 0) & (scores <= 1)):
        raise ValueError("predict must return probabilities, but some are missing or outside 0 to 1")
    return scores


def _decide(
    method: Any, test: Inputs, scores: np.ndarray, validation: Part, held_out: np.ndarray
) -> np.ndarray:
    if hasattr(method, "decide"):
        decisions = np.asarray(method.decide(test, scores.copy()))
        if decisions.shape != (len(test),) or not np.isin(decisions, range(3 if test.pairs else 2)).all():
            raise ValueError("decide must return one label for each example")
    elif test.pairs:
        decisions = scores.argmax(axis=1)
    else:
        decisions = scores >= best_f1_threshold(validation.labels, held_out)
    return decisions.astype(np.int8)


def validation_merit(labels: np.ndarray, scores: np.ndarray) -> float:
    """What tuning maximises: AUROC for an outcome, and macro F1 for matching."""
    from sklearn.metrics import f1_score, roc_auc_score

    if scores.ndim == 2:
        return float(f1_score(labels, scores.argmax(axis=1), average="macro"))
    return float(roc_auc_score(labels, scores)) if len(np.unique(labels)) == 2 else 0.5
