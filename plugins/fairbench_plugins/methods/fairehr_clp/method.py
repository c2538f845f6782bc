import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Training
from fairbench.nn import Backbone, NeuralMethod, rows_of

from . import ClpSettings


class FairEhrClp(NeuralMethod[ClpSettings]):
    def build(self) -> Backbone:
        return Backbone(self.blocks, self.settings, gated=self.settings.dynamic_relevance)

    def setup(self, data: Training) -> None:
        """Put the counterparts below the real rows, so that one pass encodes a batch of both."""
        assert data.counterparts is not None
        counterparts = self.read(data.counterparts)
        both = {name: torch.cat([real, counterparts[name]]) for name, real in self.blocks.items()}
        self.blocks = Backbone.joined(both)

    def loss(self, batch: Tensor) -> Tensor:
        settings, labels = self.settings, self.labels[batch]
        vectors = self.network.represent(rows_of(self.blocks, torch.cat([batch, batch + len(self.labels)])))
        if not settings.contrastive:
            return functional.binary_cross_entropy_with_logits(
                self.network.classify(vectors), labels.repeat(2)
            )
        real, synthetic = vectors.chunk(2)
        task = functional.binary_cross_entropy_with_logits(self.network.classify(real), labels)
        return settings.alpha * fairness_loss(real, synthetic, settings) + (1 - settings.alpha) * task


def fairness_loss(real: Tensor, synthetic: Tensor, settings: ClpSettings) -> Tensor:
    """The paper's l_CF, with means in place of its sums. Row k of `synthetic` is row k's counterpart."""
    directions = functional.normalize(real)
    anchors = directions / settings.tau
    similarities = anchors @ functional.normalize(synthetic).T
    if settings.negatives == "all":
        among_real = (anchors @ directions.T).fill_diagonal_(-torch.inf)
        similarities = torch.cat([similarities, among_real], 1)
    contrast = functional.cross_entropy(similarities, torch.arange(len(real), device=real.device))
    spread = (synthetic - synthetic.mean(0)).square().mean()
    return contrast + settings.gamma * spread
