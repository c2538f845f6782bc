"""The base class of neural outcome methods."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairbench.contract.inputs import Inputs, Training
from fairbench.nn.backbone import Backbone
from fairbench.nn.settings import NetworkSettings
from fairbench.nn.tensors import Blocks, in_chunks, rows_of, to_device
from fairbench.nn.trainer import seeded, train

S = TypeVar("S", bound=NetworkSettings)


class NeuralMethod(Generic[S]):
    """The backbone trained on cross-entropy. A subclass overrides `loss`, and `setup` if it needs more.

    During `fit`, `blocks` and `labels` hold the training part on the device.
    """

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def read(self, inputs: Inputs) -> Blocks:
        """The blocks that the network sees, in training and in prediction."""
        return to_device(inputs, self.device)

    def build(self) -> Backbone:
        return Backbone(self.blocks, self.settings)

    def setup(self, data: Training) -> None:
        """Make whatever else `loss` needs. Called once the network is built."""

    def loss(self, batch: Tensor) -> Any:
        """The loss of the training examples at these positions."""
        logits = self.network(rows_of(self.blocks, batch))
        return functional.binary_cross_entropy_with_logits(logits, self.labels[batch])

    def backward(self, loss: Any) -> None:
        """Turn what `loss` returned into gradients."""
        loss.backward()

    def validation_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """What chooses the epoch, from the log-odds and labels of the whole validation part."""
        return functional.binary_cross_entropy_with_logits(logits, labels)

    def fit(self, data: Training) -> None:
        self.device = data.device
        self.blocks = self.read(data.train.inputs)
        self.labels = torch.tensor(data.train.labels, dtype=torch.float32, device=self.device)
        held_out = self.read(data.validation.inputs)
        held_out_labels = torch.tensor(data.validation.labels, dtype=torch.float32, device=self.device)
        with seeded(data.seed, self.device):
            self.network = self.build().to(self.device)
            self.setup(data)
            self.history = train(
                self.network,
                self.loss,
                lambda: self.validation_loss(self._apply(self.network, held_out), held_out_labels),
                examples=len(data.train),
                settings=self.settings,
                backward=self.backward,
            )

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self._apply(self.network, self.read(inputs)).cpu().double().sigmoid().numpy()

    def represent(self, inputs: Inputs) -> np.ndarray:
        return self._apply(self.network.represent, self.read(inputs)).cpu().numpy()

    def _apply(self, function: Callable[[Blocks], Tensor], blocks: Blocks) -> Tensor:
        records = len(next(iter(blocks.values())))
        return in_chunks(lambda rows: function(rows_of(blocks, rows)), records, self.device)
