"""The one rule that turns scores into decisions."""

import numpy as np


def best_f1_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The threshold of highest F1, where a score at or above it is positive; 0.5 if nothing is positive.

    It lies halfway to the next lower score, so that a rounding error in a score changes no decision.
    """
    if not np.any(labels == 1):
        return 0.5
    distinct, position = np.unique(np.asarray(scores, dtype=np.float64), return_inverse=True)
    flagged = np.bincount(position)[::-1].cumsum()[::-1]
    found = np.bincount(position, weights=labels == 1)[::-1].cumsum()[::-1]
    best = int(np.argmax(found / (flagged + found[0])))
    return float(distinct[best] + distinct[best - 1]) / 2 if best else 0.0
