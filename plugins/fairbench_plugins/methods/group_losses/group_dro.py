import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Training
from fairbench.nn import NeuralMethod, rows_of

from . import GroupDroSettings
from .cells import Cells


class GroupDro(NeuralMethod[GroupDroSettings]):
    def setup(self, data: Training) -> None:
        cells = Cells(self.settings.groups(data.train.attributes), self.labels)
        self.weights = WorstGroupWeights(cells, self.settings.step_size, self.settings.shrinkage)

    def loss(self, batch: Tensor) -> Tensor:
        logits = self.network(rows_of(self.blocks, batch))
        losses = functional.binary_cross_entropy_with_logits(logits, self.labels[batch], reduction="none")
        return (self.weights.step(losses.detach(), batch) * losses).mean()


class WorstGroupWeights:
    """For each label, a distribution over groups that starts at their sizes and climbs toward high losses."""

    def __init__(self, cells: Cells, step_size: float, shrinkage: float) -> None:
        self.cells, self.rates = cells, step_size * cells.trust(shrinkage)
        # An empty cell stays finite, so that a label with no examples gives no NaN.
        self.log_masses = cells.sizes.log().clamp(min=torch.finfo(torch.float32).min)

    def step(self, losses: Tensor, batch: Tensor) -> Tensor:
        """Take one exponentiated gradient step, and return the weights of the batch's examples."""
        cells = self.cells
        self.log_masses += self.rates * cells.gaps(losses, batch)
        per_member = self.log_masses.softmax(0) * cells.label_sizes / cells.sizes.clamp(min=1)
        return per_member.flatten()[cells.of_example[batch]].sum(1)
