"""Paired comparisons of methods, from their stored scores alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from scipy.special import stdtrit

from fairbench.scoring.levelling import levelled_down
from fairbench.scoring.paired import estimate_change, holm
from fairbench.scoring.resampling import TAIL
from fairbench.scoring.scores import LEVEL, MetricScore, Scores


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
        if reference is not None and _paired(scores, rows[reference])
        if (gaps := levelled_down(scores, rows[reference]))
    }
    return Comparison(tuple(rows), reference, differences, levelled)


def attributes_above_chance(gap: MetricScore) -> list[str]:
    """After correction for the number of attributes."""
    tested = {name: part.p_value for name, part in gap.by_attribute.items() if part.p_value is not None}
    return [
        name for name, p_value in zip(tested, holm(list(tested.values())), strict=True) if p_value <= LEVEL
    ]


def _paired(one: Scores, other: Scores) -> bool:
    return one.pairing is not None and (one.pairing, one.min_count) == (other.pairing, other.min_count)


def _test(metric: str, first: str, second: str, rows: Mapping[str, Scores]) -> Difference | None:
    one, other = rows[first].metrics[metric], rows[second].metrics.get(metric)
    if one.higher_is_better is None:
        return None
    if other is None or one.label != other.label or not (measured := estimate_change(one, other)):
        return None
    net = replace(measured, size=measured.size - (one.chance or 0) + (other.chance or 0))
    # Noise adds less than the chance level to a real gap. Taking all of it off would favour the noisier
    # method, so a difference must hold both net of chance and as measured.
    p_value = max(net.p_value, measured.p_value) if net.size * measured.size > 0 else 1.0
    margin = float(stdtrit(net.freedom, 1 - TAIL)) * net.error
    ahead = first if (net.size > 0) == one.higher_is_better else second
    return Difference(metric, first, second, net.size, net.size - margin, net.size + margin, p_value, ahead)
