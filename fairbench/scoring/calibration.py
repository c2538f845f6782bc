"""How far scores can be read as risks, overall and by group (Van Calster et al. 2019).

The slope is that of a logistic regression of the outcome on the score's log-odds. The intercept is that of
the same regression with the slope held at 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fairbench.scoring.layout import Grouping, Layout, exactly_summable

BINS = 1024
# Keeps the log-odds of a score of 0 or 1 finite.
EDGE = 1e-6
NEWTON_STEPS = 30
NARROWEST_SPREAD = 0.02
"""Log-odds with a smaller standard deviation than this are taken as constant, and have no slope."""


class Risks:
    """Scores in narrow bins of log-odds, so that a fit takes the same time for any number of rows."""

    def __init__(self, scores: np.ndarray) -> None:
        self.scores = exactly_summable(scores)
        self.log_odds = exactly_summable(logit(np.clip(scores, EDGE, 1 - EDGE)))
        lowest, width = self.log_odds.min(), np.ptp(self.log_odds) + 1e-9
        self.bin = ((self.log_odds - lowest) * (BINS / width)).astype(np.int64)


class Fit:
    """The slope and intercept of each group, and how far each row moves them."""

    def __init__(self, risks: Risks, positive: np.ndarray, codes: np.ndarray, groups: int) -> None:
        self._slot = (codes.astype(np.int64) * BINS + risks.bin) * 2 + positive
        counts, sums = (
            np.bincount(self._slot, weights, groups * BINS * 2).reshape(groups, BINS, 2)
            for weights in (None, risks.log_odds)
        )
        rows, events, met = counts.sum(axis=2), counts[..., 1].sum(axis=1), sums[..., 1].sum(axis=1)
        log_odds = sums.sum(axis=2) / np.maximum(rows, 1)
        size = rows.sum(axis=1)
        mean = sums.sum(axis=(1, 2)) / size
        both = (events > 0) & (events < size)
        start = np.where(both, logit(events / size), 0)

        self.intercept, risk = _intercept(rows, events, log_odds, start - mean)
        self._intercept_moves = (np.arange(2) - risk[..., None]) / _information(rows, risk).sum(1)[
            :, None, None
        ]
        self.intercept[~both] = np.nan

        centred = log_odds - mean[:, None]
        self.slope, risk = _slope(rows, events, met - events * mean, centred, start)
        weight = _information(rows, risk)
        apart = centred - (np.sum(weight * centred, axis=1) / weight.sum(axis=1))[:, None]
        pull = apart / np.sum(weight * apart**2, axis=1)[:, None]
        self._slope_moves = (np.arange(2) - risk[..., None]) * pull[..., None]
        self.slope[~both | (np.sum(rows * centred**2, axis=1) < size * NARROWEST_SPREAD**2)] = np.nan

    def influence(self, figure: str) -> np.ndarray:
        """By row: its part in the error of its group's "slope" or "intercept"."""
        return np.nan_to_num(self._slope_moves if figure == "slope" else self._intercept_moves).ravel()[
            self._slot
        ]


def _information(rows: np.ndarray, risk: np.ndarray) -> np.ndarray:
    return rows * risk * (1 - risk)


def _intercept(
    rows: np.ndarray, events: np.ndarray, log_odds: np.ndarray, intercept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method in every group at once. Also returns the fitted risk of each bin."""
    for _ in range(NEWTON_STEPS):
        risk = expit(log_odds + intercept[:, None])
        step = np.nan_to_num((events - np.sum(rows * risk, axis=1)) / _information(rows, risk).sum(axis=1))
        intercept = intercept + step.clip(-2, 2)
        if np.abs(step).max() < 1e-9:
            break
    return np.where(np.abs(step) < 1e-6, intercept, np.nan), risk


def _slope(
    rows: np.ndarray, events: np.ndarray, met: np.ndarray, centred: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Likewise, given `met`, the events' summed log-odds. Scores that separate the classes have no slope."""
    slope = np.zeros(len(rows))
    for _ in range(NEWTON_STEPS):
        risk = expit(level[:, None] + slope[:, None] * centred)
        weight = _information(rows, risk)
        total, moment, square = (np.sum(weight * centred**power, axis=1) for power in range(3))
        missed, tilted = events - np.sum(rows * risk, axis=1), met - np.sum(rows * risk * centred, axis=1)
        step = (total * tilted - moment * missed) / (total * square - moment**2)
        level_step = (missed - moment * step) / total
        # A long step from a poor start can overshoot.
        damping = np.nan_to_num(
            1 / np.maximum(1, np.abs(level_step) + np.abs(step) * np.sqrt(square / total))
        )
        slope, level = slope + damping * np.nan_to_num(step), level + damping * np.nan_to_num(level_step)
        if not np.any(np.abs(step) > 1e-9):
            break
    return np.where(np.abs(step) < 1e-6, slope, np.nan), risk


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def calibration_terms(risks: Risks | None, labels: np.ndarray, figure: str) -> np.ndarray:
    """A value per row whose mean is the "slope" or the "intercept", and varies as that figure would."""
    if risks is None:
        return np.full(len(labels), np.nan)
    fit = Fit(risks, labels == 1, np.zeros(len(labels), np.int64), 1)
    influence = exactly_summable(fit.influence(figure))
    return getattr(fit, figure)[0] + len(labels) * (influence - influence.mean())


@dataclass(frozen=True)
class Calibration:
    """Arrays `[groups + 1]`, of which the last entry is the whole cohort's."""

    mean_score: np.ndarray
    slope: np.ndarray
    intercept: np.ndarray
    variance: np.ndarray
    """Of the mean score less the share of events."""
    slope_variance: np.ndarray
    intercept_variance: np.ndarray


@np.errstate(over="ignore")
def calibrate(
    risks: Risks, labels: np.ndarray, grouping: Grouping, layout: Layout, *, errors: bool
) -> Calibration:
    """Without `errors`, the variances are NaN."""
    positive, parts = labels == 1, []
    everyone = (np.zeros(layout.rows, np.int64), 1)
    for codes, groups in [*((each.codes, len(each.groups)) for each in grouping.attributes), everyone]:
        fit, rows = Fit(risks, positive, codes, groups), np.bincount(codes, minlength=groups)
        mean_score, variances = np.bincount(codes, risks.scores, groups) / rows, np.full((3, groups), np.nan)
        if errors:
            mean_error = mean_score - np.bincount(codes, positive, groups) / rows
            moves = (
                (risks.scores - positive - mean_error[codes]) / rows[codes],
                *map(fit.influence, ("slope", "intercept")),
            )
            variances = np.array([layout.summed_squares(values, codes, groups) for values in moves])
        parts.append([mean_score, fit.slope, fit.intercept, *variances])
    return Calibration(*np.concatenate(parts, axis=1))
