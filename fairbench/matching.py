"""The two levels at which patient-trial matching is scored, and the table by criterion."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from textwrap import shorten

import numpy as np
import pandas as pd

from fairbench.data import MATCH, MISMATCH, Cohort, Criteria
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.tables import Cell, Table

CRITERIA_SHOWN = 10
TEXT_WIDTH = 56
SIGNIFICANCE = 0.05


def levels(
    cohort: Cohort, folds: np.ndarray, probabilities: np.ndarray, decisions: np.ndarray
) -> dict[str, tuple[Outcomes, Predictions]]:
    """The truth and the predictions by criterion, and by record and trial. Arguments have a row per example.

    One rule turns both labels and decisions into eligibility. A trial's score is the chance that every one
    of its criteria passes, were they independent.
    """
    criteria, criterion = _criteria_of(cohort)
    trial, names = pd.factorize(criteria.table["trial"])
    _, first, row = np.unique(
        cohort.record.astype(np.int64) * len(names) + trial[criterion], return_index=True, return_inverse=True
    )
    passing = _passing_labels(criteria)[criterion]
    example = np.arange(len(cohort))

    def eligible(labels: np.ndarray) -> np.ndarray:
        return (np.bincount(row, weights=~passing[example, labels]) == 0).astype(np.int64)

    scores = np.ones(len(first))
    np.multiply.at(scores, row, (probabilities * passing).sum(axis=1, dtype=float).clip(0, 1))
    attributes, patients = cohort.attributes, cohort.patients
    return {
        "criterion": (
            Outcomes(labels=cohort.labels, attributes=attributes, patients=patients, folds=folds, classes=3),
            Predictions(scores=probabilities[:, MATCH], decisions=decisions),
        ),
        "trial": (
            Outcomes(
                labels=eligible(cohort.labels),
                attributes=attributes.iloc[first].reset_index(drop=True),
                patients=patients[first],
                folds=folds[first],
            ),
            Predictions(scores=scores, decisions=eligible(decisions.astype(np.int64))),
        ),
    }


def _criteria_of(cohort: Cohort) -> tuple[Criteria, np.ndarray]:
    if cohort.criteria is None or cohort.criterion is None:
        raise ValueError("only a matching cohort has criteria")
    return cohort.criteria, cohort.criterion


def _passing_labels(criteria: Criteria) -> np.ndarray:
    """`[criteria, 3]`: whether each label leaves the patient eligible."""
    inclusion = (criteria.table["kind"] == "inclusion").to_numpy()
    passing = np.full((len(inclusion), 3), criteria.trial_rule == "none_violated")
    passing[:, MATCH], passing[:, MISMATCH] = inclusion, ~inclusion
    return passing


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
    criteria, criterion = _criteria_of(cohort)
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

    rows: list[list[Cell]] = [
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
