"""The layers that the networks are made of."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench.nn.settings import HEAD_WIDTH

# Past this many steps PyTorch's own attention is as fast, and needs less memory.
SHORT_SERIES = 48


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


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention between steps. Each tensor is `[steps, records, width]`."""
    shape = query.shape
    query, key, value = (part.view(len(part), -1, HEAD_WIDTH).transpose(0, 1) for part in (query, key, value))
    if query.is_cpu and shape[0] <= SHORT_SERIES:
        # A softmax along a short last axis fills no vector register; along the first it is far faster.
        scores = torch.bmm(key, query.mT).transpose(0, 1).contiguous().mul_(HEAD_WIDTH**-0.5)
        attended = torch.bmm(scores.softmax(0).permute(1, 2, 0), value)
    else:
        attended = functional.scaled_dot_product_attention(query[None], key[None], value[None])[0]
    return attended.transpose(0, 1).reshape(shape)


class TransformerLayer(nn.Module):
    """`nn.TransformerEncoderLayer` on `[steps, records, width]`, with `norm_first` and no dropout."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = mlp(width, 2 * width, width)

    def forward(self, steps: Tensor, *, averaged: bool = False) -> Tensor:
        """The new steps, or their mean if `averaged`."""
        rows = steps.flatten(0, 1)
        normed = self.attention_norm(rows)
        # Projected apart, the three need no copy to be split into heads.
        projections = zip(self.project.weight.chunk(3), self.project.bias.chunk(3), strict=True)
        attended = attention(*(functional.linear(normed, *part).view_as(steps) for part in projections))
        rows = self.merge(attended.view_as(rows)).add_(rows)
        widen, _, narrow = self.feed_forward
        steps, hidden = (
            part.view(*steps.shape[:2], -1) for part in (rows, widen(self.feed_forward_norm(rows)))
        )
        if averaged:
            # The last layer is linear, so it can be applied once, to the mean.
            return steps.sum(0) / len(steps) + narrow(hidden.relu().sum(0) / len(steps))
        return steps + narrow(hidden.relu())


class SeriesEncoder(nn.Module):
    """`[records, steps, channels]` to `[records, width]`: a convolution, a Transformer, the mean of steps."""

    def __init__(self, steps: int, channels: int, width: int, layers: int) -> None:
        super().__init__()
        # As an image one row high the series is already channels-last, which a CPU convolves twice as fast.
        self.convolution = nn.Conv2d(channels, width, kernel_size=(1, 3), padding=(0, 1))
        self.positions = nn.Parameter(0.02 * torch.randn(steps, width))
        self.transformer = nn.ModuleList(TransformerLayer(width) for _ in range(layers))

    def forward(self, series: Tensor) -> Tensor:
        convolved = self.convolution(series.transpose(1, 2).unsqueeze(2)).squeeze(2)
        steps = convolved.permute(2, 0, 1).contiguous().relu() + self.positions[:, None]
        for layer in self.transformer:
            steps = layer(steps, averaged=layer is self.transformer[-1])
        return steps if self.transformer else steps.mean(0)
