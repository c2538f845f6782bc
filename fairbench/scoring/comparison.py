"""Paired comparisons of methods, from their stored scores alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from fairbench.scoring.resampling import TAIL, unpack
from fairbench.scoring.scores import LEVEL, Estimate, GroupScore, MetricScore, Scores


@dataclass(frozen=True)
class Difference:
    metric: str
    first: str
    second: str
    difference: float
    """The first less the second; for a gap, each net of its chance level."""
    low: float
    high: float
    """A 95% interval for this difference alone."""
    p_value: float
    """Holm-corrected for every comparison made."""
    winner: str | None
    """None is a tie."""


@dataclass(frozen=True)
class Comparison:
    rows: tuple[str, ...]
    reference: str | None
    differences: tuple[Difference, ...]
    levelled_down: Mapping[str, Mapping[str, Sequence[str]]]
    """For each flagged row, the gaps that it levelled down and on which attributes."""

    def between(self, one: str, other: str, metric: str) -> Difference | None:
        """None if the two could not be compared."""
        matches = (d for d in self.differences if d.metric == metric and {d.first, d.second} == {one, other})
        return next(matches, None)

    def beats(self, one: str, other: str, metric: str) -> bool:
        difference = self.between(one, other, metric)
        return difference is not None and difference.winner == one

    def leaders(self, metric: str) -> list[str]:
        """The rows that were compared on this metric and that no other beats."""
        made = [difference for difference in self.differences if difference.metric == metric]
        compared = {row for difference in made for row in (difference.first, difference.second)}
        beaten = {d.first if d.winner == d.second else d.second for d in made if d.winner is not None}
        return [row for row in self.rows if row in compared - beaten]


@dataclass(frozen=True)
class _Change:
    """A paired difference and its standard error."""

    size: float
    error: float
    freedom: int

    @property
    def p_value(self) -> float:
        if abs(self.size) < 1e-9:
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.size) / self.error)) if self.error else 0.0


def compare(rows: Mapping[str, Scores], reference: str | None = None) -> Comparison:
    """Test every pair of rows on every metric. Rows that saw different resamples are not compared."""
    reference = reference if reference in rows else None
    tests = [
        test
        for first, second in combinations(rows, 2)
        if _paired(rows[first], rows[second])
        for metric in rows[first].metrics
        if (test := _test(metric, first, second, rows))
    ]
    corrected = holm([test.p_value for test in tests])
    differences = tuple(
        replace(test, p_value=p_value, winner=test.winner if p_value <= LEVEL else None)
        for test, p_value in zip(tests, corrected, strict=True)
    )
    levelled = {
        name: gaps
        for name, scores in rows.items()
        if reference is not None and (gaps := _levelled_down(scores, rows[reference]))
    }
    return Comparison(tuple(rows), reference, differences, levelled)


def attributes_above_chance(gap: MetricScore) -> list[str]:
    """After correction for the number of attributes."""
    tested = {name: part.p_value for name, part in gap.by_attribute.items() if part.p_value is not None}
    return [
        name for name, p_value in zip(tested, holm(list(tested.values())), strict=True) if p_value <= LEVEL
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()


def _paired(one: Scores, other: Scores) -> bool:
    return one.pairing is not None and (one.pairing, one.min_count) == (other.pairing, other.min_count)


def _change(size: float, one: np.ndarray, other: np.ndarray) -> _Change:
    shared = min(len(one), len(other))
    error = np.std(one[:shared] - other[:shared], ddof=1) if shared > 1 else np.inf
    return _Change(size, float(error), max(shared - 1, 1))


def _estimate_change(one: Estimate, other: Estimate) -> _Change | None:
    if one.value is None or other.value is None or not (one.replicates and other.replicates):
        return None
    return _change(one.value - other.value, unpack(one.replicates), unpack(other.replicates))


def _test(metric: str, first: str, second: str, rows: Mapping[str, Scores]) -> Difference | None:
    one, other = rows[first].metrics[metric], rows[second].metrics.get(metric)
    if other is None or one.label != other.label or not (measured := _estimate_change(one, other)):
        return None
    net = replace(measured, size=measured.size - (one.chance or 0) + (other.chance or 0))
    # Noise adds less than the chance level to a real gap. Taking all of it off would favour the noisier
    # method, so a difference must hold both net of chance and as measured.
    p_value = max(net.p_value, measured.p_value) if net.size * measured.size > 0 else 1.0
    margin = float(stdtrit(net.freedom, 1 - TAIL)) * net.error
    ahead = first if (net.size > 0) == one.higher_is_better else second
    return Difference(metric, first, second, net.size, net.size - margin, net.size + margin, p_value, ahead)


def _levelled_down(scores: Scores, reference: Scores) -> dict[str, list[str]]:
    if not _paired(scores, reference):
        return {}
    attributes = dict.fromkeys(group.attribute for group in scores.groups)
    worsened = [attribute for attribute in attributes if _only_worsened(attribute, scores, reference)]
    flags = {}
    for name, gap in scores.metrics.items():
        before = reference.metrics.get(name)
        if before is None or before.label != gap.label:
            continue
        shared = [each for each in worsened if each in gap.by_attribute and each in before.by_attribute]
        if shrunk := [each for each in shared if _shrank(gap.by_attribute[each], before.by_attribute[each])]:
            flags[name] = shrunk
    return flags


def _shrank(gap: Estimate, before: Estimate) -> bool:
    change = _estimate_change(gap, before)
    return change is not None and change.size < 0 and change.p_value / 2 <= LEVEL


def _only_worsened(attribute: str, scores: Scores, reference: Scores) -> bool:
    """Some group lost TPR - FPR and none gained it; or that held, and the same is true of TPR."""
    net_loss, net_gain = _movements(attribute, scores, reference, false_alarm_cost=1)
    recall_loss, recall_gain = _movements(attribute, scores, reference, false_alarm_cost=0)
    return not net_gain and (net_loss or (recall_loss and not recall_gain))


def _movements(attribute: str, scores: Scores, reference: Scores, false_alarm_cost: int) -> tuple[bool, bool]:
    """Whether any group clearly lost benefit, and whether any gained it."""
    after, before = (
        {
            group.group: benefit
            for group in side.groups
            if group.attribute == attribute and (benefit := _benefit(group, false_alarm_cost))
        }
        for side in (scores, reference)
    )
    changes = {
        g: _change(after[g][0] - before[g][0], after[g][1], before[g][1]) for g in after if g in before
    }
    if not changes:
        return False, False
    corrected = holm([change.p_value for change in changes.values()])
    clear = [change.size for change, p in zip(changes.values(), corrected, strict=True) if p <= LEVEL]
    # The worst-off group is often small, so a rise in the floor counts as a gain on weaker evidence.
    worst_off = min(changes, key=lambda group: before[group][0])
    floor_rise = min(after[group][0] for group in changes) - before[worst_off][0]
    gained = any(size > 0 for size in clear) or floor_rise > changes[worst_off].error
    return any(size < 0 for size in clear), gained


def _benefit(group: GroupScore, false_alarm_cost: int) -> tuple[float, np.ndarray] | None:
    if group.tpr is None or group.fpr is None or len(group.replicates) < 2:
        return None
    hits, false_alarms = unpack(group.replicates["tpr"]), unpack(group.replicates["fpr"])
    shared = min(len(hits), len(false_alarms))
    return group.tpr - false_alarm_cost * group.fpr, hits[:shared] - false_alarm_cost * false_alarms[:shared]
