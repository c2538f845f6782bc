import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from fairbench import RunError
from fairbench.nn import seeded
from fairbench_plugins.generators.ehr_gan import PAPER, GanSettings, create, generator, networks, quality


def patients(count, variables=6, seed=0):
    """Each patient has a level of their own, long-tailed, and drifts around it."""
    random = np.random.default_rng(seed)
    drift = random.normal(0, 0.15, (count, 12, variables)).cumsum(1)
    values = random.standard_t(2, (count, 1, variables)) + drift
    return ((values - values.mean((0, 1))) / values.std((0, 1))).astype(np.float32)


def fitted(values, seed=0, **settings):
    gan = create(GanSettings(**settings))
    gan.fit(values, seed=seed, device="cpu")
    return gan


def test_losses_match_hand_worked_cases():
    three_in_four, even = torch.tensor([math.log(3)]), torch.zeros(1)
    real = -(0.9 * math.log(0.75) + 0.1 * math.log(0.25))
    assert networks.discriminative_loss(three_in_four, even) == pytest.approx(real + math.log(2))
    assert networks.adversarial_loss(three_in_four) == pytest.approx(-math.log(0.75))
    features = torch.tensor([[2.0, 0.0], [4.0, 8.0]])
    assert networks.feature_matching_loss(features, torch.zeros(2, 2)) == pytest.approx(math.sqrt(12.5))


def test_mmd_matches_scikit_learns_kernel():
    first, second = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 30, 4))
    within = rbf_kernel(first, gamma=1 / 8).mean() + rbf_kernel(second, gamma=1 / 8).mean()
    expected = math.sqrt(within - 2 * rbf_kernel(first, second, gamma=1 / 8).mean())
    pairs = ((first, first), (second, second), (first, second))
    kernels = [quality.rbf(euclidean_distances(*pair, squared=True), bandwidth=2) for pair in pairs]
    assert quality.mmd(*kernels) == pytest.approx(expected)


def test_each_reported_mmd_compares_the_right_patients():
    real, fake = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 31, 4))
    gamma = 1 / (2 * np.median(pdist(real)) ** 2)
    figures = quality.assess(real[..., None], fake[..., None], np.random.default_rng(0))
    compared = {
        "mmd": (real, fake),
        "mmd_unpaired": (real[:15], fake[15:]),
        "mmd_floor": (real[:15], real[15:]),
    }
    for name, (one, other) in compared.items():
        within = rbf_kernel(one, gamma=gamma).mean() + rbf_kernel(other, gamma=gamma).mean()
        assert figures[name] ** 2 == pytest.approx(within - 2 * rbf_kernel(one, other, gamma=gamma).mean())


@pytest.mark.parametrize(("variables", "latent"), [(3, 8), (6, 4)])
def test_the_linear_start_is_a_minimum_of_the_pretraining_loss(variables, latent):
    series = torch.tensor(patients(3000, variables)).asinh() + 1
    settings = GanSettings(latent=latent, kl_weight=0.1)
    with seeded(0):
        network = networks.EncoderDecoder(variables, settings)
        slopes = []
        for _ in range(2):
            network.zero_grad()
            fake, divergence = network(series)
            ((fake - series).square().mean() + settings.kl_weight * divergence).backward()
            layers = (network.encoder.output, network.decoder.output)
            slopes.append(max(layer.weight.grad[:, settings.width :].abs().max() for layer in layers))
            network.start_linear(series, settings.kl_weight)
    assert slopes[1] < slopes[0] / 100


def test_counterparts_are_new_and_stay_with_their_patient_after_a_shuffle():
    values = patients(200)
    gan = fitted(values)
    shuffled = values[np.random.default_rng(0).permutation(200)]
    fake = gan.generate(shuffled, seed=0, device="cpu")
    assert (fake.shape, fake.dtype) == (values.shape, np.float32)
    assert 0.01 < np.abs(fake - shuffled).mean() < np.abs(fake - values).mean() / 2
    report = gan.report()
    assert max(report["mmd"], report["mmd_floor"]) < report["mmd_noise"]


def test_the_seed_decides_everything_and_global_state_is_kept():
    values, state = patients(40), torch.get_rng_state()
    first, again, other = (fitted(values, seed) for seed in (0, 0, 1))
    draws = [gan.generate(values, seed=0, device="cpu") for gan in (first, again, other)]
    assert np.array_equal(draws[0], draws[1])
    assert not np.array_equal(draws[0], draws[2])
    assert not np.array_equal(draws[0], first.generate(values, seed=1, device="cpu"))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("weight", ["discriminator_weight", "adversarial_weight", "matching_weight"])
def test_each_of_the_three_losses_acts(weight):
    values = patients(40)
    quick = {"max_steps": 25, "min_closeness": 0}
    draws = [
        fitted(values, **quick, **change).generate(values, seed=0, device="cpu")
        for change in ({}, {weight: 0})
    ]
    assert not np.allclose(*draws)


@pytest.mark.parametrize("count", [1, 3, 22])
def test_defaults_pass_on_a_tiny_cohort_with_constant_variables(count):
    values = patients(count, variables=27)
    values[..., :5] = 0
    gan = fitted(values)
    assert gan.report()["attempts"] == 1
    assert not gan.generate(values, seed=0, device="cpu")[..., :5].any()


def test_series_with_nothing_observed():
    values = np.zeros((8, 12, 1), dtype=np.float32)
    assert not fitted(values, max_steps=2).generate(values, seed=0, device="cpu").any()


def test_the_papers_sizes_train():
    assert fitted(patients(4), **PAPER | {"max_steps": 2, "min_closeness": 0}).report()["rmse"] > 0


@pytest.mark.parametrize(
    ("draw", "settings", "fault"),
    [
        (lambda real: real.roll(1, 0), {}, "closeness of 0.[45]"),
        (torch.zeros_like, {}, "closeness of 0.50"),
        (lambda real: real + 9, {}, "above ehr_gan.max_mmd"),
        (lambda real: real + 9, {"max_mmd": 2}, "no better than uniform noise"),
        (lambda real: real * torch.nan, {}, "diverged"),
    ],
)
def test_a_bad_generator_is_retried_for_longer_and_then_refused(monkeypatch, draw, settings, fault):
    efforts = []

    class Bad(torch.nn.Module):
        def __init__(self, series, settings, effort):
            super().__init__()
            efforts.append(effort)

        def forward(self, real):
            return draw(real), None

    monkeypatch.setattr(generator, "train", Bad)
    with pytest.raises(RunError, match=fault):
        fitted(patients(200), **settings)
    assert efforts == [1, 2, 4]
