"""The two levels at which patient-trial matching is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairbench.contract.records import MATCH, MISMATCH, Cohort, Criteria
from fairbench.scoring.observed import Outcomes, Predictions


def levels(
    cohort: Cohort, outcomes: Outcomes, probabilities: np.ndarray, decisions: np.ndarray
) -> dict[str, tuple[Outcomes, Predictions]]:
    """The truth and the predictions by criterion, and by record and trial. Arguments have a row per example.

    One rule turns both labels and decisions into eligibility. A trial's score is the chance that every one
    of its criteria passes, were they independent.
    """
    criteria, criterion = criteria_of(cohort)
    trial, names = pd.factorize(criteria.table["trial"])
    # The fold keeps a record's repeats apart.
    record = outcomes.layout.fold * len(cohort.records) + cohort.record.astype(np.int64)
    _, first, row = np.unique(record * len(names) + trial[criterion], return_index=True, return_inverse=True)
    passing = _passing_labels(criteria)[criterion]
    example = np.arange(len(cohort))

    def eligible(labels: np.ndarray) -> np.ndarray:
        return (np.bincount(row, weights=~passing[example, labels]) == 0).astype(np.int64)

    scores = np.ones(len(first))
    np.multiply.at(scores, row, (probabilities * passing).sum(axis=1, dtype=float).clip(0, 1))
    return {
        "criterion": (outcomes, Predictions(scores=probabilities[:, MATCH], decisions=decisions)),
        "trial": (
            replace(outcomes.take(first), labels=eligible(cohort.labels), classes=2),
            Predictions(scores=scores, decisions=eligible(decisions.astype(np.int64))),
        ),
    }


def criteria_of(cohort: Cohort) -> tuple[Criteria, np.ndarray]:
    if cohort.criteria is None or cohort.criterion is None:
        raise ValueError("only a matching cohort has criteria")
    return cohort.criteria, cohort.criterion


def _passing_labels(criteria: Criteria) -> np.ndarray:
    """`[criteria, 3]`: whether each label leaves the patient eligible."""
    inclusion = (criteria.table["kind"] == "inclusion").to_numpy()
    passing = np.full((len(inclusion), 3), criteria.trial_rule == "none_violated")
    passing[:, MATCH], passing[:, MISMATCH] = inclusion, ~inclusion
    return passing
