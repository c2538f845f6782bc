"""The kinds of metric that a plugin's factory can return.

A formula works on the last axes of its arrays, so that one call scores every resample. It returns NaN where
it is undefined, and may divide by zero to do so.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from fairbench.scoring.observed import Outcomes, Predictions

Quadrant = Literal["tn", "fp", "fn", "tp"]
QUADRANTS: tuple[Quadrant, ...] = ("tn", "fp", "fn", "tp")


def binary(confusion: np.ndarray) -> np.ndarray:
    """Class 1 against the rest, as counts whose last axis follows `QUADRANTS`."""
    classes = confusion.shape[-1]
    entries = confusion.reshape(*confusion.shape[:-2], classes**2)
    return (
        entries
        if classes == 2
        else entries @ np.eye(len(QUADRANTS), dtype=np.int64)[quadrant_of_entry(classes)]
    )


def quadrant_of_entry(classes: int) -> np.ndarray:
    """The position in `QUADRANTS` of each entry of a flattened confusion matrix."""
    positive = np.arange(classes) == 1
    return (2 * positive[:, None] + positive).ravel()


@dataclass(frozen=True)
class Rate:
    """The share of the rows in the quadrants `among` that are in the quadrants `events`."""

    name: str
    events: tuple[Quadrant, ...]
    among: tuple[Quadrant, ...] = QUADRANTS

    def __post_init__(self) -> None:
        if not set() < set(self.events) < set(self.among) <= set(QUADRANTS):
            raise ValueError(f"the events of a rate are some of its quadrants, which come from {QUADRANTS}")

    def counts(self, quadrants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Numerator and denominator, from counts whose last axis follows `QUADRANTS`."""
        events, among = (
            sum(quadrants[..., QUADRANTS.index(c)] for c in part) for part in (self.events, self.among)
        )
        return np.asarray(events), np.asarray(among)

    def of(self, quadrants: np.ndarray) -> np.ndarray:
        return np.divide(*self.counts(quadrants))

    def of_confusion(self, confusion: np.ndarray) -> np.ndarray:
        """The rate in matrices `[..., label, decision]`, as a `CountMetric` is given them."""
        return self.of(binary(confusion))


TPR = Rate("tpr", ("tp",), ("tp", "fn"))
FPR = Rate("fpr", ("fp",), ("fp", "tn"))
PPV = Rate("ppv", ("tp",), ("tp", "fp"))
SELECTION_RATE = Rate("selection_rate", ("tp", "fp"))
ERROR_RATE = Rate("error_rate", ("fp", "fn"))


def mean_difference(rates: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """The mean absolute difference over all pairs of groups."""
    groups = rates.shape[-1]
    # In sorted order, a rate is the larger one in as many pairs as there are rates before it.
    times_added = 2 * np.arange(groups) - (groups - 1)
    ordered = np.sort(rates, axis=-1)
    return (ordered - ordered[..., :1]) @ times_added / (groups * (groups - 1) / 2)


def max_difference(rates: np.ndarray, overall: np.ndarray) -> np.ndarray:
    return np.ptp(rates, axis=-1)


@dataclass(frozen=True)
class Gap:
    """How far some rates differ between groups. Its null is that each of them is the same in every group."""

    label: str
    rates: tuple[Rate, ...]
    """The gap is the mean of their spreads. They must not share rows."""
    spread: Callable[[np.ndarray, np.ndarray], np.ndarray] = mean_difference
    """Maps rates `[..., groups]` and the overall rate `[..., 1]` to a figure that is 0 when they agree."""

    def __post_init__(self) -> None:
        if not self.rates or any(set(a.among) & set(b.among) for a, b in combinations(self.rates, 2)):
            raise ValueError("a gap needs one or more rates that share no rows, as TPR and FPR do")


@dataclass(frozen=True)
class CountMetric:
    """A function of the confusion matrix `[..., label, decision]`, pooled over folds."""

    label: str
    formula: Callable[[np.ndarray], np.ndarray]
    higher_is_better: bool | None = True
    """None if neither direction is better, in which case methods are not compared on it."""


@dataclass(frozen=True)
class RankingMetric:
    """A function of the counts of positives and of negatives `[..., steps]`, averaged over folds.

    Steps run from the highest score to the lowest. Rows in one step are tied, and a step may be empty.
    """

    label: str
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray]
    higher_is_better: bool = True
    worst_group: bool = False
    """Report the worst value in any group with `min_count` rows of each class."""
    by_group: bool = False
    """Also report it for each group and site."""


@dataclass(frozen=True)
class MeanMetric:
    """The mean of a value per row. NaN among them makes it undefined; None means that it does not apply."""

    label: str
    formula: Callable[[Outcomes, Predictions], np.ndarray | None]
    higher_is_better: bool | None = False
    kind: Literal["utility", "other"] = "utility"
    in_points: bool = True
    """Whether tables show it times 100."""


Metric = Gap | CountMetric | RankingMetric | MeanMetric
