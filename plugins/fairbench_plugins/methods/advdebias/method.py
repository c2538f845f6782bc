import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Training
from fairbench.nn import Adversary, NeuralMethod, group_codes, rows_of

from . import AdvDebiasSettings


class AdvDebias(NeuralMethod[AdvDebiasSettings]):
    def setup(self, data: Training) -> None:
        groups = group_codes(self.settings.groups(data.train.attributes), self.device)
        self.adversary = Adversary(self.network, self.settings, self.labels, groups, classes=2)
        self.validation_groups = group_codes(self.settings.groups(data.validation.attributes), self.device)

    def loss(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(rows_of(self.blocks, batch))
        task = functional.binary_cross_entropy_with_logits(logits, self.labels[batch])
        return task, self.adversary.loss(torch.stack([-logits, logits], 1).sigmoid(), batch)

    def backward(self, loss: tuple[Tensor, Tensor]) -> None:
        self.adversary.backward(loss)

    def validation_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy alone would keep an epoch at which the predictor had evaded the adversary."""
        strata = labels.long() * (self.settings.target == "equalised_odds")
        leak = sum(group_information(logits, groups, strata) for groups in self.validation_groups.T)
        return super().validation_loss(logits, labels) + self.settings.alpha * leak


def group_information(logits: Tensor, groups: Tensor, strata: Tensor) -> Tensor:
    """Half the share of the variance within 0/1 strata that lies between groups.

    For normal log-odds and a small share, this is the cross-entropy that they save the best adversary.
    """
    stratum_means, group_means = _means(logits, strata), _means(logits, 2 * groups + strata)
    between, total = (group_means - stratum_means).square().sum(), (logits - stratum_means).square().sum()
    return between / total.clamp(min=1e-8) / 2


def _means(values: Tensor, cells: Tensor) -> Tensor:
    """For each value, the mean of its cell."""
    return (cells.bincount(values) / cells.bincount())[cells]
