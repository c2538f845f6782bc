"""What scoring reads: the truth, and one method's predictions of it. Every array has a row per example."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    labels: np.ndarray
    """1 is the positive class."""
    attributes: pd.DataFrame
    patients: np.ndarray
    folds: np.ndarray | None = None
    """The fold in which each example was tested."""
    classes: int = 2


@dataclass(frozen=True, kw_only=True)
class Predictions:
    scores: np.ndarray
    """The score of the positive class."""
    decisions: np.ndarray
    swapped: np.ndarray | None = None
    """The scores with the demographic inputs swapped."""
