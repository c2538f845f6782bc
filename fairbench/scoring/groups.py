"""The table by group."""

import numpy as np

from fairbench.scoring.counts import Counts
from fairbench.scoring.metrics import FPR, PPV, SELECTION_RATE, TPR
from fairbench.scoring.resampling import STORED_FOR_PARTS, defined, pack, rounded
from fairbench.scoring.scores import GroupScore


def score_groups(
    counts: Counts, probabilities: np.ndarray | None, risk_threshold: float | None, min_count: int
) -> list[GroupScore]:
    grouping = counts.grouping
    score_sums = np.full(len(grouping.names), np.nan)
    if probabilities is not None:
        score_sums = grouping.by_group(np.bincount(grouping.stratum, probabilities))
    harm = np.nan if risk_threshold is None else risk_threshold / (1 - risk_threshold)
    assessable = {rate.name: counts.assessable(rate, min_count) for rate in (SELECTION_RATE, TPR, FPR)}
    table = []
    for index, (attribute, group) in enumerate(grouping.names):
        quadrants = counts.quadrants[index]
        (hits, events), (false_alarms, _), rows = (
            TPR.counts(quadrants),
            FPR.counts(quadrants),
            quadrants.sum(),
        )
        small = [name for name, enough in assessable.items() if not enough[index]]
        replicates = {
            rate.name: pack(counts.resampled_rates(rate)[:, index], STORED_FOR_PARTS)
            for rate in (TPR, FPR)
            if counts.resampler.resamples and rate.name not in small
        }
        record = {
            "attribute": attribute,
            "group": group,
            "rows": int(rows) // counts.resampler.layout.repeats,
            "events": int(events) // counts.resampler.layout.repeats,
            **{rate.name: defined(rate.of(quadrants)) for rate in (SELECTION_RATE, TPR, FPR, PPV)},
            "accuracy": defined(np.trace(counts.observed[index]) / rows),
            "mean_score": rounded(score_sums[index] / rows),
            "calibration": rounded((score_sums[index] - events) / rows),
            "net_benefit": rounded((hits - harm * false_alarms) / rows),
            "too_small_for": small,
            "replicates": {name: stored for name, stored in replicates.items() if stored},
        }
        table.append(GroupScore.model_validate(record))
    return table
