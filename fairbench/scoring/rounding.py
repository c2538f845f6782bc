"""Rounds, or withholds, each figure of banded scores so that it tells no more than the bands do."""

from collections.abc import Mapping, Sequence
from math import ceil, floor
from typing import Any, TypeVar

import numpy as np

from fairbench.scoring.banding import WIDTH, BandedCounts
from fairbench.scoring.family import Family
from fairbench.scoring.metrics import CountMetric, MeanMetric, Metric, RankingMetric
from fairbench.scoring.observed import Predictions
from fairbench.scoring.resampling import STORED
from fairbench.scoring.scores import Estimate, Finding, GroupScore, Measured, MetricScore, Record, Scores

SMALL_GROUPS = "(small groups)"
STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
ROWS_FOR_A_DECIMAL = 5000
"""Below this many rows, a band moves a rate by more than a tenth of a point."""

E = TypeVar("E", bound=Estimate)


def rounded_for_publication(
    scores: Scores, metrics: Mapping[str, Metric], families: Sequence[Family], predictions: Predictions
) -> Scores:
    assert scores.overall
    overall = scores.overall
    counts, rounder = families[0].counts, _Rounder(overall, families, predictions)
    if rounder.rarer < WIDTH:
        scores = scores.model_copy(
            update={
                "findings": None,
                "calibration_curve": [],
                "decision_curve": [],
                "net_benefit_threshold": None,
            }
        )
    any_class_small = any(0 < size < WIDTH * scores.repeats for size in counts.observed[-1].sum(axis=-1))
    update = {
        "metrics": {
            name: rounder.metric(
                found, None if any_class_small and isinstance(metrics[name], CountMetric) else metrics[name]
            )
            for name, found in scores.metrics.items()
        },
        "groups": rounder.groups(scores.groups),
        "sites": rounder.groups(scores.sites),
        "overall": rounder.group(overall),
        "findings": scores.findings
        and [rounder.finding(finding, scores.groups) for finding in scores.findings],
        "calibration_curve": [
            _fields(point, rounder.mean_step(rounder.rows) or 1)
            for point in scores.calibration_curve
            if rounder.levels > 2
        ],
        "decision_curve": [
            _fields(point, _count_step(rounder.rows) / 10, "risk") for point in scores.decision_curve
        ],
        "banded": True,
    }
    scores = scores.model_copy(update=update)
    return scores if rounder.rows > STORED else _without_resamples(scores)


class _Rounder:
    def __init__(self, overall: GroupScore, families: Sequence[Family], predictions: Predictions) -> None:
        self.rows, self.rarer = overall.rows or 0, _rarer(overall)
        self.nameless = {
            name
            for family in families
            if isinstance(counts := family.counts, BandedCounts)
            for name, patients in zip(counts.grouping.names, counts.patients, strict=True)
            if patients <= WIDTH
        }
        layout = families[0].counts.resampler.layout
        self.levels = max(
            len(np.unique(predictions.scores[layout.fold == fold])) for fold in range(layout.folds)
        )
        """The most distinct scores in a fold. With two, figures made from scores are counts in disguise."""
        self.folds = layout.folds // layout.repeats

    def ranking_step(self, rarer: int) -> float | None:
        """As far as one patient of the rarer class can move a ranking metric."""
        return _step(1, rarer) if rarer > WIDTH and self.levels != 2 else None

    def mean_step(self, rows: int) -> float | None:
        """As far as a band of rows can move a mean."""
        return _step(WIDTH, rows) if self.levels > 2 else None

    def metric(self, found: MetricScore, metric: Metric | None) -> MetricScore:
        if metric is None or 0 < self.rarer < WIDTH:
            step = None
        elif isinstance(metric, RankingMetric):
            step = self.ranking_step(self.rarer)
            # The worst group may be a small one, which moves it further.
            step = step and (max(step, 0.01) if metric.worst_group else step)
        elif isinstance(metric, MeanMetric):
            step = self.mean_step(self.rows if metric.in_points else self.rarer)
        else:
            step = _count_step(self.rarer or self.rows)
        update: dict[str, Any] = {
            "by_attribute": {name: self._measured(part, step) for name, part in found.by_attribute.items()}
        }
        if found.worst_group in self.nameless:
            update["worst_group"] = None
        return self._measured(found, step).model_copy(update=update)

    def _measured(self, found: E, step: float | None) -> E:
        kept = self._estimate(found, step)
        if not isinstance(found, Measured):
            return kept
        update: dict[str, Any] = {
            name: _to(getattr(found, name), step)
            for name in ("fold_sd", "chance", "detectable", "max_difference")
            if hasattr(found, name)
        }
        update["p_value"] = found.p_value if step else None
        return kept.model_copy(
            update=update | {"excess": found.excess and self._estimate(found.excess, step)}
        )

    def _estimate(self, found: E, step: float | None) -> E:
        if step is None or found.value is None:
            return found.model_copy(update=dict.fromkeys(Estimate.model_fields))
        # A fold holds fewer patients, so its figure is rounded further.
        fold_step = max(step, self.folds / max(self.rarer, 1))
        by_fold = found.by_fold and [_to(value, fold_step) for value in found.by_fold]
        low, high = _outwards(found.low, found.high, step)
        return found.model_copy(
            update={
                "value": _to(found.value, step),
                "low": low,
                "high": high,
                "step": step,
                "by_fold": by_fold,
            }
        )

    def groups(self, groups: Sequence[GroupScore]) -> list[GroupScore]:
        """One last row stands for all of an attribute's groups of ten patients or fewer."""
        shown = []
        for attribute in dict.fromkeys(group.attribute for group in groups):
            own = [group for group in groups if group.attribute == attribute]
            shown += [self.group(group) for group in own if (attribute, group.group) not in self.nameless]
            if any((attribute, group.group) in self.nameless for group in own):
                small = ["selection_rate", "tpr", "fpr"]
                shown.append(
                    GroupScore(
                        attribute=attribute, group=SMALL_GROUPS, rows=None, events=None, too_small_for=small
                    )
                )
        return shown

    def group(self, group: GroupScore) -> GroupScore:
        rows, events, rarer = group.rows or 0, group.events or 0, _rarer(group)
        sizes = {"tpr": events, "fpr": rows - events, "ppv": round((group.selection_rate or 0) * rows)}
        steps = {name: _count_step(size) if size > WIDTH else None for name, size in sizes.items()}
        steps |= dict.fromkeys(
            ("selection_rate", "accuracy", "net_benefit"), _count_step(rows) if rows > WIDTH else None
        )
        steps |= dict.fromkeys(group.metrics, self.ranking_step(rarer))
        steps["mean_score"] = self.mean_step(rows)
        steps |= dict.fromkeys(("calibration_slope", "calibration_intercept"), self.mean_step(rarer))
        steps["calibration"] = steps["mean_score"]
        if 0 < rarer < WIDTH:
            steps |= dict.fromkeys(("ppv", "net_benefit", "calibration"))
        figures = {name: _to(group.figure(name).value, step) for name, step in steps.items()}
        kept = {name: step for name, step in steps.items() if step and figures[name] is not None}
        update: dict[str, Any] = {
            "rows": rows if rows > WIDTH else None,
            "events": None if 0 < rarer < WIDTH else events,
            "metrics": {name: figures.pop(name) for name in group.metrics},
            "intervals": {
                name: _outwards(*ends, kept[name]) for name, ends in group.intervals.items() if name in kept
            },
            "steps": kept,
        }
        return group.model_copy(update=update | figures)

    def finding(self, finding: Finding, groups: Sequence[GroupScore]) -> Finding:
        own = self.group(
            next(g for g in groups if (g.attribute, g.group) == (finding.attribute, finding.group))
        )
        step = own.steps.get(finding.rate, STEPS[-1])
        value, others = (_to(figure, step) or 0 for figure in (finding.value, finding.others))
        difference = round(value - others, 3)
        low, high = _outwards(min(finding.low, difference), max(finding.high, difference), step)
        return finding.model_copy(
            update={
                "value": value,
                "others": others,
                "difference": difference,
                "low": low,
                "high": high,
                "step": step,
            }
        )


def _rarer(group: GroupScore) -> int:
    return min(group.events or 0, (group.rows or 0) - (group.events or 0))


def _step(rows: int, size: int) -> float | None:
    """The finest step that covers what this many rows add to a share of `size`; None if none does."""
    return next((step for step in STEPS if step * size >= rows), None)


def _count_step(size: int) -> float:
    return 0.001 if size >= ROWS_FOR_A_DECIMAL else 0.01


def _to(figure: float | None, step: float | None) -> float | None:
    return None if figure is None or step is None else round(round(figure / step) * step, 6) + 0.0


def _outwards(low: float | None, high: float | None, step: float) -> tuple[float | None, float | None]:
    if low is None or high is None:
        return None, None
    return round(floor(low / step + 1e-9) * step, 6) + 0.0, round(ceil(high / step - 1e-9) * step, 6) + 0.0


def _fields(point: Record, step: float, *exact: str) -> Any:
    return point.model_copy(update={name: _to(value, step) for name, value in point if name not in exact})


def _without_resamples(scores: Scores) -> Scores:
    """Drop the replicates and their name. With as many resamples as rows, one could solve for each row."""
    return Scores(**_without(scores.model_dump(), "replicates") | {"pairing": None})


def _without(content: Any, key: str) -> Any:
    if isinstance(content, dict):
        return {name: _without(value, key) for name, value in content.items() if name != key}
    return [_without(item, key) for item in content] if isinstance(content, list) else content
