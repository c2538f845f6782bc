"""Looks for small counts in a result that someone else published."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from fairbench.results.privacy.cells import LARGEST_SMALL, small
from fairbench.results.schema import Result

Named = tuple[str, float | None]
Counted = tuple[str, int | None, int | None]
"""An attribute, and the rows and events of one of its groups."""


def exposure(result: Result) -> str | None:
    """Where the result shows a small count, or gives one by a subtraction or a product."""
    found = next((where for where, count in _counts(result) if small(count)), None)
    return found and f"a count from 1 to {LARGEST_SMALL} ({found})"


def hides_something(result: Result) -> bool:
    if any(g.rows is None or (g.rows and g.accuracy is None) for g in result.scores.groups):
        return True
    if (cohort := result.cohort) is None:
        return False
    steps = (count for _, count in cohort.flow)
    groups = (group.positives for group in cohort.groups)
    return None in (
        cohort.patients,
        cohort.examples,
        cohort.positives,
        *steps,
        *cohort.counts.values(),
        *groups,
    )


def _counts(result: Result) -> Iterator[Named]:
    groups = result.scores.groups
    yield from _table([(group.attribute, group.rows, group.events) for group in groups], None, None)
    for group in groups:
        negatives = _less(group.rows, group.events)
        rates = (group.tpr, group.events), (group.fpr, negatives), (group.selection_rate, group.rows)
        for rate, size in (*rates, (group.accuracy, group.rows)):
            if rate is not None and size is not None:
                yield from (
                    (f"behind a rate under {group.attribute}", share * size) for share in (rate, 1 - rate)
                )
    if (cohort := result.cohort) is None:
        return
    totals = (cohort.patients, cohort.examples, cohort.positives, _less(cohort.examples, cohort.positives))
    yield from (("in the cohort's totals", count) for count in totals)
    yield from (("in the cohort's counts", count) for count in cohort.counts.values())
    yield from ((f"a group's patients under {group.attribute}", group.patients) for group in cohort.groups)
    flow = [count for _, count in cohort.flow if count is not None]
    yield from (("in the cohort's flow", abs(a - b)) for a, b in pairwise([*flow, 0]))
    sizes = [(group.attribute, group.examples, group.positives) for group in cohort.groups]
    yield from _table(sizes, cohort.examples, cohort.positives)


def _table(groups: Sequence[Counted], all_rows: int | None, all_events: int | None) -> Iterator[Named]:
    totals = (all_rows, all_events, _less(all_rows, all_events))
    shown: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for attribute, rows, events in groups:
        for column, count in enumerate((rows, events, _less(rows, events))):
            shown[attribute][column] += count or 0
            yield f"a group under {attribute}", count
    for attribute, sums in shown.items():
        for total, part in zip(totals, sums, strict=True):
            yield f"the total less the groups shown under {attribute}", _less(total, part)


def _less(whole: int | None, part: int | None) -> int | None:
    return None if whole is None or part is None else whole - part
