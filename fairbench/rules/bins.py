"""Rows gathered by their groups and score, so that a fit takes about the same time for any number of them."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairbench.scoring.layout import Layout

BINS_PER_DEVIATION, MOST_DEVIATIONS = 8, 6


class Bins:
    """Each bin holds rows with the same groups and nearly the same standardised score."""

    def __init__(
        self, scores: np.ndarray, labels: np.ndarray, attributes: pd.DataFrame, patients: np.ndarray
    ) -> None:
        self.layout = Layout(attributes, patients, None, 1)
        self.grouping = grouping = self.layout.grouping
        self.centre = float(np.median(scores))
        # Quantiles, since a few scores of 0 or 1 have log-odds far from all others.
        self.deviation = float(np.ptp(np.quantile(scores, [0.05, 0.95])) / 3.29 or scores.std() or 1)
        standard = ((scores - self.centre) / self.deviation).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        level = np.rint((standard + MOST_DEVIATIONS) * BINS_PER_DEVIATION).astype(np.int64)
        levels = 2 * MOST_DEVIATIONS * BINS_PER_DEVIATION + 1
        self.of_row, keys = pd.factorize(grouping.stratum * levels + level, sort=True)
        self.rows = np.bincount(self.of_row).astype(float)
        self.events = np.bincount(self.of_row, labels == 1)
        self.score = np.bincount(self.of_row, standard) / self.rows
        self.stratum = keys // levels

    def by_group(self, by_bin: np.ndarray) -> np.ndarray:
        return self.grouping.membership @ np.bincount(self.stratum, by_bin, self.grouping.strata)

    def by_bin(self, by_group: np.ndarray) -> np.ndarray:
        """For each bin, the sum over its groups."""
        return (by_group @ self.grouping.membership)[self.stratum]

    def shared(self, by_bin: np.ndarray) -> np.ndarray:
        """`[groups, groups]`: the sum over the bins that two groups have in common."""
        membership = self.grouping.membership
        return (membership @ sparse.diags_array(np.bincount(self.stratum, by_bin)) @ membership.T).toarray()
