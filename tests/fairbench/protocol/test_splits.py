from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairbench import Cohort, Records, UserError, patient_folds
from fairbench.protocol.splits import TEST, TRAIN, UNUSED, make_split

KINDS = ["folds", "site", "time", "given"]


def cohort_of(patients, labels, **places):
    nothing = pd.DataFrame(index=range(len(labels)))
    places = {name: np.asarray(values) for name, values in places.items()}
    records = Records(patient_ids=np.asarray(patients), attributes=nothing, demographics=nothing, **places)
    return Cohort(records=records, labels=np.asarray(labels), record=np.arange(len(labels)))


def repeated_patients(seed):
    """Patients return in other years, and some at other sites."""
    rng = np.random.default_rng(seed)
    patients = rng.integers(0, rng.integers(100, 300), size=500)
    return cohort_of(
        patients,
        (rng.random(500) < rng.uniform(0.1, 0.5)).astype(int),
        sites=np.where(rng.random(500) < 0.1, rng.integers(0, 8, 500), patients % 8).astype(str),
        times=2000 + patients % 20 + rng.integers(0, 4, 500),
        parts=np.where(patients % 4, "train", "test"),
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_no_patient_is_in_two_parts_and_unused_rows_are_counted(kind, seed):
    cohort = repeated_patients(seed)
    split = make_split("ward", cohort, kind, 5, seed)
    times_tested = (split.roles == TEST).sum(axis=0)
    assert set(times_tested) == ({1} if kind in ("folds", "site") else {0, 1})
    assert sum(split.left_out.values()) == (split.roles == UNUSED).any(axis=0).sum()
    for fold in map(split.fold, range(len(split))):
        parts = [set(cohort.patients[rows]) for rows in (fold.train, fold.validation, fold.test)]
        assert sum(map(len, parts)) == len(set.union(*parts))
        assert abs(len(parts[1]) - (len(parts[0]) + len(parts[1])) / 10) < 1
        assert all(set(cohort.labels[rows]) == {0, 1} for rows in (fold.train, fold.validation))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_only_folds_are_dealt_by_label_and_none_by_row_order(kind):
    cohort = repeated_patients(0)
    roles = make_split("ward", cohort, kind, 5, 0).roles
    flipped = replace(cohort, labels=np.where(roles[0] == TEST, 1 - cohort.labels, cohort.labels))
    assert np.array_equal(make_split("ward", flipped, kind, 5, 0).roles[0], roles[0])
    order = np.random.default_rng(0).permutation(500)
    assert np.array_equal(make_split("ward", cohort.take(order), kind, 5, 0).roles, roles[:, order])


@pytest.mark.parametrize(("folds", "made"), [(3, 3), (20, 8)])
def test_no_model_sees_a_site_that_it_tests(folds, made):
    cohort = repeated_patients(1)
    split, sites = make_split("ward", cohort, "site", folds, 0), cohort.records.sites
    assert len(split) == made
    for fold in map(split.fold, range(made)):
        assert set(sites[fold.test]).isdisjoint(sites[np.append(fold.train, fold.validation)])


def test_time_by_hand():
    """Twenty patients start in successive years. The first returns after the cut, and one row has no date."""
    patients, years = [*range(20), 0, 1], [*range(2000, 2020), 2016, np.nan]
    split = make_split("ward", cohort_of(patients, np.arange(22) % 2, times=years), "time", 5, 0)
    assert list(split.fold(0).test) == list(range(14, 20))
    assert list(split.roles[0, 20:]) == [UNUSED, UNUSED]
    assert list(split.left_out.values()) == [1, 1]


def test_a_given_validation_part_is_kept():
    parts = ["train"] * 10 + ["validation"] * 6 + ["test"] * 4
    roles = make_split("ward", cohort_of(range(20), np.arange(20) % 2, parts=parts), "given", 5, 0).roles
    assert list(roles[0]) == [TRAIN] * 10 + [1] * 6 + [TEST] * 4


@pytest.mark.parametrize(
    ("kind", "places", "message"),
    [
        ("site", {}, "no site .* dataset.site=COLUMN"),
        ("time", {}, "no time .* dataset.time=COLUMN"),
        ("given", {}, "no given part .* dataset.split=COLUMN"),
        ("site", {"sites": ["A"] * 40}, "one site only"),
        ("site", {"sites": ["A"] * 36 + ["B"] * 4}, "too few positives to train on"),
        ("time", {"times": [2020] * 40}, "at one time"),
        ("given", {"parts": ["train"] * 40}, "no example in its test part"),
        ("given", {"parts": ["train", "test"] * 20}, "same patients in two of its parts"),
    ],
)
def test_a_cohort_that_cannot_be_split_says_why(kind, places, message):
    with pytest.raises(UserError, match=message):
        make_split("ward", cohort_of(np.arange(40) // 2, np.arange(40) % 2, **places), kind, 5, 0)


def test_folds_are_stratified_and_follow_the_seed_but_not_row_order():
    patients, labels = np.arange(103), (np.arange(103) < 12).astype(int)
    folds = patient_folds(patients, labels, 5, 0)
    assert sorted(np.bincount(folds, weights=labels)) == [2, 2, 2, 3, 3]
    assert sorted(np.bincount(folds)) == [20, 20, 21, 21, 21]
    order = np.random.default_rng(0).permutation(103)
    assert (patient_folds(patients[order], labels[order], 5, 0) == folds[order]).all()
    assert (patient_folds(patients, labels, 5, 1) != folds).mean() > 0.5
