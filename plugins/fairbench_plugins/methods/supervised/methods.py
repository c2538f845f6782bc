import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Inputs, Training
from fairbench.nn import Blocks, NetworkSettings, NeuralMethod, rows_of

from . import EmbeddingSettings, ReweighingSettings
from .weights import IndependenceWeights


class DemographicFree(NeuralMethod[NetworkSettings]):
    def read(self, inputs: Inputs) -> Blocks:
        blocks = super().read(inputs)
        blocks.pop("demographics", None)
        # With nothing else to read, it gives everyone the same score.
        return blocks or {"static": torch.zeros(len(inputs), 1, device=self.device)}


class Embedding(NeuralMethod[EmbeddingSettings]):
    """The runner has already embedded the notes with this method's encoder."""

    def read(self, inputs: Inputs) -> Blocks:
        return super().read(Inputs(notes=inputs.notes) if self.settings.notes_only else inputs)


class Reweighing(NeuralMethod[ReweighingSettings]):
    def setup(self, data: Training) -> None:
        groups = [self.settings.groups(part.attributes) for part in (data.train, data.validation)]
        weights = IndependenceWeights(groups[0], data.train.labels)
        self.weights, self.validation_weights = (
            torch.tensor(weights.of(*rows), dtype=torch.float32, device=self.device)
            for rows in zip(groups, (data.train.labels, data.validation.labels), strict=True)
        )

    def loss(self, batch: Tensor) -> Tensor:
        logits = self.network(rows_of(self.blocks, batch))
        return functional.binary_cross_entropy_with_logits(logits, self.labels[batch], self.weights[batch])

    def validation_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, labels, self.validation_weights)
