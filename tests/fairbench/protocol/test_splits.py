import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve

from fairbench import best_f1_threshold, patient_folds
from fairbench.protocol.splits import split


def repeated_patients(seed):
    rng = np.random.default_rng(seed)
    patients = rng.integers(0, rng.integers(30, 300), size=500)
    return patients, (rng.random(500) < rng.uniform(0.05, 0.5)).astype(int)


@pytest.mark.parametrize("seed", range(10))
def test_no_patient_is_in_two_parts_and_each_row_is_tested_once(seed):
    patients, labels = repeated_patients(seed)
    splits = [split(patients, labels, fold, 5, seed) for fold in range(5)]
    assert sorted(np.concatenate([each.test for each in splits])) == list(range(500))
    for each in splits:
        parts = [set(patients[rows]) for rows in (each.train, each.validation, each.test)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == len(set(patients))
        assert abs(len(parts[1]) - (len(parts[0]) + len(parts[1])) / 10) < 1
        assert all(set(labels[rows]) == {0, 1} for rows in (each.train, each.validation, each.test))


def test_folds_are_stratified_and_follow_the_seed_but_not_row_order():
    patients, labels = np.arange(103), (np.arange(103) < 12).astype(int)
    folds = patient_folds(patients, labels, 5, 0)
    assert sorted(np.bincount(folds, weights=labels)) == [2, 2, 2, 3, 3]
    assert sorted(np.bincount(folds)) == [20, 20, 21, 21, 21]
    order = np.random.default_rng(0).permutation(103)
    assert (patient_folds(patients[order], labels[order], 5, 0) == folds[order]).all()
    assert (patient_folds(patients, labels, 5, 1) != folds).mean() > 0.5


@pytest.mark.parametrize("seed", range(10))
def test_the_threshold_reaches_the_best_f1_on_scikit_learns_curve(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(60).round(1)
    labels = (rng.random(60) < scores / 2).astype(int)
    precision, recall, _ = precision_recall_curve(labels, scores)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert f1_score(labels, scores >= best_f1_threshold(labels, scores)) == pytest.approx(best)
