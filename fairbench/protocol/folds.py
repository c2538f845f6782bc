"""Deals patients into folds."""

import numpy as np
import pandas as pd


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
