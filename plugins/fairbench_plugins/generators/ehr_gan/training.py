"""Pretraining on reconstruction, then alternating updates against the discriminator."""

import math
from collections.abc import Iterator
from itertools import chain, count, islice

import torch
from torch import Tensor

from fairbench import track
from fairbench.nn import Adam

from . import GanSettings
from .networks import (
    Discriminator,
    EncoderDecoder,
    adversarial_loss,
    discriminative_loss,
    feature_matching_loss,
)


def train(series: Tensor, settings: GanSettings, effort: int) -> EncoderDecoder:
    """Fit a new generator, for `effort` times the settings' length."""
    _, steps, variables = series.shape
    generator = EncoderDecoder(variables, settings).to(series.device)
    if settings.linear_start:
        generator.start_linear(series, settings.kl_weight)
    discriminator = Discriminator(steps, variables, settings).to(series.device)

    def batches(epochs: int, description: str) -> Iterator[Tensor]:
        total = epochs * math.ceil(len(series) / settings.batch_size)
        total = min(total, settings.max_steps or total) * effort
        shuffles = (torch.randperm(len(series), device=series.device) for _ in count())
        rows = chain.from_iterable(order.split(settings.batch_size) for order in shuffles)
        reals = (series[batch] for batch in islice(rows, total))
        # Under a step budget a fit takes seconds, and the run's own bar is enough.
        return track(reals, description, total) if not settings.max_steps else reals

    def reconstruct(real: Tensor) -> tuple[Tensor, Tensor]:
        fake, divergence = generator(real)
        return fake, (fake - real).square().mean() + settings.kl_weight * divergence

    optimiser = Adam(generator.parameters(), settings.pretrain_rate)
    for real in batches(settings.pretrain_epochs, "Pretraining EHR-GAN"):
        _descend(optimiser, reconstruct(real)[1])

    # One optimiser on the sum of the three losses would make the two sides cooperate.
    optimiser = Adam(generator.parameters(), settings.joint_rate)
    opponent = Adam(discriminator.parameters(), settings.joint_rate)
    for real in batches(settings.joint_epochs, "Training EHR-GAN"):
        fake, reconstruction = reconstruct(real)
        discriminator.requires_grad_(True)
        logits = discriminator(torch.cat([real, fake.detach()]))[0]
        _descend(opponent, settings.discriminator_weight * discriminative_loss(*logits.chunk(2)))
        discriminator.requires_grad_(False)
        real_features = discriminator(real)[1]
        for update in range(settings.generator_updates):
            if update:
                fake, reconstruction = reconstruct(real)
            fake_logits, fake_features = discriminator(fake)
            loss = (
                settings.reconstruction_weight * reconstruction
                + settings.adversarial_weight * adversarial_loss(fake_logits)
                + settings.matching_weight * feature_matching_loss(real_features, fake_features)
            )
            _descend(optimiser, loss)
    return generator.eval()


def _descend(optimiser: Adam, loss: Tensor) -> None:
    loss.backward()
    optimiser.step()
