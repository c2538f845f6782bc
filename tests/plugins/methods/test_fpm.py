from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from fairbench import Inputs
from fairbench_plugins.methods.fpm.method import column_weights, equal_share_weights
from tests.fairbench.nn.planted import fitted, planted_training


def test_group_weights_by_hand():
    groups = pd.DataFrame({"race": list("abaa" * 11), "sex": list("fffm" * 11), "site": "only"})
    assert equal_share_weights(groups[["race"]])[:4] == pytest.approx([2 / 3, 2, 2 / 3, 2 / 3])
    assert equal_share_weights(groups[["site"]])[:4] == pytest.approx([1, 1, 1, 1])
    assert equal_share_weights(groups)[:4] == pytest.approx([2 / 3, 4 / 3, 2 / 3, 4 / 3])


def test_a_tiny_group_gets_no_extra_weight():
    groups = pd.DataFrame({"race": list("zz" + "abaa" * 11)})
    assert equal_share_weights(groups)[:4] == pytest.approx([1, 1, 2 / 3, 2])


def test_column_weights_by_hand():
    inputs = Inputs(demographics=np.zeros((3, 1)), series=np.zeros((3, 2, 2)))
    assert column_weights(inputs, "uniform") == pytest.approx([0.2] * 5)
    assert column_weights(inputs, "modality") == pytest.approx([0.5, *[0.125] * 4])


def test_the_weights_make_a_small_group_better_reconstructed():
    data = planted_training(1000, 200, shares=(0.9, 0.1, 0))
    small = data.train.attributes["race"].to_numpy() == "b"
    # The two groups vary in different columns, and the bottleneck cannot hold them all.
    varied = np.random.default_rng(0).integers(0, 2, (1000, 12)) * (small[:, None] == (np.arange(12) < 4))
    train = replace(data.train, inputs=Inputs(static=varied.astype(np.float32)))
    data = replace(data, train=train, validation=train)

    def error(group_weights):
        autoencoder = fitted("fpm", data, epochs=1, units=4, group_weights=group_weights).autoencoder
        rows = torch.tensor(data.train.inputs.matrix()[small])
        return (autoencoder(rows) - rows).square().mean()

    assert error(True) < 0.8 * error(False)


def test_the_codes_keep_measurements_that_stand_beside_many_flags():
    data, rng = planted_training(1000, 200), np.random.default_rng(0)
    measured, flags = rng.normal(size=(1000, 4)), rng.integers(0, 2, (1000, 40))
    rows = np.hstack([measured, flags]).astype(np.float32)
    train = replace(data.train, inputs=Inputs(static=rows))
    autoencoder = fitted("fpm", replace(data, train=train, validation=train), epochs=1, units=8).autoencoder
    assert np.mean((autoencoder(torch.tensor(rows)).detach().numpy()[:, :4] - measured) ** 2) < 0.3
