"""The generator's encoder and decoder, the discriminator, and their losses."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from . import GanSettings

REAL_TARGET, FAKE_TARGET = 0.9, 0.1
# The root has no gradient at zero.
UNDER_THE_ROOT = 1e-8
LOG_VARIANCE_LIMIT = 10
LEAST_NOISE = 1e-4


def _lstm(inputs: int, width: int, settings: GanSettings) -> nn.LSTM:
    dropout = settings.dropout if settings.layers > 1 else 0
    return nn.LSTM(inputs, width, settings.layers, batch_first=True, dropout=dropout)


class _Recurrent(nn.Module):
    """An LSTM whose output layer also sees the input, so that a short fit already keeps the patient."""

    def __init__(self, inputs: int, outputs: int, settings: GanSettings) -> None:
        super().__init__()
        self.lstm = _lstm(inputs, settings.width, settings)
        self.output = nn.Linear(settings.width + inputs, outputs)

    def forward(self, series: Tensor) -> Tensor:
        return self.output(torch.cat([self.lstm(series)[0], series], dim=-1))

    @torch.no_grad()
    def start_as(self, weights: Tensor, bias: Tensor) -> None:
        """Be a linear map from the first inputs to the first outputs, until training adds the LSTM's part."""
        outputs, inputs = weights.shape
        self.output.weight.zero_()
        self.output.weight[:outputs, self.lstm.hidden_size :][:, :inputs] = weights
        self.output.bias.copy_(bias)


class EncoderDecoder(nn.Module):
    def __init__(self, variables: int, settings: GanSettings) -> None:
        super().__init__()
        self.noise_channels = max(variables // 2, 1)
        self.encoder = _Recurrent(variables, 2 * settings.latent, settings)
        self.decoder = _Recurrent(settings.latent + self.noise_channels, variables, settings)

    def start_linear(self, series: Tensor, kl_weight: float) -> None:
        """Start at the linear optimum of the pretraining loss, which is probabilistic PCA of the steps."""
        steps = series.flatten(0, 1)
        latent = self.encoder.output.out_features // 2
        mean = steps.mean(0)
        centred = steps - mean
        variances, axes = torch.linalg.eigh((centred.T @ centred).double() / len(steps))
        variances, axes = variances.flip(0)[:latent].float(), axes.flip(1)[:, :latent].float()
        # The loss is that of a Gaussian model with this much noise. A weaker axis gets no code.
        noise = max(kl_weight * len(mean) / (2 * latent), LEAST_NOISE)
        variances = variances.clamp(min=noise)
        decoding = axes * (variances - noise).sqrt()
        encoding = (decoding / variances).T
        biases = (-encoding @ mean, (noise / variances).log())
        self.encoder.start_as(encoding, torch.cat([pad(bias, (0, latent - len(bias))) for bias in biases]))
        self.decoder.start_as(decoding, mean)

    def forward(self, real: Tensor) -> tuple[Tensor, Tensor]:
        """A counterpart from each patient's own posterior, and the mean KL divergence from the prior."""
        mean, log_variance = self.encoder(real).chunk(2, dim=-1)
        log_variance = log_variance.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
        code = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        noise = torch.rand(*real.shape[:2], self.noise_channels, device=real.device) - 0.5
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).mean() / 2
        return self.decoder(torch.cat([code, noise], dim=-1)), divergence


class Discriminator(nn.Module):
    def __init__(self, steps: int, variables: int, settings: GanSettings) -> None:
        super().__init__()
        self.lstm = _lstm(variables, settings.discriminator_width, settings)
        self.output = nn.Linear(steps * settings.discriminator_width, 1)

    def forward(self, series: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of being real, and the intermediate features."""
        features = self.lstm(series)[0].flatten(1)
        return self.output(features).squeeze(1), features


def _cross_entropy(logits: Tensor, target: float) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, target))


def discriminative_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    return _cross_entropy(real_logits, REAL_TARGET) + _cross_entropy(fake_logits, FAKE_TARGET)


def adversarial_loss(fake_logits: Tensor) -> Tensor:
    return _cross_entropy(fake_logits, 1)


def feature_matching_loss(real_features: Tensor, fake_features: Tensor) -> Tensor:
    return ((real_features.mean(0) - fake_features.mean(0)).square().mean() + UNDER_THE_ROOT).sqrt()
