from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy.special import expit, logit

from fairbench import Inputs, OperatingPoint, Part, Training
from fairbench_plugins.methods.group_thresholds.search import nearest_threshold, rates
from tests.fairbench.nn.planted import fitted

LABELS, SCORES = np.array([0, 0, 1, 0, 1, 1], bool), np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])


def scored_part(size, seed, shares=(0.5, 0.5, 0)):
    """The log-odds of group b are too low by 1."""
    random = np.random.default_rng(seed)
    race, labels = random.choice(list("abc"), size, p=shares), (random.random(size) < 0.2).astype(int)
    scores = expit(1.5 * labels - 2 - (race == "b") + random.normal(size=size))
    attributes = pd.DataFrame({"race": race})
    inputs = Inputs(scores={"gbdt": scores}, attributes=attributes, size=size)
    return Part(inputs=inputs, labels=labels, attributes=attributes, patients=np.arange(size))


def trained(part, rule="prevalence", **settings):
    data = Training(train=part, validation=part, operating_point=OperatingPoint.parse(rule))
    return fitted("group_thresholds", data, **settings)


def test_rates_by_hand():
    assert rates(LABELS, SCORES, np.array([0.3, 0.45])) == pytest.approx(np.array([[1, 1 / 3], [2 / 3, 0]]))


@pytest.mark.parametrize(("pooled", "nearest"), [(0.15, 0.45), (0.42, 0.42)])
def test_the_nearest_threshold_by_hand(pooled, nearest):
    assert nearest_threshold(LABELS, SCORES, np.array([0.7, 0.1]), pooled) == pytest.approx(nearest)


@pytest.mark.parametrize("rule", ["prevalence", "flagged=0.4", "sensitivity=0.8", "risk=0.2", "f1"])
def test_it_undoes_a_planted_shift_at_any_operating_point(rule):
    method, test = trained(scored_part(8000, 0), rule), scored_part(8000, 1)
    assert method.offsets["b"] - method.offsets["a"] == pytest.approx(1, abs=0.15)
    scores = method.predict(test.inputs)
    assert np.array_equal(scores, test.inputs.scores["gbdt"])
    adjusted = method.adjust(test.inputs, scores)
    decisions = adjusted >= OperatingPoint.parse(rule).threshold(test.labels, adjusted)
    assert (
        equalized_odds_difference(test.labels, decisions, sensitive_features=test.attributes["race"]) < 0.06
    )


def test_small_and_unseen_groups_get_no_offset():
    method = trained(scored_part(1000, 0, shares=(0.49, 0.49, 0.02)))
    assert set(method.offsets) == {"a", "b"}
    inputs = replace(scored_part(3, 1).inputs, attributes=pd.DataFrame({"race": ["c", "new", "b"]}))
    moved = logit(method.adjust(inputs, np.full(3, 0.5)))
    assert moved == pytest.approx([0, 0, method.offsets["b"]])


def test_one_group_keeps_the_bases_decisions():
    assert trained(scored_part(300, 0, shares=(1, 0, 0))).offsets == {}
