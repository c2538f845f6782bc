"""Fits one cell and stores its scores."""

import json
from collections import ChainMap
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fairbench.contract.outputs import method_outputs, predicted, scores_of
from fairbench.discovery.registry import Registry
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.compute import one_thread
from fairbench.runner.training.fold_data import fold_data
from fairbench.runner.training.stored import ARRAYS, DETAILS, stored_details
from fairbench.support import cache
from fairbench.support.isolation import isolated


def fit_cell(cell: Cell, registry: Registry, device: str) -> Path:
    """Fit a cell with its settings as they stand, unless it is stored already, and return its folder."""
    with isolated("It"):
        return cache.entry(cell.stage, cell.key, partial(_fit, cell, registry, device))


def _fit(cell: Cell, registry: Registry, device: str, folder: Path) -> None:
    data = fold_data(cell, registry, device)
    method, training = cell.method.build(registry), data.training
    if cell.base:
        # Building it once imports its libraries, which must happen before threads are limited.
        cell.base.build(registry)
        training = replace(training, new_base=partial(cell.base.build, registry))
    # Its own copy, which the method cannot have altered.
    validation = training.validation.inputs.take(np.arange(len(training.validation)))
    read = [stored_details(other.with_inner(cell.inner)) for other in cell.reads.values()]
    with one_thread():
        method.fit(training)
        arrays = {f"validation_{name}": values for name, values in scores_of(method, validation).items()}
        arrays |= method_outputs(method, data.test)
        if data.swapped is not None:
            arrays["swapped"] = predicted(method, data.swapped)
        if cell.represent:
            arrays["representations"] = method.represent(data.test)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    details = {
        "device": device.partition(":")[0],
        "quality": dict(ChainMap(data.quality, *(other["quality"] for other in read))),
        "tuned": dict(ChainMap(*(other["tuned"] for other in read))),
    }
    (folder / DETAILS).write_text(json.dumps(details))
