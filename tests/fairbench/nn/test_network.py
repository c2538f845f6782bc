from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from fairbench.nn import Backbone, Dropout, NetworkSettings, NeuralMethod, SeriesEncoder, seeded, to_device
from fairbench.nn.encoders import SHORT_SERIES, TransformerLayer
from tests.fairbench.nn.planted import ALL_BLOCKS, planted_part, planted_training
from tests.fairbench.nn.stock import stock_layer


@pytest.mark.parametrize("length", [1, 5, SHORT_SERIES + 1])
@pytest.mark.parametrize("averaged", [False, True])
def test_the_transformer_layer_and_its_gradients_match_pytorchs(length, averaged):
    with seeded(0):
        ours, steps = TransformerLayer(64), torch.randn(length, 3, 64, requires_grad=True)
    stock = stock_layer(ours)(steps.transpose(0, 1)).transpose(0, 1)
    found, expected = (
        (output, torch.autograd.grad(output.square().mean(), [steps, *ours.parameters()]))
        for output in (ours(steps, averaged=averaged), stock.mean(0) if averaged else stock)
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("layers", [0, 2])
def test_the_series_encoder_convolves_over_time_and_averages_the_steps(layers):
    with seeded(0):
        encoder, series = SeriesEncoder(steps=5, channels=3, width=32, layers=layers), torch.randn(2, 5, 3)
    weights, bias = encoder.convolution.weight.squeeze(2), encoder.convolution.bias
    steps = functional.conv1d(series.mT, weights, bias, padding=1).mT.relu() + encoder.positions
    for layer in encoder.transformer:
        steps = stock_layer(layer)(steps)
    torch.testing.assert_close(encoder(series), steps.mean(1))


def test_dropout_keeps_the_mean_and_is_off_in_evaluation():
    dropout, ones = Dropout(0.25), torch.ones(40_000)
    with seeded(0):
        dropped = dropout(ones)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)


def test_dynamic_relevance_multiplies_by_the_sigmoid_of_its_weights():
    blocks = to_device(planted_part(4).inputs, "cpu")
    with seeded(0):
        plain = Backbone(blocks, NetworkSettings()).eval()
    with seeded(0):
        gated = Backbone(blocks, NetworkSettings(), gated=True).eval()
    gated.relevance.data[0] = np.log(3)
    expected = plain.represent(blocks) / 2
    expected[:, 0] *= 1.5
    torch.testing.assert_close(gated.represent(blocks), expected)


def test_every_block_reaches_the_score():
    data, method = planted_training(60, 20, blocks=ALL_BLOCKS), NeuralMethod(NetworkSettings(epochs=1))
    method.fit(data)
    inputs = data.validation.inputs
    for name, block in inputs.blocks().items():
        assert not np.allclose(method.predict(replace(inputs, **{name: 1 - block})), method.predict(inputs))
    assert method.represent(inputs).shape == (20, method.settings.width)
