import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from fairbench import Inputs, Part, Training
from fairbench.nn import Blocks, NetworkSettings, NeuralMethod, rows_of

from . import EmbeddingSettings, ReweighingSettings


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
        train, validation = (self._cells(part) for part in (data.train, data.validation))
        table = independence_weights(train)
        self.weights, self.validation_weights = (
            torch.tensor(table.reindex(cells, fill_value=1.0).to_numpy(np.float32), device=self.device)
            for cells in (train, validation)
        )

    def loss(self, batch: Tensor) -> Tensor:
        logits = self.network(rows_of(self.blocks, batch))
        return functional.binary_cross_entropy_with_logits(logits, self.labels[batch], self.weights[batch])

    def validation_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, labels, self.validation_weights)

    def _cells(self, part: Part) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([part.attributes[self.settings.attribute], part.labels])


def independence_weights(cells: pd.MultiIndex) -> pd.Series:
    """P(group) P(label) / P(group, label) for each (group, label) that occurs."""
    shares = cells.value_counts(normalize=True)
    return shares.groupby(level=0).transform("sum") * shares.groupby(level=1).transform("sum") / shares
