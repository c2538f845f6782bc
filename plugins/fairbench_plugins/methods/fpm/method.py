import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fairbench import Inputs, Training
from fairbench.nn import Blocks, NeuralMethod, TrainerSettings, in_chunks, mlp, seeded, train

from . import FpmSettings

AUTOENCODER_LEARNING_RATE = 1e-3


class FairPatientModel(NeuralMethod[FpmSettings]):
    """The shared network, reading only the codes of a frozen autoencoder."""

    def fit(self, data: Training) -> None:
        self.autoencoder = Autoencoder(self.settings)
        self.autoencoder.fit(data)
        super().fit(data)

    def read(self, inputs: Inputs) -> Blocks:
        return {"static": self.autoencoder.encode(inputs)}


class Autoencoder:
    def __init__(self, settings: FpmSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        settings, self.device = self.settings, data.device
        rows = self._tensor(data.train.inputs.matrix())
        self.low = rows.amin(0)
        span = rows.amax(0) - self.low
        self.span = span.where(span > 0, 1)
        rows, held_out = (
            self._to_unit_range(rows),
            self._to_unit_range(self._tensor(data.validation.inputs.matrix())),
        )
        columns = self._tensor(column_weights(data.train.inputs, settings.feature_weights))
        groups = data.train.attributes[settings.attribute]
        weights = self._tensor(
            equal_share_weights(groups) if settings.group_weights else np.ones(len(groups))
        )

        def errors(shown: Tensor, clean: Tensor) -> Tensor:
            return (self.network(shown) - clean).square() @ columns

        def loss(batch: Tensor) -> Tensor:
            clean = rows.index_select(0, batch)
            return (errors(clean * torch.rand_like(clean).ge_(settings.noise), clean) * weights[batch]).mean()

        with seeded(data.seed, self.device):
            hidden = [settings.units] * 3
            encoder, decoder = mlp(len(columns), *hidden), mlp(*hidden, len(columns))
            self.network = nn.Sequential(encoder, nn.ReLU(), decoder, nn.Sigmoid()).to(self.device)
            schedule = TrainerSettings(
                batch_size=settings.batch_size,
                learning_rate=AUTOENCODER_LEARNING_RATE,
                epochs=settings.autoencoder_epochs,
                patience=settings.patience,
            )
            train(
                self.network,
                loss,
                lambda: errors(held_out, held_out).mean(),
                examples=len(rows),
                settings=schedule,
            )
        codes = self._codes(rows)
        self.centre, self.spread = codes.mean(0), codes.std(0, correction=0).clamp(min=1e-6)

    def encode(self, inputs: Inputs) -> Tensor:
        return (self._codes(self._to_unit_range(self._tensor(inputs.matrix()))) - self.centre) / self.spread

    def _codes(self, rows: Tensor) -> Tensor:
        return in_chunks(lambda chunk: self.network[0](rows[chunk]), len(rows), self.device)

    def _to_unit_range(self, rows: Tensor) -> Tensor:
        return rows.sub_(self.low).div_(self.span).clamp_(0, 1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


def equal_share_weights(groups: pd.Series) -> np.ndarray:
    """n / (G n_g) for a patient of group g among G: each group weighs the same, and the mean is 1."""
    sizes = groups.value_counts()
    return len(groups) / (len(sizes) * groups.map(sizes).to_numpy())


def column_weights(inputs: Inputs, rule: str) -> np.ndarray:
    """A weight for each column of `inputs.matrix()`; they sum to 1."""
    widths = np.array([block[0].size for block in inputs.blocks().values()])
    weights = np.repeat(1 / widths if rule == "modality" else np.ones(len(widths)), widths)
    return weights / weights.sum()
