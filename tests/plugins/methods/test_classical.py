from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from fairbench import Inputs
from fairbench_plugins.methods.classical.bundles import Bundles
from fairbench_plugins.methods.classical.methods import columns
from tests.fairbench.nn.planted import fitted, planted_training


def test_constant_predicts_the_training_prevalence():
    data = planted_training(50, 5)
    assert fitted("constant", data).predict(data.validation.inputs).tolist() == [data.train.labels.mean()] * 5


def test_logistic_with_a_given_penalty_is_scikit_learns():
    data = planted_training(300, 50)
    reference = LogisticRegression(C=0.25).fit(data.train.inputs.matrix(), data.train.labels)
    expected = reference.predict_proba(data.validation.inputs.matrix())[:, 1]
    assert fitted("logistic", data, penalty=4).predict(data.validation.inputs) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("name", ["logistic", "gbdt"])
def test_the_validation_part_decides_how_closely_it_fits(name):
    data = planted_training(500, 200)
    contrary = replace(data, validation=replace(data.validation, labels=1 - data.validation.labels))
    close, loose = (fitted(name, given).predict(data.train.inputs).std() for given in (data, contrary))
    assert close > loose


@pytest.mark.parametrize("name", ["logistic", "gbdt"])
@pytest.mark.parametrize("label", [0, 1])
def test_one_class_in_training_is_predicted_for_all(name, label):
    data = planted_training(20, 4)
    data = replace(data, train=replace(data.train, labels=np.full(20, label)))
    assert fitted(name, data).predict(data.validation.inputs).tolist() == [label] * 4


def test_series_summaries_by_hand():
    series, mask = np.array([[[2.0], [6], [0], [4]]]), np.array([[[1.0], [0], [1], [1]]])
    row = columns(Inputs(static=np.array([[9.0]]), series=series, series_mask=mask))[0]
    assert row == pytest.approx([9, 3, 5**0.5, 0, 6, 2, 4, 0.75])


def test_one_hot_columns_are_bundled_and_quantities_kept():
    rows = np.array(
        [[1, 0, 0, 1, 0, 0.5, 1], [0, 1, 0, 0, 1, 0, 0], [0, 0, 1, 1, 0, -2, 0], [0, 0, 0, 0, 1, 1, 1]]
    )
    bundles = Bundles(rows)
    assert bundles.categorical == [True, True, False, False]
    assert bundles.transform(rows).tolist() == [[1, 1, 0.5, 1], [2, 2, 0, 0], [3, 1, -2, 0], [0, 2, 1, 1]]


def test_trees_take_a_category_of_many_levels_and_levels_they_never_saw():
    data = planted_training(6000, 30)
    levels = np.eye(400, dtype=np.float32)[np.arange(6000) % 300]
    train = replace(
        data.train, inputs=Inputs(static=levels), labels=(np.arange(6000) % 300 < 150).astype(int)
    )
    data = replace(data, train=train, validation=train)
    scores = fitted("gbdt", data, trees=20).predict(Inputs(static=np.eye(400, dtype=np.float32)))
    assert scores[:100].mean() > 0.5 > scores[260:300].mean() and np.isfinite(scores).all()
