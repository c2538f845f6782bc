"""Which cells of a table by group to hide, given that each column's total is known."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from fairbench.results.schema import CohortSummary

LARGEST_SMALL = 10
# A neighbour this large stays above the limit whichever small count is taken from it.
SMALLEST_COVER = 2 * LARGEST_SMALL + 1
SMALL_GROUPS = "(small groups)"

Key = tuple[str, str]
"""An attribute and one of its groups."""


def small(count: float | None) -> bool:
    return count is not None and 1 <= round(count) <= LARGEST_SMALL


@dataclass(frozen=True)
class Size:
    rows: int
    events: int
    patients: int

    @property
    def classes(self) -> tuple[int, int]:
        return self.events, self.rows - self.events


def sizes_of(
    counts: Mapping[Key, tuple[int | None, int | None]], cohort: CohortSummary | None
) -> dict[Key, Size]:
    """From each group's rows and events. Where its patients were not counted, they are estimated."""
    totals: Counter[str] = Counter()
    for (attribute, _), (rows, _) in counts.items():
        totals[attribute] += rows or 0
    counted = {(g.attribute, g.group): g.patients for g in cohort.groups} if cohort else {}
    sizes = {}
    for key, (rows, events) in counts.items():
        share = min(1, cohort.patients / totals[key[0]]) if cohort and cohort.patients else 1
        sizes[key] = Size(rows or 0, events or 0, counted.get(key) or ceil((rows or 0) * share - 1e-9))
    return sizes


class GroupTable:
    """The sizes of every group, and what to hide of them.

    That depends on the cohort alone, so the files of several methods cannot fill each other's blanks.
    """

    def __init__(self, sizes: Mapping[Key, Size]) -> None:
        self.sizes = sizes
        self.attributes: dict[str, list[Key]] = defaultdict(list)
        for key in sorted(sizes, key=lambda key: (sizes[key].rows, key)):
            self.attributes[key[0]].append(key)
        # Groups of one size under two attributes may be the same people, as Hispanic is under race and
        # ethnicity. Hiding one of them would cover nothing.
        sightings = Counter(rows for _, rows in {(key[0], size.rows) for key, size in sizes.items()})
        self.twins = {key for key, size in sizes.items() if sightings[size.rows] > 1}
        self.nameless = {key for key, size in sizes.items() if small(size.patients)}
        self.hidden_rows = self.hide({key: (size.patients,) for key, size in sizes.items()}, set())
        self.hidden_events = self.hide({key: size.classes for key, size in sizes.items()}, self.hidden_rows)

    def hide(self, cells: Mapping[Key, Sequence[int]], already: set[Key]) -> set[Key]:
        """The groups with a small cell, and in each such column the smallest group that can cover it."""
        hidden = already | {key for key, counts in cells.items() if any(map(small, counts))}
        for keys in self.attributes.values():
            for column in zip(*(cells[key] for key in keys), strict=True):
                if any(map(small, column)):
                    large = [key for key, count in zip(keys, column, strict=True) if count >= SMALLEST_COVER]
                    covers = [key for key in large if key not in self.twins]
                    if not hidden.intersection(covers):
                        hidden.update(covers[:1] or keys)
        return self.with_intersections(hidden)

    def with_intersections(self, hidden: set[Key]) -> set[Key]:
        """An intersection adds up to its parents in several ways, so it is shown whole or not at all."""
        touched = {attribute for attribute, _ in hidden}
        crossed = (name for name in self.attributes if "*" in name and touched & {name, *name.split("*")})
        return hidden.union(*(self.attributes[name] for name in crossed))

    def listed(self) -> Iterator[Key]:
        """In their first order. One last entry stands for an attribute's nameless groups, however many."""
        for attribute in dict.fromkeys(key[0] for key in self.sizes):
            yield from (key for key in self.sizes if key[0] == attribute and key not in self.nameless)
            if self.nameless.intersection(self.attributes[attribute]):
                yield attribute, SMALL_GROUPS

    def shown(self, key: Key) -> tuple[int | None, int | None]:
        if (size := self.sizes.get(key)) is None:
            return None, None
        return (
            None if key in self.hidden_rows else size.rows,
            None if key in self.hidden_events else size.events,
        )
