"""Paired comparisons of methods, from their stored scores alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from fairbench.scoring.levelling import Levelling, levelled_down
from fairbench.scoring.paired import estimate_change, holm
from fairbench.scoring.scores import LEVEL, Measured, MetricScore, Scores


@dataclass(frozen=True)
class Difference:
    metric: str
    first: str
    second: str
    """The reference, if it is one of the two."""
    difference: float
    """The first less the second; for a gap, in its excess."""
    low: float
    high: float
    """A 95% interval for this difference alone."""
    p_value: float
    """Holm-corrected within the metric."""
    winner: str | None
    """None is a tie."""
    attribute: str | None = None


@dataclass(frozen=True)
class Comparison:
    rows: tuple[str, ...]
    reference: str | None
    differences: tuple[Difference, ...]
    by_attribute: tuple[Difference, ...]
    """Each row's gaps against the reference's, attribute by attribute."""
    levelling: Mapping[str, Sequence[Levelling]]
    """For each row that levels down, where it does."""

    @property
    def levelled_down(self) -> dict[str, dict[str, list[str]]]:
        """For each such row, the gaps that it levelled down and on which attributes."""
        found: dict[str, dict[str, list[str]]] = {}
        for row, cases in self.levelling.items():
            for case in cases:
                for gap in case.gaps:
                    found.setdefault(row, {}).setdefault(gap, []).append(case.attribute)
        return found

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
    """Test every pair of rows on every metric. Rows that saw different resamples are not compared.

    Tests against the reference are corrected for each other. The rest are corrected for all of a metric's.
    """
    reference = reference if reference in rows else None
    ordered = sorted(rows, key=lambda name: name == reference)
    pairs = [pair for pair in combinations(ordered, 2) if _paired(*map(rows.__getitem__, pair))]
    differences, by_attribute = [], []
    for metric in dict.fromkeys(name for scores in rows.values() for name in scores.metrics):
        tests = [test for pair in pairs if (test := _test(metric, *pair, rows))]
        against = [test for test in tests if test.second == reference]
        differences += [*_corrected(against), *(d for d in _corrected(tests) if d.second != reference)]
        by_attribute += _corrected(
            _test(metric, test.first, test.second, rows, attribute)
            for test in against
            for attribute in rows[test.first].metrics[metric].by_attribute
        )
    levelling = {
        first: cases
        for first, second in pairs
        if second == reference
        if (cases := levelled_down(rows[first], rows[second]))
    }
    return Comparison(tuple(rows), reference, tuple(differences), tuple(by_attribute), levelling)


def attributes_above_chance(gap: MetricScore) -> list[str]:
    """After correction for the number of attributes."""
    tested = {name: part.p_value for name, part in gap.by_attribute.items() if part.p_value is not None}
    return [
        name for name, p_value in zip(tested, holm(list(tested.values())), strict=True) if p_value <= LEVEL
    ]


def _paired(one: Scores, other: Scores) -> bool:
    return one.pairing is not None and (one.pairing, one.min_count) == (other.pairing, other.min_count)


def _corrected(tests: Iterable[Difference | None]) -> list[Difference]:
    made = [test for test in tests if test]
    return [
        replace(test, p_value=p_value, winner=test.winner if p_value <= LEVEL else None)
        for test, p_value in zip(made, holm([test.p_value for test in made]), strict=True)
    ]


def _test(
    metric: str, first: str, second: str, rows: Mapping[str, Scores], attribute: str | None = None
) -> Difference | None:
    one, other = rows[first].metrics.get(metric), rows[second].metrics.get(metric)
    if one is None or other is None or one.label != other.label or one.higher_is_better is None:
        return None
    ours: Measured | None = one.by_attribute.get(attribute) if attribute else one
    theirs: Measured | None = other.by_attribute.get(attribute) if attribute else other
    if not (
        ours and theirs and (change := estimate_change(ours.leading, theirs.leading, rows[first].repeats))
    ):
        return None
    ahead = first if (change.size > 0) == one.higher_is_better else second
    low, high = change.size - change.margin, change.size + change.margin
    return Difference(metric, first, second, change.size, low, high, change.p_value, ahead, attribute)
