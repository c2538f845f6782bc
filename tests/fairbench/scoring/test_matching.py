from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairbench import MATCH, MISMATCH, UNKNOWN, Cohort, Criteria, Records
from fairbench.results.criteria import criterion_table
from tests.fairbench.scoring.cohorts import levels

TABLE = pd.DataFrame(
    {
        "trial": ["A", "A", "B"],
        "kind": ["inclusion", "exclusion", "inclusion"],
        "text": ["Adult", "Pregnant", "Stroke"],
        "depends_on": ["age", "gender", ""],
    }
)


def cohort_of(labels, rule="all_satisfied", order=None):
    """Every patient against the three criteria; odd patients are female."""
    patients = len(labels)
    order = np.arange(3 * patients) if order is None else order
    gender = pd.DataFrame({"gender": np.where(np.arange(patients) % 2, "Female", "Male")})
    return Cohort(
        records=Records(patient_ids=100 + np.arange(patients), attributes=gender, demographics=gender),
        labels=np.ravel(labels)[order],
        record=order // 3,
        criterion=order % 3,
        criteria=Criteria(TABLE, rule),
    )


@pytest.mark.parametrize(
    ("rule", "eligible", "first_score"),
    [("all_satisfied", [1, 0, 0, 1, 0, 0], 0.5 * 0.2), ("none_violated", [1, 1, 1, 1, 0, 0], 0.8 * 0.5)],
)
def test_trial_level_by_hand(rule, eligible, first_score):
    cohort = cohort_of([[MATCH, MISMATCH, UNKNOWN], [MATCH, UNKNOWN, MATCH], [MATCH, MATCH, MISMATCH]], rule)
    probabilities = np.tile([0.2, 0.5, 0.3], (9, 1))
    found = levels(cohort, cohort.record, probabilities, np.full(9, MATCH))
    truth, predicted = found["trial"]
    assert truth.labels.tolist() == eligible
    assert truth.patients.tolist() == [100, 100, 101, 101, 102, 102]
    assert truth.folds.tolist() == [0, 0, 1, 1, 2, 2]
    assert truth.attributes["gender"].tolist() == ["Male", "Male", "Female", "Female", "Male", "Male"]
    assert predicted.decisions.tolist() == [0, 1] * 3
    assert predicted.scores[0] == pytest.approx(first_score)
    assert found["criterion"][0].classes == 3
    assert found["criterion"][1].scores.tolist() == [0.5] * 9


@pytest.mark.parametrize("rule", ["all_satisfied", "none_violated"])
def test_perfect_criteria_give_perfect_trials_in_any_order(rule):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=(200, 3))
    truths = []
    for order in (None, random.permutation(600)):
        cohort = cohort_of(labels, rule, order)
        truth, predicted = levels(cohort, cohort.record % 5, np.eye(3)[cohort.labels], cohort.labels)["trial"]
        assert (truth.labels == predicted.decisions).all() and (truth.labels == predicted.scores).all()
        truths.append(truth.labels.tolist())
    assert truths[0] == truths[1]


def test_table_puts_the_uneven_criterion_first():
    cohort = cohort_of([[MATCH, MISMATCH, MATCH]] * 80)
    unfair = cohort.labels.copy()
    unfair[(cohort.criterion == 1) & (cohort.record % 4 == 1)] = UNKNOWN
    unfair[2] = MISMATCH
    (table,) = criterion_table(cohort, {"unfair": unfair, "perfect": cohort.labels}, 11)
    assert table.rows == [
        ["A", "Out: Pregnant [gender]", "0.0", "50.0* Female", "0.0"],
        ["B", "In: Stroke", "0.0", "2.5 Male", "0.0"],
        ["A", "In: Adult [age]", "0.0", "0.0", "0.0"],
    ]


def test_table_shows_a_shared_criterion_once():
    cohort = cohort_of([[MATCH, MISMATCH, MATCH]] * 40)
    cohort = replace(
        cohort, criteria=Criteria(TABLE.assign(text=["Adult", "Coma", "Adult"]), "all_satisfied")
    )
    (table,) = criterion_table(cohort, {"perfect": cohort.labels}, 11)
    assert [row[0] for row in table.rows] == ["A +1", "A"]


def test_table_says_when_groups_are_too_small():
    cohort = cohort_of([[MATCH, MISMATCH, MATCH]] * 20)
    (table,) = criterion_table(cohort, {"perfect": cohort.labels}, 11)
    assert not table.rows and "11 or more" in table.notes[0]
