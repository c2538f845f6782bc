import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Training
from fairbench.nn import NeuralMethod, rows_of

from . import GapPenaltySettings
from .cells import Cells

# In epochs. A longer memory is less noisy, but lags behind the network.
MEMORY = 0.2


class GapPenalty(NeuralMethod[GapPenaltySettings]):
    def setup(self, data: Training) -> None:
        cells = Cells(self.settings.groups(data.train.attributes), self.labels)
        self.squared_gaps = SquaredGaps(cells, self.settings.shrinkage)

    def loss(self, batch: Tensor) -> Tensor:
        logits = self.network(rows_of(self.blocks, batch))
        task = functional.binary_cross_entropy_with_logits(logits, self.labels[batch])
        return task + self.settings.weight * self.squared_gaps.step(logits, batch)


class SquaredGaps:
    """The weighted mean of the cells' squared gaps, as a loss for batches.

    A batch's gap, squared, is mostly noise, which the network would lower by flattening every score. So it is
    multiplied by the gap of earlier batches instead, and their noises cancel on average.
    """

    def __init__(self, cells: Cells, shrinkage: float) -> None:
        self.cells, trust = cells, cells.trust(shrinkage)
        self.weights = trust / trust.sum(0).clamp(min=1e-12) / 2
        self.remembered = torch.zeros_like(trust)

    def step(self, scores: Tensor, batch: Tensor) -> Tensor:
        """A loss that has the gradient of the squared gaps, hence the 2. The batch is then remembered."""
        gaps = self.cells.gaps(scores, batch)
        loss = 2 * (self.weights * self.remembered * gaps).sum()
        self.remembered = self.remembered.lerp(gaps.detach(), min(self.cells.share(batch) / MEMORY, 1))
        return loss
