"""Fits one cell and stores its predictions."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.contract.outputs import method_outputs, predicted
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
        held_out, arrays = predicted(method, validation.inputs), method_outputs(method, data.test)
        if "decisions" not in arrays:
            scores = arrays["scores"]
            matching = scores.ndim == 2
            decisions = (
                scores.argmax(1) if matching else scores >= best_f1_threshold(validation.labels, held_out)
            )
            arrays["decisions"] = decisions.astype(np.int8)
        if data.swapped is not None:
            arrays["swapped"] = predicted(method, data.swapped)
        if cell.represent:
            arrays["representations"] = method.represent(data.test)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    merit = validation_merit(validation.labels, held_out)
    details = {"device": device.partition(":")[0], "merit": merit, "quality": data.quality, "tuned": {}}
    (folder / DETAILS).write_text(json.dumps(details))


def validation_merit(labels: np.ndarray, scores: np.ndarray) -> float:
    """What tuning maximises: AUROC for an outcome, and macro F1 for matching."""
    from sklearn.metrics import f1_score, roc_auc_score

    if scores.ndim == 2:
        return float(f1_score(labels, scores.argmax(axis=1), average="macro"))
    return float(roc_auc_score(labels, scores)) if len(np.unique(labels)) == 2 else 0.5
