"""The search for thresholds, given out-of-sample scores. Labels are boolean."""

from collections.abc import Mapping

import numpy as np

POOLED_CANDIDATES, GROUP_CANDIDATES = 200, 2000


def choose_thresholds(
    labels: np.ndarray, scores: np.ndarray, members: Mapping[str, np.ndarray], gap_weight: float
) -> tuple[float, dict[str, float]]:
    """A pooled threshold, and one for each of two or more groups, that trade F1 against EO above chance.

    Each pooled candidate sets a target pair of rates, and every group comes as near to it as it can.
    """
    pooled = cuts(scores, POOLED_CANDIDATES)
    targets, counts = rates(labels, scores, pooled), flagged(labels, scores, pooled)
    thresholds, reached, variances = {}, [], []
    for group, rows in members.items():
        own = labels[rows], scores[rows]
        thresholds[group] = nearest_thresholds(*own, targets, pooled)
        reached.append(rates(*own, thresholds[group]))
        variances.append(targets * (1 - targets) / class_sizes(labels[rows]))
        counts += flagged(*own, thresholds[group]) - flagged(*own, pooled)
    f1 = 2 * counts[:, 0] / (counts.sum(1) + labels.sum())
    best = (f1 - gap_weight * gap_above_chance(np.array(reached), np.array(variances))).argmax()
    return float(pooled[best]), {group: float(options[best]) for group, options in thresholds.items()}


def gap_above_chance(reached: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Pairwise EO for each target, less what sampling alone would show. Both are `[groups, targets, 2]`.

    Noise vanishes when everyone or no one is flagged, so counting it would drive a small cohort there.
    """
    first, second = np.triu_indices(len(reached), 1)
    chance = np.sqrt(2 / np.pi * (variances[first] + variances[second]))
    return (np.abs(reached[first] - reached[second]) - chance).mean((0, 2)).clip(min=0)


def nearest_thresholds(
    labels: np.ndarray, scores: np.ndarray, targets: np.ndarray, pooled: np.ndarray
) -> np.ndarray:
    """For each target, the threshold with the least |TPR - target| + |FPR - target|; `pooled` on a tie."""
    options = np.append(cuts(scores, GROUP_CANDIDATES), np.inf)
    distances = np.abs(rates(labels, scores, options) - targets[:, None]).sum(2)
    as_near = np.abs(rates(labels, scores, pooled) - targets).sum(1) <= distances.min(1)
    return np.where(as_near, pooled, options[distances.argmin(1)])


def cuts(scores: np.ndarray, most: int) -> np.ndarray:
    """Zero, and points halfway between neighbouring scores at evenly spaced ranks."""
    distinct = np.unique(scores)
    halfway = np.append(0.0, (distinct[:-1] + distinct[1:]) / 2)
    return halfway[:: -(-len(halfway) // most)]


def flagged(labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """`[thresholds, 2]`: the positives and the negatives whose score is at or above each."""
    classes = np.sort(scores[labels]), np.sort(scores[~labels])
    return np.column_stack([len(ranked) - np.searchsorted(ranked, thresholds) for ranked in classes])


def rates(labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """`[thresholds, 2]`: true and false positive rates."""
    return flagged(labels, scores, thresholds) / class_sizes(labels)


def class_sizes(labels: np.ndarray) -> np.ndarray:
    return np.array([labels.sum(), (~labels).sum()])
