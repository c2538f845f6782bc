"""Whose rates to hide, and how finely each attribute's gaps may be told."""

from collections.abc import Sequence
from typing import NamedTuple

from fairbench.results.privacy.cells import LARGEST_SMALL, GroupTable, Key, sizes_of, small
from fairbench.results.schema import CohortSummary
from fairbench.scoring.scores import GroupScore, Scores

STEPS = (0.001, 0.002, 0.005, 0.01)
COARSEST = STEPS[-1]
# A gap over two hidden groups and the known totals is two equations in two unknowns.
CROWD = 3
RATES = ("tpr", "fpr", "selection_rate")


class Confusion(NamedTuple):
    tp: int
    fn: int
    fp: int
    tn: int
    other_errors: int
    """In matching, mistakes between the two labels that are not positive."""

    @classmethod
    def of(cls, group: GroupScore) -> "Confusion":
        rows, events = group.rows or 0, group.events or 0
        tp, fp = round((group.tpr or 0) * events), round((group.fpr or 0) * (rows - events))
        errors = round((1 - (group.accuracy or 0)) * rows)
        return cls(tp, events - tp, fp, rows - events - fp, errors - (events - tp) - fp)

    def sides(self) -> tuple[tuple[int, ...], ...]:
        """The cells under each of RATES."""
        return self[:2], self[2:4], self[:4]


def step_for(denominator: int) -> float | None:
    """The finest rounding at which a rate leaves its count open over more than the small range."""
    return next((step for step in STEPS if step * denominator > LARGEST_SMALL), None)


class RateTable:
    def __init__(self, scores: Scores, cohort: CohortSummary | None) -> None:
        groups = scores.groups
        self.left_out = {(g.attribute, g.group): g.too_small_for for g in groups}
        self.table = GroupTable(
            sizes_of({(g.attribute, g.group): (g.rows, g.events) for g in groups}, cohort)
        )
        self.cells = {(g.attribute, g.group): Confusion.of(g) for g in groups}
        self.hidden = self.table.hide(self.cells, self.table.hidden_events)
        self.rate_steps: dict[str, float] = {}
        """For the attributes whose hidden groups are so large that their rates need only be rounded."""
        self.gap_steps: dict[str, float | None] = {}
        """For every attribute with a hidden group. None withholds its gaps."""
        # Parents come before their intersections, which follow what is hidden of them.
        for attribute in sorted(self.table.attributes, key=lambda name: "*" in name):
            if self.hidden.intersection(self.table.attributes[attribute]):
                self._protect(attribute)
                self.hidden = self.table.with_intersections(self.hidden)

    @property
    def total(self) -> Confusion:
        keys = next(iter(self.table.attributes.values()), [])
        return Confusion(
            *(sum(self.cells[key][cell] for key in keys) for cell in range(len(Confusion._fields)))
        )

    def _protect(self, attribute: str) -> None:
        compared = [side for side in self._sides(attribute) if len(side) > 1]
        solvable = [side for side in compared if not self._rounding_suffices(side)]
        if not solvable:
            sizes = [sum(cells) for side in compared for key, cells in side.items() if key in self.hidden]
            self.gap_steps[attribute] = step = step_for(min(sizes, default=0)) or COARSEST
            self.rate_steps[attribute] = step
            pair = {key for side in compared for key in side}
            secret = pair & self.table.nameless or any(small(n) for key in pair for n in self.cells[key])
            if len(pair) == 2 and not secret:
                # The small group is outside the gap. With both rates rounded, their difference can be finer.
                self.hidden |= pair
                fewest = min(sum(cells) for side in compared for cells in side.values())
                self.gap_steps[attribute] = next((fine for fine in STEPS if fine * fewest > 1), COARSEST)
            return
        crowds = [
            [key for key in side if key in self.hidden or key not in self.table.twins] for side in solvable
        ]
        if any(len(crowd) < CROWD for crowd in crowds):
            self.gap_steps[attribute] = None
            return
        self.gap_steps[attribute] = COARSEST
        for crowd in crowds:
            self.hidden.update(sorted(crowd, key=lambda key: key not in self.hidden)[:CROWD])

    def _sides(self, attribute: str) -> list[dict[Key, tuple[int, ...]]]:
        """For each kind of rate, the cells of the groups that gaps compare."""
        keys = self.table.attributes[attribute]
        return [
            {key: self.cells[key].sides()[side] for key in keys if rate not in self.left_out[key]}
            for side, rate in enumerate(RATES)
        ]

    def _rounding_suffices(self, side: dict[Key, tuple[int, ...]]) -> bool:
        hidden = (cells for key, cells in side.items() if key in self.hidden)
        return all(self.blurs(cells) for cells in hidden)

    @staticmethod
    def blurs(cells: Sequence[int]) -> bool:
        """A small cell must stay open over the whole small range; a cover, merely inexact."""
        return COARSEST * sum(cells) > (LARGEST_SMALL if any(map(small, cells)) else 1)
