import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fairbench import Inputs, Training
from fairbench.nn import Blocks, NeuralMethod, TrainerSettings, in_chunks, seeded, train

from . import FpmSettings

LEARNING_RATE = 1e-3
# Keeps standardised inputs out of the flat ends of tanh.
SHRINK = 4
EXAMPLES_SEEN, FEWEST_EPOCHS, MOST_EPOCHS = 100_000, 3, 20
SMALLEST_GROUP = 11


class FairPatientModel(NeuralMethod[FpmSettings]):
    """The shared network, reading only the codes of a frozen autoencoder."""

    def fit(self, data: Training) -> None:
        with seeded(data.seed, data.device):
            self.autoencoder = fit_autoencoder(data, self.settings)
        super().fit(data)

    def read(self, inputs: Inputs) -> Blocks:
        rows = _tensor(inputs.matrix(), self.device)
        return {
            "static": in_chunks(lambda chunk: self.autoencoder.encode(rows[chunk]), len(rows), self.device)
        }


class Autoencoder(nn.Module):
    """Three layers and their mirror image, on standardised columns.

    Scaled to [0, 1], measurements would vary far less than 0/1 columns, and the codes would drop them.
    """

    def __init__(self, training: Tensor, units: int) -> None:
        super().__init__()
        self.mean = training.mean(0)
        columns = training.shape[1]
        layers = [nn.Linear(*shape) for shape in [(columns, units), *[(units, units)] * 4, (units, columns)]]
        # Started near a projection of centred inputs, it learns in a few epochs and not in hundreds.
        for layer in layers:
            nn.init.orthogonal_(layer.weight)
            nn.init.zeros_(layer.bias)
        for layer, mirror in zip(layers[:3], layers[:2:-1], strict=True):
            mirror.weight.data.copy_(layer.weight.T)
        stack = [part for layer in layers for part in (layer, nn.Tanh())]
        self.encoder, self.decoder = nn.Sequential(*stack[:6]), nn.Sequential(*stack[6:-1])
        self.to(training.device)

    def encode(self, rows: Tensor) -> Tensor:
        return self.encoder((rows - self.mean) / SHRINK)

    def forward(self, rows: Tensor) -> Tensor:
        return self.mean + SHRINK * self.decoder(self.encode(rows))


def fit_autoencoder(data: Training, settings: FpmSettings) -> Autoencoder:
    rows, held_out = (_tensor(part.inputs.matrix(), data.device) for part in (data.train, data.validation))
    autoencoder = Autoencoder(rows, settings.units)
    columns = _tensor(column_weights(data.train.inputs, settings.feature_weights), data.device)
    weights, held_out_weights = (
        _tensor(equal_share_weights(groups) if settings.group_weights else np.ones(len(groups)), data.device)
        for groups in (settings.groups(part.attributes) for part in (data.train, data.validation))
    )

    def error(shown: Tensor, clean: Tensor, row_weights: Tensor) -> Tensor:
        return row_weights @ (autoencoder(shown) - clean).square() @ columns / len(clean)

    def loss(batch: Tensor) -> Tensor:
        clean = rows.index_select(0, batch)
        return error(clean * torch.rand_like(clean).ge_(settings.noise), clean, weights[batch])

    schedule = TrainerSettings(
        batch_size=settings.batch_size,
        learning_rate=LEARNING_RATE,
        epochs=settings.autoencoder_epochs
        or min(max(EXAMPLES_SEEN // len(rows), FEWEST_EPOCHS), MOST_EPOCHS),
        patience=settings.patience,
    )
    train(
        autoencoder,
        loss,
        lambda: error(held_out, held_out, held_out_weights),
        examples=len(rows),
        settings=schedule,
    )
    return autoencoder


def equal_share_weights(groups: pd.DataFrame) -> np.ndarray:
    """n / (G n_g) for a patient of group g among G, averaged over the attributes that have several groups.

    The members of a tiny group weigh 1, and count in neither n nor G: two could else decide half the loss.
    """
    weights = []
    for _, column in groups.items():
        codes = pd.factorize(column)[0]
        sizes = np.bincount(codes)
        large = sizes >= SMALLEST_GROUP
        if large.sum() > 1:
            weights.append(np.where(large, sizes[large].mean() / sizes, 1)[codes])
    return np.mean(weights, 0) if weights else np.ones(len(groups))


def column_weights(inputs: Inputs, rule: str) -> np.ndarray:
    """A weight for each column of `inputs.matrix()`; they sum to 1."""
    widths = np.array([block[0].size for block in inputs.blocks().values()])
    weights = np.repeat(1 / widths if rule == "modality" else np.ones(len(widths)), widths)
    return weights / weights.sum()


def _tensor(values: np.ndarray, device: str) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=device)
