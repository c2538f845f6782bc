from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy.special import expit
from sklearn.metrics import f1_score

from fairbench_plugins.methods.group_thresholds.search import (
    choose_thresholds,
    gap_above_chance,
    nearest_thresholds,
    rates,
)
from tests.fairbench.nn.planted import built, fitted, planted_part, planted_training

LABELS, SCORES = np.array([0, 0, 1, 0, 1, 1], bool), np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])


def test_rates_by_hand():
    assert rates(LABELS, SCORES, np.array([0.3, 0.45])) == pytest.approx(np.array([[1, 1 / 3], [2 / 3, 0]]))


def test_the_nearest_threshold_by_hand():
    targets, pooled = np.array([[0.7, 0.1], [0.7, 0.1]]), np.array([0.15, 0.42])
    assert nearest_thresholds(LABELS, SCORES, targets, pooled) == pytest.approx([0.45, 0.42])


def test_a_group_whose_scores_are_shifted_gets_a_shifted_threshold():
    second = np.arange(12) >= 6
    labels, scores = np.tile(LABELS, 2), np.concatenate([SCORES, SCORES + 0.25])
    _, thresholds = choose_thresholds(labels, scores, {"a": ~second, "b": second}, gap_weight=1)
    decisions = scores >= np.where(second, thresholds["b"], thresholds["a"])
    assert decisions.tolist() == [False, False, True, True, True, True] * 2


def test_a_larger_weight_gives_up_f1_for_a_smaller_gap_where_roc_curves_differ():
    random = np.random.default_rng(0)
    second, labels = np.arange(4000) % 2 == 1, random.random(4000) < 0.15
    scores = expit(labels * np.where(second, 2, 0.6) + random.normal(size=4000))

    def f1_and_gap(weight):
        _, thresholds = choose_thresholds(labels, scores, {"a": ~second, "b": second}, weight)
        decisions = scores >= np.where(second, thresholds["b"], thresholds["a"])
        gap = equalized_odds_difference(labels, decisions, sensitive_features=second, agg="mean")
        return np.array([f1_score(labels, decisions), gap])

    assert (f1_and_gap(3) < f1_and_gap(0)).all()


def test_it_narrows_the_gap_that_the_pooled_threshold_leaves():
    method, test = fitted("group_thresholds", planted_training(3000), base="logistic"), planted_part(6000, 3)
    scores = method.predict(test.inputs)
    pooled, own = (
        equalized_odds_difference(test.labels, decisions, sensitive_features=test.attributes["race"])
        for decisions in (scores >= method.pooled, method.decide(test.inputs, scores))
    )
    assert own < pooled / 3


@pytest.mark.parametrize("base", ["gbdt", "fairehr_clp"])
def test_its_scores_are_exactly_those_of_the_base(base):
    data = replace(planted_training(150, 40), seed=7)
    wrapped, alone = fitted("group_thresholds", data, base=base), fitted(base, data)
    assert wrapped.thresholds
    assert np.array_equal(wrapped.predict(data.validation.inputs), alone.predict(data.validation.inputs))


def test_small_and_unseen_groups_keep_the_pooled_threshold():
    data = planted_training(600, 100, shares=(0.49, 0.49, 0.02))
    method = fitted("group_thresholds", data, base="logistic")
    assert set(method.thresholds) == {"a", "b"}
    inputs = replace(planted_part(4).inputs, attributes=pd.DataFrame({"race": ["c", "c", "new", "new"]}))
    assert method.decide(inputs, method.pooled + np.array([-1e-6, 0, -1e-6, 0])).tolist() == [0, 1, 0, 1]


def test_no_copy_of_the_base_scores_a_patient_that_it_was_trained_on():
    data, scored = planted_training(300, 50), []
    patients = np.arange(300) // 3
    inputs = replace(data.train.inputs, static=patients[:, None].astype(np.float32))
    held_out = replace(data.validation.inputs, static=np.full((50, 1), -1, np.float32))

    class Spy:
        def fit(self, given):
            self.seen = given.train.patients
            assert np.array_equal(given.counterparts.static[:, 0], self.seen)

        def predict(self, given):
            assert not np.isin(given.static[:, 0], self.seen).any()
            scored.extend(given.static[:, 0])
            return np.linspace(0, 1, len(given))

    train, validation = (
        replace(data.train, inputs=inputs, patients=patients),
        replace(data.validation, inputs=held_out),
    )
    built("group_thresholds").fit(
        replace(data, train=train, validation=validation, counterparts=inputs, new_base=Spy)
    )
    assert sorted(patient for patient in scored if patient >= 0) == patients.tolist()


def test_the_gap_above_chance_by_hand():
    reached = np.array([[[0.8, 0.3], [0.5, 0.2]], [[0.4, 0.1], [0.5, 0.25]]])
    # With these variances, chance alone parts the two groups' rates by 0.1 on average.
    assert gap_above_chance(reached, np.full((2, 2, 2), np.pi / 400)) == pytest.approx([0.2, 0])
