"""What every outcome method must do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairbench import Range
from fairbench.discovery.registry import installed
from tests.fairbench.nn.planted import ALL_BLOCKS, fitted, planted_part, planted_training

NEURAL = ["fairehr_clp", "erm", "dfc", "roberta", "clinicalbert", "reweighing", "advdebias", "fpm"]
NEURAL += ["group_dro", "gap_penalty"]
LEARNERS = [*NEURAL, "logistic", "gbdt"]


def assert_valid(method, inputs):
    scores = method.predict(inputs)
    assert scores.shape == (len(inputs),) and ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns(name):
    method = fitted(name, planted_training(400, 100, blocks=ALL_BLOCKS))
    test = planted_part(600, 3, ALL_BLOCKS)
    assert roc_auc_score(test.labels, method.predict(test.inputs)) > 0.72


@pytest.mark.parametrize("name", [*LEARNERS, "constant"])
def test_it_survives_a_tiny_cohort_with_one_class_in_validation(name):
    data = planted_training(22, 3, blocks=ALL_BLOCKS)
    data = replace(data, validation=replace(data.validation, labels=np.zeros(3, int)))
    assert_valid(fitted(name, data), data.validation.inputs)


@pytest.mark.parametrize("blocks", [("demographics",), ("series",), ("notes",)])
@pytest.mark.parametrize("name", LEARNERS)
def test_it_runs_on_one_block_and_one_group(name, blocks):
    data = planted_training(30, 10, blocks=blocks, shares=(1, 0, 0))
    method = fitted(name, data, **({"epochs": 2} if name in NEURAL else {}))
    assert_valid(method, planted_part(9, 3, blocks).inputs)


@pytest.mark.parametrize("name", NEURAL)
def test_the_seed_decides_the_result(name):
    data = planted_training(40, 10)
    first, again, other = (
        fitted(name, replace(data, seed=seed), epochs=1).predict(data.validation.inputs) for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("name", LEARNERS)
def test_presets_and_search_spaces_hold_valid_settings(name):
    plugin = installed().method(name)
    for values in plugin.presets.values():
        plugin.settings(**values)
    for space in plugin.spaces.values():
        for key, options in space.items():
            for value in (options.low, options.high) if isinstance(options, Range) else options:
                assert getattr(plugin.settings(**{key: value}), key) == value
