"""Folds by patient, stratified on the label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench.support.errors import UserError

VALIDATION_SHARE = 10
# Leaves every training part a patient of each class after one goes to validation.
FEWEST_PER_CLASS = 4


@dataclass(frozen=True)
class Split:
    """Positions of examples."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def patient_folds(patients: np.ndarray, labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """The fold of each example. It depends on ids, labels and seed, and not on row order.

    Patients are ranked by their numbers of positives and of rows, and dealt out a shuffled round at a time.
    """
    patient, ids = pd.factorize(patients, sort=True)
    rng = np.random.default_rng(seed)
    positives = np.bincount(patient, weights=labels == 1)
    ranked = np.lexsort((rng.random(len(ids)), -np.bincount(patient), -positives))
    rounds = rng.permuted(np.tile(np.arange(folds), (-(-len(ids) // folds), 1)), axis=1)
    fold = np.empty(len(ids), dtype=np.int64)
    fold[ranked] = rounds.ravel()[: len(ids)]
    return fold[patient]


def split(patients: np.ndarray, labels: np.ndarray, fold: int, folds: int, seed: int) -> Split:
    """Test on one fold, and hold out a tenth of the other patients for validation."""
    tested = patient_folds(patients, labels, folds, seed) == fold
    rest = np.flatnonzero(~tested)
    tenth = patient_folds(patients[rest], labels[rest], VALIDATION_SHARE, seed + fold + 1)
    # In a small cohort not every tenth holds every class.
    chosen = max(range(VALIDATION_SHARE), key=lambda part: len(np.unique(labels[rest][tenth == part])))
    return Split(rest[tenth != chosen], rest[tenth == chosen], np.flatnonzero(tested))


def require_enough_patients(name: str, patients: np.ndarray, labels: np.ndarray, folds: int) -> None:
    needed = max(folds, FEWEST_PER_CLASS)
    for what, members in (("positives", labels == 1), ("negatives", labels != 1)):
        found = len(pd.unique(patients[members]))
        if found < needed:
            fewer = f"use --folds {found}, " if found >= FEWEST_PER_CLASS else ""
            raise UserError(
                f"{name} has too few {what} for {folds} folds: {found} of {len(pd.unique(patients))} "
                f"patients, where {needed} are needed. To go on, {fewer}widen the cohort "
                "(`fairbench describe` lists the dataset's settings) or choose another task."
            )
