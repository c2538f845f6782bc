"""Tests of a difference between two figures that were computed on the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from fairbench.scoring.resampling import unpack
from fairbench.scoring.scores import Estimate


@dataclass(frozen=True)
class Change:
    """A paired difference and its standard error."""

    size: float
    error: float
    freedom: int

    @property
    def p_value(self) -> float:
        if abs(self.size) < 1e-9:
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.size) / self.error)) if self.error else 0.0


def paired_change(size: float, one: np.ndarray, other: np.ndarray) -> Change:
    shared = min(len(one), len(other))
    error = np.std(one[:shared] - other[:shared], ddof=1) if shared > 1 else np.inf
    return Change(size, float(error), max(shared - 1, 1))


def estimate_change(one: Estimate, other: Estimate) -> Change | None:
    if one.value is None or other.value is None or not (one.replicates and other.replicates):
        return None
    return paired_change(one.value - other.value, unpack(one.replicates), unpack(other.replicates))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
