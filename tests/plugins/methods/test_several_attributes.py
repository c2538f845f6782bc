"""Every debiaser of outcomes takes several attributes, or an intersection."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.fairbench.nn.planted import fitted, odds_gaps, two_attribute_part, two_attribute_training

GAP_CLOSERS = ["reweighing", "advdebias"]
DEBIASERS = [*GAP_CLOSERS, "fpm", "group_dro", "gap_penalty"]


@pytest.mark.parametrize("name", GAP_CLOSERS)
def test_it_narrows_the_planted_gap_of_each_attribute_that_is_named(name):
    data, test = two_attribute_training(), two_attribute_part(6000, 3)
    race, sex, both = (
        odds_gaps(fitted(name, data, attribute=attribute), test) for attribute in ("race", "sex", "race,sex")
    )
    assert both["sex"] < 0.6 * race["sex"] and both["race"] < 0.6 * sex["race"]


@pytest.mark.parametrize("name", DEBIASERS)
def test_an_intersection_is_one_attribute_of_joined_groups(name):
    data = two_attribute_training(100, 30)
    train, validation = (
        replace(part, attributes=part.attributes.eval("joined = race + sex", engine="python"))
        for part in (data.train, data.validation)
    )
    data = replace(data, train=train, validation=validation)
    joined, crossed, apart = (
        fitted(name, data, attribute=attribute, epochs=2).predict(validation.inputs)
        for attribute in ("joined", "race*sex", "race,sex")
    )
    assert np.array_equal(joined, crossed) and not np.array_equal(crossed, apart)


@pytest.mark.parametrize("attribute", ["all", "race*sex", "site"])
@pytest.mark.parametrize("name", DEBIASERS)
def test_it_still_learns_with_tiny_unseen_and_single_groups(name, attribute):
    data, test = two_attribute_training(400, 100), two_attribute_part(600, 3)
    data.train.attributes.loc[:4, "race"] = ["one", "two", "two", "few", "few"]
    data.validation.attributes.loc[:2, ["race", "site"]] = "unseen"
    scores = fitted(name, data, attribute=attribute, epochs=6).predict(test.inputs)
    assert roc_auc_score(test.labels, scores) > 0.65
