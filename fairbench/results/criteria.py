"""The table of the trial criteria on which groups are judged least evenly."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from textwrap import shorten

import numpy as np
import pandas as pd

from fairbench.contract.records import MATCH, Cohort
from fairbench.scoring.matching import criteria_of
from fairbench.support.tables import Entry, Table

CRITERIA_SHOWN = 10
TEXT_WIDTH = 56
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class _Rates:
    """How often something holds, as `[criteria, groups]` counts. Groups that are too small are NaN."""

    hits: np.ndarray
    sizes: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.hits / self.sizes

    @property
    def gaps(self) -> np.ndarray:
        return np.fmax.reduce(self.values, axis=1) - np.fmin.reduce(self.values, axis=1)

    def extremes(self, criterion: int) -> list[int]:
        """The groups with the lowest and the highest rate."""
        values = self.values[criterion]
        return [int(np.nanargmin(values)), int(np.nanargmax(values))]

    def p_value(self, criterion: int) -> float:
        from scipy.stats import fisher_exact

        groups = self.extremes(criterion)
        hits, sizes = self.hits[criterion, groups], self.sizes[criterion, groups]
        return float(fisher_exact(np.array([hits, sizes - hits], dtype=np.int64)).pvalue)


def criterion_table(cohort: Cohort, decisions: Mapping[str, np.ndarray], min_count: int) -> list[Table]:
    """For each attribute, the criteria on which the groups' accuracy differs most; a column per method."""
    return [_attribute_table(cohort, name, decisions, min_count) for name in cohort.records.attributes]


def _attribute_table(
    cohort: Cohort, attribute: str, decisions: Mapping[str, np.ndarray], min_count: int
) -> Table:
    criteria, criterion = criteria_of(cohort)
    group, groups = pd.factorize(cohort.records.attributes[attribute], sort=True)
    cell, shape = criterion * len(groups) + group[cohort.record], (len(criteria.table), len(groups))

    def count(holds: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(cell, weights=holds, minlength=shape[0] * shape[1]).reshape(shape)

    large = count() >= max(min_count, 1)
    sizes = np.where(large, count(), np.nan)
    comparable = np.flatnonzero(large.sum(axis=1) >= 2)
    title = f"Criteria judged least evenly, by {attribute}"
    header = ["Trial", "Criterion", "True gap", *decisions]
    if not len(comparable):
        return Table(title, header, [], [f"No criterion has two groups of {min_count} or more patients."])

    truth = _Rates(count(cohort.labels == MATCH), sizes)
    accuracies = [_Rates(count(decided == cohort.labels), sizes) for decided in decisions.values()]
    gaps = np.array([accuracy.gaps for accuracy in accuracies])
    # The median keeps one poor method, such as a control, from choosing the rows.
    ranked = comparable[np.argsort(-np.median(gaps[:, comparable], axis=0), kind="stable")]
    wordings = criteria.table[["kind", "text"]].to_numpy()
    alike: dict[tuple[object, ...], list[int]] = {}
    for position in ranked:
        alike.setdefault((*wordings[position], *gaps[:, position]), []).append(position)
    shown = list(alike.values())[:CRITERIA_SHOWN]
    comparisons = len(decisions) * sum(comb(int(size), 2) for size in large.sum(axis=1))

    def gap_cell(accuracy: _Rates, position: int) -> str:
        if not (gap := round(100 * accuracy.gaps[position], 1)):
            return "0.0"
        mark = "*" if accuracy.p_value(position) * comparisons < SIGNIFICANCE else ""
        return f"{gap:.1f}{mark} {groups[accuracy.extremes(position)[0]]}"

    rows: list[list[Entry]] = [
        [
            f"{criteria.table['trial'].iloc[position]}" + (f" +{len(others)}" if others else ""),
            _describe(criteria.table.iloc[position]),
            f"{100 * truth.gaps[position]:.1f}",
            *(gap_cell(accuracy, position) for accuracy in accuracies),
        ]
        for position, *others in shown
    ]
    notes = [
        f"The {len(shown)} widest of {len(alike)} criteria; +N counts other trials that share one.",
        "A method's cell is its best group's accuracy minus its worst's, in points, and names the worst.",
        "* Beyond chance (Fisher's exact test at 5%, corrected for every criterion, pair and method).",
        "True gap: the widest difference between groups in who truly meets the criterion.",
        "[age], [gender]: the criterion rightly turns on that, so groups may differ in who meets it.",
    ]
    return Table(title, header, rows, notes)


def _describe(criterion: pd.Series) -> str:
    kind = "In" if criterion["kind"] == "inclusion" else "Out"
    mark = f" [{criterion['depends_on']}]" if criterion["depends_on"] else ""
    return f"{kind}: {shorten(criterion['text'], TEXT_WIDTH, placeholder='...')}{mark}"
