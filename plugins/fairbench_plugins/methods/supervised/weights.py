"""Example weights under which the label is independent of each attribute."""

import numpy as np
import pandas as pd

MOST_ROUNDS, TOLERANCE = 100, 1e-6


class IndependenceWeights:
    """A factor for each group and label of each attribute. An example weighs the product of its factors.

    They are found by raking: each attribute in turn is scaled until its groups and labels have the weighted
    shares P(group) P(label). For one attribute, the first round gives P(group) P(label) / P(group, label).
    """

    def __init__(self, groups: pd.DataFrame, labels: np.ndarray) -> None:
        self.names = {attribute: pd.Index(column.unique()) for attribute, column in groups.items()}
        cells = self._cells(groups, labels)
        # Logarithms, since factors grow without end where tiny groups ask for contrary weights.
        self.factors = [np.zeros(2 * len(names) + 2) for names in self.names.values()]
        label_shares = np.bincount(labels, minlength=2) / len(labels)
        targets = [np.bincount(cell // 2)[cell // 2] * label_shares[labels] for cell in cells]
        weights = np.ones(len(labels))
        for _ in range(MOST_ROUNDS):
            before = weights
            for cell, target, factors in zip(cells, targets, self.factors, strict=True):
                scales = target / np.bincount(cell, weights)[cell]
                weights = weights * scales
                factors[cell] += np.log(scales)
            if np.abs(weights - before).max() < TOLERANCE:
                break
        self.largest = max(weights.max(), 1)

    def of(self, groups: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
        """Each example's weight, at most the largest in training. What training lacked has the factor 1."""
        cells = zip(self.factors, self._cells(groups, labels), strict=True)
        return np.exp(np.minimum(sum(factors[cell] for factors, cell in cells), np.log(self.largest)))

    def _cells(self, groups: pd.DataFrame, labels: np.ndarray) -> list[np.ndarray]:
        """For each attribute, a number for the example's group and label. Unseen groups get 0 and 1."""
        return [2 * (names.get_indexer(groups[name]) + 1) + labels for name, names in self.names.items()]
