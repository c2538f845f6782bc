"""FairEHR-CLP over folds and tasks, against a plain DataLoader loop that uses every core.

Both sides train the same network from the same weights on the same batches; the baseline builds it from
PyTorch's stock layers. Our side's time includes starting its worker processes.
"""

import time
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, cpu_count, delayed, parallel_config
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, StackDataset

from fairbench import Inputs, Part, Training
from fairbench.nn import PAPER_NETWORK, Backbone, seeded, to_device
from fairbench.nn.trainer import shuffled_batches
from fairbench_plugins.methods.fairehr_clp import ClpSettings
from fairbench_plugins.methods.fairehr_clp.method import FairEhrClp, fairness_loss
from tests.fairbench.nn.stock import stock_layer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# The paper's smallest cohort and its network. The two sides would draw different dropout masks.
PATIENTS, TASKS, FOLDS = 4302, 2, 4
SHAPES = {"demographics": (14,), "series": (12, 27), "series_mask": (12, 27), "notes": (1024,)}
SETTINGS = ClpSettings(**PAPER_NETWORK | {"alpha": 0.6, "epochs": 5, "dropout": 0})
CELLS = list(product(range(TASKS), range(FOLDS)))


@cache
def inputs():
    random = np.random.default_rng(0)
    return Inputs(
        **{name: random.standard_normal((PATIENTS, *shape), np.float32) for name, shape in SHAPES.items()}
    )


def cell_data(task, fold):
    labels, patients = (inputs().series[:, :, task].mean(1) > 0.2).astype(int), np.arange(PATIENTS)
    cohort = Part(inputs=inputs(), labels=labels, attributes=pd.DataFrame(index=patients), patients=patients)
    rest = patients[patients % FOLDS != fold]
    train, validation = cohort.take(rest[len(rest) // 10 :]), cohort.take(rest[: len(rest) // 10])
    real = train.inputs
    twins = replace(
        real, demographics=real.demographics[::-1].copy(), series=real.series + 0.1, notes=real.notes + 0.1
    )
    data = Training(train=train, validation=validation, counterparts=twins, seed=fold, device=DEVICE)
    return data, cohort.inputs.take(patients[fold::FOLDS])


def shared_trainer(task, fold):
    data, test = cell_data(task, fold)
    method = FairEhrClp(SETTINGS)
    method.fit(data)
    return method.predict(test)


def process_per_core():
    with parallel_config(
        n_jobs=min(cpu_count(), 4 if DEVICE == "cuda" else len(CELLS)),
        inner_max_num_threads=1,
        backend="loky",
    ):
        return Parallel()(delayed(shared_trainer)(*cell) for cell in CELLS)


class StockSeriesEncoder(nn.Module):
    """Our series encoder's weights in PyTorch's own layers."""

    def __init__(self, ours):
        super().__init__()
        width, channels, _, kernel = ours.convolution.weight.shape
        self.convolution = nn.Conv1d(channels, width, kernel, padding="same")
        self.convolution.weight.data = ours.convolution.weight.data.squeeze(2)
        self.convolution.bias, self.positions = ours.convolution.bias, ours.positions
        self.transformer = nn.Sequential(*map(stock_layer, ours.transformer))

    def forward(self, series):
        return self.transformer(self.convolution(series.mT).mT.relu() + self.positions).mean(1)


def plain_loop(task, fold):
    data, test = cell_data(task, fold)
    real, twins = (
        StackDataset(**to_device(inputs, "cpu")) for inputs in (data.train.inputs, data.counterparts)
    )
    examples = StackDataset(real, twins, torch.tensor(data.train.labels).float())
    held_out = to_device(data.validation.inputs, DEVICE)
    held_out_labels = torch.tensor(data.validation.labels, device=DEVICE).float()
    best_loss, best = np.inf, None
    with seeded(data.seed, DEVICE):
        network = Backbone(held_out, SETTINGS, gated=True)
        with seeded(0):  # The stock layers' discarded weights must not change the order of the batches.
            network.encoders["series"] = StockSeriesEncoder(network.encoders["series"])
        network.to(DEVICE)
        optimiser = torch.optim.Adam(network.parameters(), SETTINGS.learning_rate)
        for _ in range(SETTINGS.epochs):
            batches = [
                batch.tolist() for batch in shuffled_batches(len(examples), SETTINGS.batch_size, "cpu")
            ]
            for *pair, labels in DataLoader(examples, batch_sampler=batches, generator=torch.Generator()):
                own, other = (
                    network.represent({name: block.to(DEVICE) for name, block in blocks.items()})
                    for blocks in pair
                )
                task_loss = functional.binary_cross_entropy_with_logits(
                    network.classify(own), labels.to(DEVICE)
                )
                loss = SETTINGS.alpha * fairness_loss(own, other, SETTINGS) + (1 - SETTINGS.alpha) * task_loss
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            with torch.no_grad():
                loss = functional.binary_cross_entropy_with_logits(network(held_out), held_out_labels).item()
            if loss < best_loss:
                best_loss, best = loss, deepcopy(network)
    with torch.no_grad():
        return best(to_device(test, DEVICE)).sigmoid().cpu().numpy()


def test_training(benchmark):
    threads = torch.get_num_threads()
    torch.set_num_threads(cpu_count())
    try:
        start = time.perf_counter()
        expected = [plain_loop(*cell) for cell in CELLS]
        baseline = time.perf_counter() - start
    finally:
        torch.set_num_threads(threads)
    start = time.perf_counter()
    scores = benchmark.pedantic(process_per_core, rounds=1)
    ratio = baseline / (time.perf_counter() - start)

    np.testing.assert_allclose(
        np.concatenate(scores), np.concatenate(expected), atol=0.02 if DEVICE == "cuda" else 2e-3
    )
    benchmark.extra_info.update(ratio=ratio, device=DEVICE, cores=cpu_count())
    print(
        f"\nFairEHR-CLP, {len(CELLS)} cells on {DEVICE} with {cpu_count()} cores: {ratio:.1f}x a plain loop"
    )
