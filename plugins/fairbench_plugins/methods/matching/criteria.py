"""The criterion side: frozen token vectors through convolutions and highway layers to a query."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench import Pairs
from fairbench.text import embed_tokens
from fairbench_plugins.methods.matching.ragged import Ragged, beside, rows_at
from fairbench_plugins.methods.matching.settings import CriterionSettings

KERNELS = (1, 3, 5, 7)
HIGHWAY_KERNEL, HIGHWAY_LAYERS = 3, 3


class Standardise(nn.Module):
    """Centres frozen vectors on those of training, and gives them unit variance overall."""

    mean: Tensor
    scale: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", vectors.mean(0))
        spread = (vectors - self.mean).square().mean().sqrt()
        self.register_buffer("scale", torch.where(spread > 1e-4, spread, 1.0))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale


@dataclass(frozen=True)
class CriterionTexts:
    """The criteria of some examples. Trials that word a criterion alike share its tokens."""

    tokens: Tensor
    tokens_of: Ragged
    text: np.ndarray
    """For each example, which distinct text it has."""
    inclusion: np.ndarray
    """For each example, whether its criterion is an inclusion criterion."""

    @classmethod
    def read(cls, pairs: Pairs, encoder: str, device: str) -> "CriterionTexts":
        table = pairs.criteria.table
        text, wordings = pd.factorize(table["text"])
        # Asking for the whole table loads the frozen encoder once, whichever part comes first.
        embedded = embed_tokens(list(wordings), encoder, device)
        used, text = np.unique(text[pairs.criterion], return_inverse=True)
        vectors = [embedded[position] for position in used]
        return cls(
            tokens=torch.tensor(np.concatenate(vectors), device=device),
            tokens_of=Ragged(np.repeat(np.arange(len(used)), list(map(len, vectors))), len(used)),
            text=text,
            inclusion=(table["kind"] == "inclusion").to_numpy()[pairs.criterion],
        )


class CausalConvolution(nn.Module):
    """Causal `nn.Conv1d`s, side by side, over texts laid end to end so that nothing is spent on padding."""

    def __init__(self, inputs: int, outputs: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.taps = nn.Linear(inputs, sum(kernels) * outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(kernels) * outputs))
        sizes = torch.tensor(kernels)
        self.lags = np.concatenate([np.arange(kernel) for kernel in kernels])
        self.kernel_of_tap = np.repeat(np.arange(len(kernels)), kernels)
        self.kernels, self.outputs = len(kernels), outputs
        with torch.no_grad():
            self.taps.weight /= sizes[self.kernel_of_tap].repeat_interleave(outputs).sqrt()[:, None]

    def forward(self, tokens: Tensor, position: np.ndarray) -> Tensor:
        """`position` is each token's place in its own text."""
        token, tap = (position[:, None] >= self.lags).nonzero()
        taps = self.taps(tokens).view(-1, self.outputs)
        heard = rows_at(taps, (token - self.lags[tap]) * len(self.lags) + tap)
        sums = tokens.new_zeros(len(tokens) * self.kernels, self.outputs)
        hearer = beside(sums, token * self.kernels + self.kernel_of_tap[tap])
        return sums.index_add(0, hearer, heard).view(len(tokens), -1) + self.bias


class CriterionEncoder(nn.Module):
    def __init__(self, texts: CriterionTexts, settings: CriterionSettings) -> None:
        super().__init__()
        width = len(KERNELS) * settings.channels
        self.standardise = Standardise(texts.tokens)
        self.convolutions = CausalConvolution(texts.tokens.shape[1], settings.channels, KERNELS)
        self.highways = nn.ModuleList(
            CausalConvolution(width, 2 * width, (HIGHWAY_KERNEL,)) for _ in range(HIGHWAY_LAYERS)
        )
        self.kinds = nn.Parameter(0.1 * torch.randn(2, width))
        self.query = nn.Linear(width, settings.width, bias=False)
        self.unit_queries = settings.unit_queries

    def forward(self, texts: CriterionTexts, examples: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """Each distinct text's query as an exclusion and then as an inclusion, and which each example has."""
        distinct, text = np.unique(texts.text[examples], return_inverse=True)
        rows, owner, position = texts.tokens_of.select(distinct)
        tokens = self.convolutions(self.standardise(rows_at(texts.tokens, rows)), position)
        for highway in self.highways:
            transformed, gate = highway(tokens, position).chunk(2, 1)
            tokens = torch.lerp(tokens, transformed, gate.sigmoid()).relu()
        pooled = tokens.new_zeros(len(distinct), tokens.shape[1])
        pooled = pooled.scatter_reduce(0, beside(tokens, owner)[:, None].expand_as(tokens), tokens, "amax")
        queries = self.query(pooled[:, None] + self.kinds).relu().flatten(0, 1)
        if self.unit_queries:
            # Free to grow, queries saturate the attention before it has found the right slots.
            queries = functional.normalize(queries, dim=1, eps=1e-6)
        return queries, 2 * text + texts.inclusion[examples]
