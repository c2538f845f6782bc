"""Reads what fitted cells have stored."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.runner.training.cell import Cell
from fairbench.support import cache
from fairbench.support.errors import RunError

ARRAYS = "predictions.npz"
DETAILS = "details.json"


def stored_arrays(cell: Cell) -> dict[str, np.ndarray]:
    """For the test part, `scores` and any of `adjusted`, `decisions`, `swapped` and `representations`; for
    the validation part, `validation_scores` and perhaps `validation_adjusted`."""
    with np.load(_folder(cell) / ARRAYS) as arrays:
        return dict(arrays)


def stored_details(cell: Cell) -> dict[str, Any]:
    """The `device`, the generators' `quality` figures, the settings `tuned`, and any `failed_trials`."""
    return json.loads((_folder(cell) / DETAILS).read_bytes())


def cross_fitted_scores(cell: Cell, count: int) -> np.ndarray:
    """Each training example's score from the inner cell that did not train on its patient."""
    by_share = [stored_arrays(inner)["scores"] for inner in cell.inner_cells(count)]
    original_order = np.argsort(np.argsort(cell.shares(count), kind="stable"))
    return np.concatenate(by_share)[original_order]


def _folder(cell: Cell) -> Path:
    if not (folder := cache.find(cell.stage, cell.key)):
        raise RunError(
            "Predictions are missing from the cache. Repeat the command; on a cluster, put "
            "FAIRBENCH_CACHE on a disk that all nodes share."
        )
    return folder
