"""A smooth estimate of each bin's true risk, which stands in for its labels.

A small group's sensitivity is mostly noise when it is counted from a few dozen events. Counted from the risks
of all its patients, it is far steadier. The risks come from a logistic regression on the score, in which each
group has an intercept and a slope of its own, shrunk as far as the data allow (MacKay 1992).
"""

import numpy as np
from scipy.special import expit

from fairbench.rules.bins import Bins

KNOTS = (-1.0, 0.5, 1.5)
ROUNDS = 15
FIRST_VARIANCE, LEAST_VARIANCE, MOST_VARIANCE = 0.05, 1e-4, 25.0


def smooth_risks(bins: Bins) -> np.ndarray:
    score, groups = bins.score, len(bins.grouping.names)
    common = np.array([np.ones(len(score)), score, *((score - knot).clip(0) for knot in KNOTS)])
    blocks = [
        len(common) + power * groups + span for power in (0, 1) for span in bins.grouping.spans.values()
    ]
    variances = np.append(np.full(len(common), MOST_VARIANCE), np.full(2 * groups, FIRST_VARIANCE))
    weights = np.zeros(len(variances))
    weights[0] = np.log((bins.events.sum() + 0.5) / (bins.rows.sum() - bins.events.sum() + 0.5))

    def summed(by_bin: np.ndarray) -> np.ndarray:
        return np.concatenate([common @ by_bin, bins.by_group(by_bin), bins.by_group(by_bin * score)])

    def log_odds(weights: np.ndarray) -> np.ndarray:
        shared, intercepts, slopes = np.split(weights, [len(common), len(common) + groups])
        return shared @ common + bins.by_bin(intercepts) + bins.by_bin(slopes) * score

    for _ in range(ROUNDS):
        risks = expit(log_odds(weights))
        spread = bins.rows * risks * (1 - risks)
        top = np.array([summed(spread * column) for column in common])
        plain, mixed, square = (bins.shared(spread * score**power) for power in range(3))
        information = np.block(
            [[top], [top[:, len(common) :].T, np.block([[plain, mixed], [mixed, square]])]]
        )
        covariance = np.linalg.inv(information + np.diag(1 / variances))
        step = covariance @ (summed(bins.events - bins.rows * risks) - weights / variances)
        # A long step from a poor start can overshoot.
        weights += step / max(1, np.sqrt(np.average(log_odds(step) ** 2, weights=bins.rows)))
        for block in blocks:
            determined = np.sum(1 - covariance.diagonal()[block] / variances[block])
            variances[block] = np.clip(
                weights[block] @ weights[block] / max(determined, 1e-9), LEAST_VARIANCE, MOST_VARIANCE
            )
    return expit(log_odds(weights))
