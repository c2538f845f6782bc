"""Offsets to a score's log-odds, by attribute and group."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

# Keeps the log-odds of a score of 0 or 1 finite.
EDGE = 1e-12


@dataclass(frozen=True)
class Offsets:
    by_attribute: Mapping[str, Mapping[str, float]]
    """Each attribute's offsets average zero over its patients, so a group with none is treated as typical."""
    shift: float = 0.0
    """Added for everyone, so that the original threshold still flags the same share."""

    def of(self, attributes: pd.DataFrame) -> np.ndarray:
        """What to add to each row's log-odds. A group that was never seen adds nothing."""
        total = np.full(len(attributes), self.shift)
        for name, offsets in self.by_attribute.items():
            codes, groups = pd.factorize(attributes[name], use_na_sentinel=False)
            total += np.array([offsets.get(group, 0.0) for group in groups])[codes]
        return total


def log_odds(scores: np.ndarray | float) -> np.ndarray:
    return logit(np.clip(scores, EDGE, 1 - EDGE))


def shifted(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Probabilities with these offsets added to their log-odds."""
    return np.where(offsets == 0, scores, expit(log_odds(scores) + offsets))
