"""What scoring reads: the truth, and one method's predictions of it. Every array has a row per example."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairbench.scoring.layout import Layout


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    labels: np.ndarray
    """1 is the positive class."""
    attributes: pd.DataFrame
    patients: np.ndarray
    folds: np.ndarray | None = None
    """The fold in which each example was tested."""
    classes: int = 2

    @cached_property
    def layout(self) -> Layout:
        """Worked out once for all the methods that are scored on these outcomes."""
        return Layout(self.attributes, self.patients, self.folds)


@dataclass(frozen=True, kw_only=True)
class Predictions:
    scores: np.ndarray
    """The score of the positive class."""
    decisions: np.ndarray
    swapped: np.ndarray | None = None
    """The scores with the demographic inputs swapped."""

    @property
    def are_probabilities(self) -> bool:
        return bool(self.scores.min() >= 0 and self.scores.max() <= 1)
