"""The methods that read other methods' stored scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy.special import expit

import fairbench
from fairbench import Inputs, OperatingPoint, Training, UserError
from fairbench.discovery import choice
from fairbench.testing import assert_contract
from tests.fairbench.nn.planted import fitted
from tests.plugins.methods.test_group_thresholds import scored_part


def trained(name, part, rule="prevalence", **settings):
    data = Training(
        train=part, validation=part.take(np.arange(3)), operating_point=OperatingPoint.parse(rule)
    )
    return fitted(name, data, **settings)


def ward(size=1500):
    random = np.random.default_rng(0)
    race, signal = random.choice(["White", "Black"], size), random.normal(size=size)
    died = random.random(size) < expit(1.5 * signal - 1.5)
    table = pd.DataFrame(
        {
            "race": race,
            "sex": random.choice(["F", "M"], size),
            "lactate": signal - (race == "Black"),
            "died": died * 1,
        }
    )
    settings = {"dataset.label": "died", "prepare.modalities": "static", "joint_thresholds.base": "logistic"}
    return {"dataset": "table", "data": table, "set": settings, "folds": 2, "jobs": 1}


@pytest.mark.parametrize("name", ["joint_thresholds", "fairlearn", "ensemble"])
def test_the_contract(name):
    assert_contract(name)


def test_the_ensemble_by_hand():
    method = trained("ensemble", scored_part(10, 0))
    scores = {"a": np.array([0.5, 0.2, 0]), "b": np.array([0.9, 0.8, 1])}
    assert method.predict(Inputs(scores=scores, size=3)) == pytest.approx([0.75, 0.5, 0.5], abs=1e-4)


@pytest.mark.parametrize("rule", ["prevalence", "flagged=0.4", "sensitivity=0.8", "risk=0.2", "f1"])
def test_joint_thresholds_undoes_a_planted_shift_and_keeps_the_risks(rule):
    method, test = trained("joint_thresholds", scored_part(8000, 0), rule), scored_part(8000, 1)
    scores = method.predict(test.inputs)
    assert np.array_equal(scores, test.inputs.scores["gbdt"])
    adjusted = method.adjust(test.inputs, scores)
    decisions = adjusted >= OperatingPoint.parse(rule).threshold(test.labels, adjusted)
    assert equalized_odds_difference(test.labels, decisions, sensitive_features=test.attributes) < 0.06


def test_a_run_has_a_frontier_through_its_own_point_and_a_sweep_retrains_nothing(empty_cache):
    (result,) = fairbench.run("joint_thresholds", **ward()).results
    for scores in (result.scores, result.scores.for_publication):
        own = next(point for point in scores.frontier if point.setting == 2)
        assert (own.sensitivity, own.gaps["eo"]) == (scores.overall.tpr, scores.metrics["eo"].excess.value)
    fits = sorted([*empty_cache.glob("*/predictions/*"), *empty_cache.glob("*/cross-fitted/*")])
    swept = fairbench.ablate("sweep", "joint_thresholds.weight", [0.25, 3], **ward()).results
    assert fits and fits == sorted(
        [*empty_cache.glob("*/predictions/*"), *empty_cache.glob("*/cross-fitted/*")]
    )
    assert swept[0].scores.overall.tpr == next(
        p.sensitivity for p in result.scores.frontier if p.setting == 0.25
    )


def test_fairlearns_lots_give_the_rates_of_its_own_predict_and_follow_the_seed():
    part, test = scored_part(4000, 0), scored_part(40_000, 1)
    method, scores = trained("fairlearn", part), test.inputs.scores["gbdt"]
    ours = method.decide(test.inputs, scores)
    theirs = method.optimizer.predict(
        scores[:, None], sensitive_features=test.attributes["race"], random_state=0
    )
    rates = (
        pd.DataFrame({"ours": ours, "theirs": theirs}).groupby([test.attributes["race"], test.labels]).mean()
    )
    assert rates["ours"].to_numpy() == pytest.approx(rates["theirs"].to_numpy(), abs=0.01)
    method.seed += 1
    assert not np.array_equal(ours, method.decide(test.inputs, scores))


def test_fairlearn_decides_tiny_and_unseen_groups_as_the_largest():
    method, test = trained("fairlearn", scored_part(3000, 0, (0.7, 0.298, 0.002))), scored_part(5000, 1)
    flagged = [
        method.decide(
            replace(test.inputs, attributes=test.attributes.assign(race=race)), test.inputs.scores["gbdt"]
        ).mean()
        for race in ("a", "c", "new")
    ]
    assert flagged == pytest.approx([flagged[0]] * 3, abs=0.02)


def test_without_its_package_fairlearn_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(choice, "distributions", lambda name: [])
    with pytest.raises(UserError, match="pip install fairlearn"):
        fairbench.run("fairlearn", **ward() | {"set": {"dataset.label": "died"}})
    with pytest.raises(UserError, match="pip install fairlearn"):
        assert_contract("fairlearn")
