"""What scoring reads: the truth, and one method's predictions of it. Every array has a row per example."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairbench.scoring.calibration import Risks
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
    repeats: int = 1
    """How many times each example is listed. Every repeat has folds of its own, numbered after the last's."""
    sites: np.ndarray | None = None
    """The site of each example, if each site's figures are wanted."""

    def take(self, rows: np.ndarray) -> "Outcomes":
        arrays = {name: getattr(self, name) for name in ("labels", "patients", "folds", "sites")}
        kept = {name: None if values is None else values[rows] for name, values in arrays.items()}
        return replace(self, attributes=self.attributes.iloc[rows].reset_index(drop=True), **kept)  # type: ignore[arg-type]

    @cached_property
    def layout(self) -> Layout:
        """Worked out once for all the methods that are scored on these outcomes."""
        return Layout(self.attributes, self.patients, self.folds, self.repeats)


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

    @cached_property
    def risks(self) -> "Risks | None":
        """The scores as calibration reads them; None if they are not probabilities, or are only 0 and 1."""
        usable = self.are_probabilities and bool(np.any((self.scores > 0) & (self.scores < 1)))
        return Risks(self.scores) if usable else None
