from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairbench import Inputs
from fairbench.discovery.registry import installed
from fairbench_plugins.methods.supervised.methods import independence_weights
from tests.fairbench.nn.planted import ALL_BLOCKS, fitted, planted_training, swap_effect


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
    cells = pd.MultiIndex.from_arrays([list("aaaaaabbbb"), [1, 1, 1, 1, 0, 0, 1, 0, 0, 0]])
    expected = {("a", 1): 0.75, ("a", 0): 1.5, ("b", 1): 2, ("b", 0): 2 / 3}
    assert independence_weights(cells).to_dict() == pytest.approx(expected)


def test_reweighing_removes_the_groups_base_rates_from_the_scores():
    data = planted_training(blocks=("demographics",))
    groups = Inputs(demographics=np.eye(3, dtype=np.float32))
    assert np.ptp(data.train.attributes.assign(y=data.train.labels).groupby("race")["y"].mean()) > 0.3
    assert np.ptp(fitted("reweighing", data).predict(groups)) < 0.08
