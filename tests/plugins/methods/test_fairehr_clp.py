from math import exp, log

import numpy as np
import pytest
import torch
from torch.nn import functional

from fairbench.nn import rows_of, to_device
from fairbench_plugins.methods.fairehr_clp import ClpSettings
from fairbench_plugins.methods.fairehr_clp.method import fairness_loss
from tests.fairbench.nn.planted import ALL_BLOCKS, fitted, planted_training, swap_effect

# The cosines of real row k with each counterpart are (0.6, 0) and (0.8, 1); the real rows are orthogonal.
REAL, SYNTHETIC = torch.tensor([[2.0, 0], [0, 1]]), torch.tensor([[3.0, 4], [0, 2]])


def test_the_fairness_loss_by_hand():
    contrast = -(log(exp(1.2) / (exp(1.2) + 1)) + log(exp(2) / (exp(1.6) + exp(2)))) / 2
    spread = (1.5**2 + 1**2) / 2
    loss = fairness_loss(REAL, SYNTHETIC, ClpSettings(tau=0.5, gamma=0.1))
    assert loss.item() == pytest.approx(contrast + 0.1 * spread)


def test_other_real_patients_as_negatives_by_hand():
    contrast = -(log(exp(1.2) / (exp(1.2) + 1 + 1)) + log(exp(2) / (exp(1.6) + exp(2) + 1))) / 2
    real = REAL.clone().requires_grad_()
    loss = fairness_loss(real, SYNTHETIC, ClpSettings(tau=0.5, gamma=0, negatives="all"))
    loss.backward()
    assert loss.item() == pytest.approx(contrast) and real.grad.isfinite().all()


@pytest.mark.parametrize("contrastive", [True, False])
def test_one_joint_pass_keeps_the_pairs_of_a_shuffled_batch(contrastive):
    data, batch = planted_training(40, 10, blocks=ALL_BLOCKS), torch.tensor([31, 4, 17, 0, 39])
    method = fitted("fairehr_clp", data, epochs=1, alpha=0.3, contrastive=contrastive)
    real, synthetic = (
        method.network.represent(rows_of(to_device(inputs, "cpu"), batch))
        for inputs in (data.train.inputs, data.counterparts)
    )

    def cross_entropy(vectors):
        logits = functional.pad(method.network.classify(vectors)[:, None], (1, 0))
        return functional.cross_entropy(logits, torch.tensor(data.train.labels)[batch])

    if contrastive:
        expected = 0.3 * fairness_loss(real, synthetic, method.settings) + 0.7 * cross_entropy(real)
    else:
        expected = (cross_entropy(real) + cross_entropy(synthetic)) / 2
    torch.testing.assert_close(method.loss(batch), expected)


def test_the_contrastive_loss_makes_scores_ignore_demographics():
    data = planted_training()
    without, default = (
        swap_effect(fitted("fairehr_clp", data, **settings), data.validation.inputs)
        for settings in ({"alpha": 0}, {})
    )
    assert default < without / 2


def test_the_gate_is_learned_and_can_be_removed():
    data = planted_training(60, 20)
    assert np.ptp(fitted("fairehr_clp", data, epochs=2).network.relevance.detach().numpy()) > 0
    assert fitted("fairehr_clp", data, epochs=1, dynamic_relevance=False).network.relevance is None
