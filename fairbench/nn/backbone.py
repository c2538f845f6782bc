"""The network of FairEHR-CLP, which its baselines share."""

import torch
from torch import Tensor, nn

from fairbench.nn.encoders import SeriesEncoder, mlp
from fairbench.nn.settings import NetworkSettings
from fairbench.nn.tensors import Blocks


class Backbone(nn.Module):
    """An encoder for each block that is present, their fusion, an optional gate, and a classifier."""

    def __init__(self, blocks: Blocks, settings: NetworkSettings, *, gated: bool = False) -> None:
        super().__init__()
        width = settings.width
        self.encoders = nn.ModuleDict()
        for name in ("demographics", "static"):
            if name in blocks:
                self.encoders[name] = mlp(blocks[name].shape[1], width, width)
        if "series" in blocks:
            _, steps, variables = blocks["series"].shape
            channels = variables * (2 if "series_mask" in blocks else 1)
            self.encoders["series"] = SeriesEncoder(steps, channels, width, settings.layers)
        if "notes" in blocks:
            self.encoders["notes"] = nn.Linear(blocks["notes"].shape[1], width)
        self.fusion = nn.Sequential(
            *mlp(width * len(self.encoders), 2 * width, width, dropout=settings.dropout),
            # Without a learned scale, a penalty on the spread of the vectors cannot be met by shrinking them.
            nn.LayerNorm(width, elementwise_affine=False),
        )
        self.relevance = nn.Parameter(torch.zeros(width)) if gated else None
        self.head = mlp(width, width // 2, 1)

    @staticmethod
    def joined(blocks: Blocks) -> Blocks:
        """The blocks with the mask as further channels of the series. Done ahead, it shortens each step."""
        joined = dict(blocks)
        if "series_mask" in joined:
            joined["series"] = torch.cat([joined["series"], joined.pop("series_mask")], 2)
        return joined

    def represent(self, blocks: Blocks) -> Tensor:
        """The fused vector of each record, after the Dynamic Relevance gate if there is one."""
        blocks = self.joined(blocks)
        fused = self.fusion(torch.cat([encode(blocks[name]) for name, encode in self.encoders.items()], 1))
        return fused if self.relevance is None else fused * self.relevance.sigmoid()

    def classify(self, vectors: Tensor) -> Tensor:
        """The log-odds of the outcome: the difference between the two logits of a softmax."""
        return self.head(vectors).squeeze(1)

    def forward(self, blocks: Blocks) -> Tensor:
        return self.classify(self.represent(blocks))
