"""Tests of a difference between two figures that were computed on the same patients, folds and resamples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from fairbench.scoring.resampling import TAIL, unpack
from fairbench.scoring.scores import Estimate


@dataclass(frozen=True)
class Change:
    """A paired difference and its standard error."""

    size: float
    error: float
    freedom: float

    @property
    def p_value(self) -> float:
        if abs(self.size) < 1e-9:
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.size) / self.error)) if self.error else 0.0

    @property
    def margin(self) -> float:
        """Half the width of its 95% interval."""
        return float(stdtrit(self.freedom, 1 - TAIL)) * self.error


def paired_change(size: float, one: np.ndarray, other: np.ndarray) -> Change:
    """From two figures' replicates. It allows for which patients were sampled, and for nothing else."""
    shared = min(len(one), len(other))
    error = np.std(one[:shared] - other[:shared], ddof=1) if shared > 1 else np.inf
    return Change(size, float(error), max(shared - 1, 1))


def estimate_change(one: Estimate, other: Estimate, repeats: int) -> Change | None:
    """The first less the second, allowing for the patients, for rounding and, by folds, for training."""
    if one.value is None or other.value is None or not (one.replicates and other.replicates):
        return None
    sampled = paired_change(one.value - other.value, unpack(one.replicates), unpack(other.replicates))
    patients = sampled.error**2 + ((one.step or 0) ** 2 + (other.step or 0) ** 2) / 12
    variance, freedom = patients, float(sampled.freedom)
    if one.by_fold and other.by_fold and len(one.by_fold) == len(other.by_fold):
        differences = (np.array(one.by_fold, float) - np.array(other.by_fold, float)).reshape(repeats, -1)
        training, seen = _training_variance(differences, patients)
        variance += training
        if seen:
            # The patients' part of the variance is well known, which earns a few more degrees of freedom. The
            # limits were chosen by simulation, to keep false alarms near 5% for any share of training.
            earned = np.sqrt(variance / training) if training else np.inf
            freedom = min(freedom, seen * min(earned, 1 + seen / 4))
    return Change(sampled.size, float(np.sqrt(variance)), freedom)


def _training_variance(differences: np.ndarray, patients: float) -> tuple[float, int]:
    """What training adds to the variance of the mean of `[repeats, folds]`, and its degrees of freedom.

    Folds differ through both their patients and their training, and repeats through training alone.
    """
    differences = differences[:, np.isfinite(differences).all(axis=0)]
    repeats, folds = differences.shape
    if not differences.size or np.ptp(differences) < 1e-9:
        return 0.0, 0
    added = [0.0]
    if folds > 1:
        added.append(differences.var(axis=1, ddof=1).mean() / differences.size - patients)
    if repeats > 1:
        added.append(differences.mean(axis=1).var(ddof=1) / repeats)
    return max(added), max(repeats * (folds - 1), repeats - 1)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
