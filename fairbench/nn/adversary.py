"""Adversarial debiasing, for any number of classes and groups."""

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench.nn.adam import Adam
from fairbench.nn.encoders import mlp
from fairbench.nn.settings import AdversarySettings

HIDDEN_UNITS = 32
# Faster than the predictor, which would otherwise mislead it and not hide the group.
LEARNING_RATE = 1e-2
LOSS_FLOOR = 1e-2


def group_codes(groups: pd.Series | pd.DataFrame, device: str) -> Tensor:
    """Each example's group as a whole number from 0. A table gives a column for each attribute."""
    if isinstance(groups, pd.DataFrame):
        return torch.stack([group_codes(column, device) for _, column in groups.items()], 1)
    return torch.tensor(pd.factorize(groups, sort=True)[0], dtype=torch.long, device=device)


class Adversary:
    """Guesses each training example's group from its prediction, and steers the predictor to defeat it.

    Have the trainer's `loss` return `(task_loss, adversary.loss(probabilities, batch))`, and give the trainer
    `backward=adversary.backward`. `labels` and `groups` are whole numbers, one per training example. With
    a column of `groups` for each of several attributes, it guesses each attribute apart.
    """

    def __init__(
        self, predictor: nn.Module, settings: AdversarySettings, labels: Tensor, groups: Tensor, classes: int
    ) -> None:
        self.settings, self.groups = settings, groups.reshape(len(groups), -1)
        self.group_counts = (self.groups.amax(0) + 1).tolist()
        self.steered = [parameter for parameter in predictor.parameters() if parameter.requires_grad]
        self.shown = functional.one_hot(labels.long(), classes).float()
        if settings.target == "demographic_parity":
            self.shown.zero_()
        self.network = mlp(2 * classes, HIDDEN_UNITS, sum(self.group_counts)).to(groups.device)
        self.optimiser = Adam(self.network.parameters(), LEARNING_RATE)

    def loss(self, probabilities: Tensor, batch: Tensor) -> Tensor:
        """Its cross-entropy summed over attributes, given `[batch, classes]` predicted probabilities."""
        guesses = self.network(torch.cat([probabilities, self.shown[batch]], 1)).split(self.group_counts, 1)
        return torch.stack(list(map(functional.cross_entropy, guesses, self.groups[batch].T))).sum()

    def backward(self, losses: tuple[Tensor, Tensor]) -> None:
        """Set the predictor's gradients by the rule, then take the adversary's own step on its own loss."""
        task_loss, own_loss = losses
        own_loss.backward(inputs=list(self.network.parameters()), retain_graph=True)
        if self.settings.rule == "yang":
            yang_loss(task_loss, own_loss, self.settings.alpha).backward(inputs=self.steered)
        else:
            steered = zhang_gradient(self._gradient(task_loss), self._gradient(own_loss), self.settings.alpha)
            pieces = steered.split([parameter.numel() for parameter in self.steered])
            for parameter, piece in zip(self.steered, pieces, strict=True):
                parameter.grad = piece.view_as(parameter)
        self.optimiser.step()

    def _gradient(self, loss: Tensor) -> Tensor:
        """As one vector: projected tensor by tensor, a lone bias would lose all of the task's gradient."""
        pieces = torch.autograd.grad(loss, self.steered, retain_graph=True, materialize_grads=True)
        return torch.cat([piece.flatten() for piece in pieces])


def yang_loss(task: Tensor, adversary: Tensor, alpha: float) -> Tensor:
    """What the predictor minimises in Yang et al. (2023)."""
    return task - alpha * adversary + task / adversary.clamp(min=LOSS_FLOOR)


def zhang_gradient(task: Tensor, adversary: Tensor, alpha: float) -> Tensor:
    """The task's gradient less its part along the adversary's, then against that (Zhang et al., 2018)."""
    along = (task * adversary).sum() / adversary.square().sum().clamp(min=1e-30)
    return task - (along + alpha) * adversary
