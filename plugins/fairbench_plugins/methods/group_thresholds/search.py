"""The search for thresholds, given out-of-sample scores. Labels are boolean."""

from collections.abc import Mapping

import numpy as np

from fairbench import share_threshold
from fairbench.rules import log_odds, shifted
from fairbench.scoring import mean_difference

STEPS = np.linspace(0, 1, 11)


def choose_offsets(
    labels: np.ndarray,
    scores: np.ndarray,
    pooled: float,
    members: Mapping[str, np.ndarray],
    gap_weight: float,
) -> dict[str, float]:
    """An offset to the log-odds of each of two or more groups, at the workload of the `pooled` threshold.

    Each group's full offset brings its rates nearest to the pooled ones. All are then scaled by the one step
    that best trades sensitivity against equalised odds.
    """
    target, workload = rates(labels, scores, np.array([pooled]))[0], float(np.mean(scores >= pooled))
    full, by_row = {}, np.zeros(len(scores))
    for group, rows in members.items():
        own = nearest_threshold(labels[rows], scores[rows], target, pooled)
        by_row[rows] = full[group] = float(log_odds(pooled) - log_odds(own))

    def merit(step: float) -> float:
        moved = shifted(scores, step * by_row)
        cut = np.array([share_threshold(moved, workload)])
        reached = np.concatenate([rates(labels[rows], moved[rows], cut) for rows in members.values()]).T
        return rates(labels, moved, cut)[0, 0] - gap_weight * mean_difference(reached, reached).mean()

    best = max(STEPS, key=merit)
    return {group: float(best * offset) for group, offset in full.items()}


def nearest_threshold(labels: np.ndarray, scores: np.ndarray, target: np.ndarray, pooled: float) -> float:
    """The threshold with the least |TPR - target| + |FPR - target|; `pooled` on a tie."""
    distinct = np.unique(scores)
    options = np.append(pooled, (distinct[:-1] + distinct[1:]) / 2)
    return float(options[np.abs(rates(labels, scores, options) - target).sum(axis=1).argmin()])


def rates(labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """`[thresholds, 2]`: true and false positive rates."""
    classes = np.sort(scores[labels]), np.sort(scores[~labels])
    return np.column_stack([1 - np.searchsorted(ranked, thresholds) / len(ranked) for ranked in classes])
