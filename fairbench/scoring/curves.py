"""The data of calibration curves and decision curves (Vickers and Elkin 2006)."""

from collections.abc import Callable

import numpy as np

from fairbench.scoring.calibration import Risks
from fairbench.scoring.layout import Layout
from fairbench.scoring.resampling import wilson
from fairbench.scoring.scores import Benefit, RiskBand

EVENTS_PER_BAND, FEWEST_BANDS, MOST_BANDS = 25, 3, 9
RISKS = (
    0.005,
    0.01,
    0.02,
    0.03,
    0.05,
    0.075,
    0.1,
    0.125,
    0.15,
    0.2,
    0.25,
    0.3,
    0.35,
    0.4,
    0.5,
    0.6,
    0.7,
    0.8,
    0.9,
)

Shown = Callable[[np.ndarray], np.ndarray]
"""Turns counts into those that figures may be made from."""


def calibration_curve(risks: Risks, labels: np.ndarray, layout: Layout, shown: Shown) -> list[RiskBand]:
    """The share of events in bands of about equal size, from the lowest scores to the highest."""
    positive = labels == 1
    rarer = shown(np.bincount(positive, minlength=2)).min() / layout.repeats
    bands = int(np.clip(rarer // EVENTS_PER_BAND, FEWEST_BANDS, MOST_BANDS))
    in_bin = np.bincount(risks.bin)
    _, band_of_bin = np.unique((in_bin.cumsum() - in_bin) * bands // len(labels), return_inverse=True)
    band = band_of_bin[risks.bin]
    rows, events = np.bincount(band), np.bincount(band, positive)
    squares = layout.summed_squares(positive - (events / rows)[band], band, len(rows))
    inflation = np.fmax(layout.repeats, np.nan_to_num(squares / (events * (1 - events / rows)), posinf=1))
    size = shown(events) + shown(rows - events)
    observed = shown(events) / size
    columns = np.round(
        [np.bincount(band, risks.scores) / rows, observed, *wilson(observed, size / inflation)], 6
    )
    return [
        RiskBand(mean_score=mean, observed=share, low=low, high=high) for mean, share, low, high in columns.T
    ]


def decision_curve(scores: np.ndarray, labels: np.ndarray, shown: Shown) -> list[Benefit]:
    """At each risk, true less weighted false positives per row, for the model and for flagging all."""
    passed = np.searchsorted(RISKS, scores, side="right")
    counts = np.bincount(2 * passed + (labels == 1), minlength=2 * len(RISKS) + 2).reshape(-1, 2)
    flagged = shown(counts[::-1].cumsum(axis=0)[::-1])
    flagged, odds = flagged / flagged[0].sum(), np.array(RISKS) / (1 - np.array(RISKS))
    columns = np.round(
        [RISKS, flagged[1:, 1] - odds * flagged[1:, 0], flagged[0, 1] - odds * flagged[0, 0]], 6
    )
    return [Benefit(risk=risk, model=model, everyone=everyone) for risk, model, everyone in columns.T]
