from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairbench import Inputs
from fairbench.discovery.registry import installed
from fairbench_plugins.methods.supervised.weights import IndependenceWeights
from tests.fairbench.nn.planted import ALL_BLOCKS, fitted, planted_training, swap_effect, two_attribute_part


def test_dfc_ignores_demographics_and_keeps_other_static_features():
    data = planted_training(60, 20)
    method, inputs = fitted("dfc", data, epochs=1), data.validation.inputs
    assert swap_effect(method, inputs) == 0
    assert not np.allclose(method.predict(replace(inputs, static=-inputs.static)), method.predict(inputs))


def test_notes_only_reads_nothing_else():
    data = planted_training(60, 20, blocks=ALL_BLOCKS)
    method, inputs = fitted("roberta", data, epochs=1, notes_only=True), data.validation.inputs
    assert np.array_equal(method.predict(inputs), method.predict(Inputs(notes=inputs.notes)))


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("roberta", "FacebookAI/roberta-large"), ("clinicalbert", "emilyalsentzer/Bio_ClinicalBERT")],
)
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_an_embedding_baseline_uses_the_model_in_its_name(name, encoder, preset):
    plugin = installed().method(name)
    settings = plugin.settings(**plugin.presets.get(preset, {}))
    assert (settings.encoder, settings.pooling, plugin.needs.modalities) == (encoder, "first", ("notes",))


def test_independence_weights_by_hand():
    groups, labels = pd.DataFrame({"race": list("aaaaaabbbb")}), np.array([1, 1, 1, 1, 0, 0, 1, 0, 0, 0])
    asked = pd.DataFrame({"race": list("aabbz")}), np.array([1, 0, 1, 0, 1])
    assert IndependenceWeights(groups, labels).of(*asked) == pytest.approx([0.75, 1.5, 2, 2 / 3, 1])


def test_raked_weights_give_every_group_its_own_size_and_the_common_base_rate():
    part = two_attribute_part(500)
    groups = part.attributes.assign(ward=np.where(part.inputs.static[:, 0] > 0, "east", "west"))
    weights = pd.Series(IndependenceWeights(groups, part.labels).of(groups, part.labels))
    for _, column in groups.items():
        assert weights.groupby(column).mean().to_numpy() == pytest.approx(1, abs=1e-4)
        positive = (weights * part.labels).groupby(column).mean()
        assert positive.to_numpy() == pytest.approx(part.labels.mean(), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_raked_weights_stay_bounded_when_tiny_groups_ask_for_contrary_weights(seed):
    random = np.random.default_rng(seed)
    groups, labels = pd.DataFrame(random.integers(12, size=(80, 4))), random.integers(2, size=80)
    weights = IndependenceWeights(groups[:30], labels[:30]).of(groups, labels)
    assert weights.min() >= 0 and weights.max() < 10 and weights[:30].mean() > 0.3


def test_reweighing_removes_the_groups_base_rates_from_the_scores():
    data = planted_training(blocks=("demographics",))
    groups = Inputs(demographics=np.eye(3, dtype=np.float32))
    assert np.ptp(data.train.attributes.assign(y=data.train.labels).groupby("race")["y"].mean()) > 0.3
    assert np.ptp(fitted("reweighing", data).predict(groups)) < 0.08
