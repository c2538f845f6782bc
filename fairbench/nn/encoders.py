"""The layers that the networks are made of."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench.nn.settings import HEAD_WIDTH


class Dropout(nn.Module):
    """`nn.Dropout` with its mask made from uniform draws, which a CPU does faster than Bernoulli draws."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        return values * torch.rand_like(values).ge_(self.rate).div_(1 - self.rate)


def mlp(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    """Linear layers between these widths, with ReLU and dropout after each but the last."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        if layers:
            layers += [nn.ReLU(), Dropout(dropout)] if dropout else [nn.ReLU()]
        layers.append(nn.Linear(before, after))
    return nn.Sequential(*layers)


class TransformerLayer(nn.Module):
    """`nn.TransformerEncoderLayer` with `norm_first` and no dropout, less its copies and checks."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = mlp(width, 2 * width, width)

    def forward(self, steps: Tensor) -> Tensor:
        projected = self.project(self.attention_norm(steps)).unflatten(2, (3, -1, HEAD_WIDTH))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        steps = steps + self.merge(attended.transpose(1, 2).flatten(2))
        return steps + self.feed_forward(self.feed_forward_norm(steps))


class SeriesEncoder(nn.Module):
    """`[records, steps, channels]` to `[records, width]`: a convolution, a Transformer, the mean of steps."""

    def __init__(self, steps: int, channels: int, width: int, layers: int) -> None:
        super().__init__()
        # As an image one row high the series is already channels-last, which a CPU convolves twice as fast.
        self.convolution = nn.Conv2d(channels, width, kernel_size=(1, 3), padding=(0, 1))
        self.positions = nn.Parameter(0.02 * torch.randn(steps, width))
        self.transformer = nn.Sequential(*(TransformerLayer(width) for _ in range(layers)))

    def forward(self, series: Tensor) -> Tensor:
        steps = self.convolution(series.transpose(1, 2).unsqueeze(2)).squeeze(2).transpose(1, 2)
        return self.transformer(steps.relu() + self.positions).mean(1)
