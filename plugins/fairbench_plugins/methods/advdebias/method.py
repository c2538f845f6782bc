import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Training
from fairbench.nn import Adversary, NeuralMethod, group_codes, rows_of

from . import AdvDebiasSettings


class AdvDebias(NeuralMethod[AdvDebiasSettings]):
    def setup(self, data: Training) -> None:
        groups = group_codes(data.train.attributes[self.settings.attribute], self.device)
        self.adversary = Adversary(self.network, self.settings, self.labels, groups, classes=2)

    def loss(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(rows_of(self.blocks, batch))
        task = functional.binary_cross_entropy_with_logits(logits, self.labels[batch])
        return task, self.adversary.loss(torch.stack([-logits, logits], 1).sigmoid(), batch)

    def backward(self, loss: tuple[Tensor, Tensor]) -> None:
        self.adversary.backward(loss)
