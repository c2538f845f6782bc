"""Turns a cell's stored scores into decisions at the run's operating point. Nothing here trains."""

from dataclasses import dataclass

import numpy as np

from fairbench.contract.settings import CROSS_FOLDS
from fairbench.protocol.operating_points import OperatingPoint, share_threshold
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.stored import stored_arrays

FEWEST_EVENTS = 50
"""With fewer of either class in validation, a rule that searches labels turns to cross-fitted scores."""


@dataclass(frozen=True)
class Decided:
    """One fold's test part."""

    arrays: dict[str, np.ndarray]
    """What the cell stored, and its `decisions`."""
    own: bool
    """Whether the method made the decisions itself."""
    carried: np.ndarray | None = None
    """Where a share is flagged: how many the training part's threshold would flag, between 95% limits."""


def cross_fitting_for(cell: Cell, point: OperatingPoint) -> list[Cell]:
    """The inner cells that deciding on this stored cell needs. Most operating points need none."""
    cohort = cell.cohort()
    if cohort.kind == "matching" or not point.searches_labels or "decisions" in stored_arrays(cell):
        return []
    classes = np.bincount(cohort.labels[cell.examples().validation], minlength=2)
    return cell.inner_cells(cell.cross_folds or CROSS_FOLDS) if classes.min() < FEWEST_EVENTS else []


def decide(cell: Cell, point: OperatingPoint, folds: int, cut: str = "adjusted") -> Decided:
    """`folds` is the number of test parts whose `carried` counts will be added up.

    `cut` names the stored array to cut. Without one of that name, the scores are cut.
    """
    arrays = stored_arrays(cell)
    if "decisions" in arrays:
        return Decided(arrays, own=True)
    if arrays["scores"].ndim == 2:
        return Decided(arrays | {"decisions": arrays["scores"].argmax(axis=1).astype(np.int8)}, own=False)
    test, validation = _to_cut(arrays, cut), _to_cut(arrays, cut, "validation_")
    labels, fold, carried = cell.cohort().labels, cell.examples(), None
    if (share := point.share(labels[np.append(fold.train, fold.validation)])) is not None:
        threshold = share_threshold(test, share)
        margin = 1.96 * np.sqrt(share * (1 - share) / (len(validation) * folds))
        carried = np.array(
            [np.sum(test >= share_threshold(validation, share + side * margin)) for side in (-1, 0, 1)]
        )
    elif inner := cross_fitting_for(cell, point):
        threshold = share_threshold(validation, _cross_fitted_share(cell, inner, point, cut))
    else:
        threshold = point.threshold(labels[fold.validation], validation)
    return Decided(arrays | {"decisions": (test >= threshold).astype(np.int8)}, own=False, carried=carried)


def _to_cut(arrays: dict[str, np.ndarray], cut: str, part: str = "") -> np.ndarray:
    return arrays.get(f"{part}{cut}", arrays[f"{part}scores"])


def _cross_fitted_share(cell: Cell, inner: list[Cell], point: OperatingPoint, cut: str) -> float:
    """The share that the rule flags among cross-fitted scores.

    Each copy of a model has a scale of its own, so they are joined by rank, and a share is handed on in place
    of a threshold.
    """
    labels, shares = cell.cohort().labels[cell.examples().train], cell.shares(len(inner))
    ranks = np.empty(len(labels))
    for share, fitted in enumerate(inner):
        scores = _to_cut(stored_arrays(fitted), cut)
        ranks[shares == share] = np.searchsorted(np.sort(scores), scores) / len(scores)
    return float(np.mean(ranks >= point.threshold(labels, ranks)))
