"""The four methods: one way to fit and predict, and a loss for each."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench import MATCH, UNKNOWN, Inputs, Training
from fairbench.nn import Adversary, group_codes, seeded, train
from fairbench_plugins.methods.matching.criteria import CriterionTexts
from fairbench_plugins.methods.matching.evidence import sentences, similarities
from fairbench_plugins.methods.matching.losses import discrepancies, group_gap, mean_where
from fairbench_plugins.methods.matching.memory import memory_of
from fairbench_plugins.methods.matching.network import Examples, Judged, Matcher
from fairbench_plugins.methods.matching.ragged import Ragged, beside, rows_at
from fairbench_plugins.methods.matching.settings import (
    CLASSES,
    AlcSettings,
    ComposeSettings,
    CriterionSettings,
    FairPmSettings,
)

S = TypeVar("S", bound=CriterionSettings)
C = TypeVar("C", bound=ComposeSettings)

PAIRS_PER_CHUNK = 16_384


class CriterionOnly(Generic[S]):
    """Cross-entropy on the criterion alone. The others add a memory of the patient, and terms to the loss."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def memory(self, inputs: Inputs) -> nn.ModuleList:
        return nn.ModuleList()

    def nearness(self, inputs: Inputs) -> Tensor | None:
        return None

    def setup(self, data: Training) -> None:
        """Make whatever else `loss` needs, once the network is built."""

    def loss(self, judged: Judged) -> Any:
        return functional.cross_entropy(judged.logits, beside(judged.logits, self.labels[judged.examples]))

    def backward(self, loss: Any) -> None:
        loss.backward()

    def fit(self, data: Training) -> None:
        self.device = data.device
        self.labels = data.train.labels
        held_out_labels = torch.tensor(data.validation.labels, device=self.device)
        with seeded(data.seed, self.device):
            self.slots = self.memory(data.train.inputs)
            self.examples, held_out = self.read(data.train.inputs), self.read(data.validation.inputs)
            self.network: Matcher = Matcher(self.examples, self.slots, self.settings).to(self.device)
            self.setup(data)
            # The trainer's batches are on the device, so only their sizes are used.
            order = _shuffled_for_ever(self.examples.records, data.seed)
            self.history = train(
                self.network,
                lambda batch: self.step(np.fromiter(islice(order, len(batch)), np.int64)),
                lambda: functional.cross_entropy(self.logits(held_out), held_out_labels),
                examples=self.examples.records,
                settings=self._schedule(self.examples.records),
                backward=self.backward,
            )

    def step(self, records: np.ndarray) -> Any:
        """The loss of these training records."""
        return self.loss(self.network(self.examples, records))

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.logits(self.read(inputs)).cpu().double().softmax(1).numpy()

    def read(self, inputs: Inputs) -> Examples:
        # A record with no pairs would make an empty batch.
        inputs = inputs.take(np.arange(len(inputs)))
        if (pairs := inputs.pairs) is None:
            raise ValueError("matching needs Inputs.pairs")
        return Examples(
            of_record=Ragged(pairs.record),
            texts=CriterionTexts.read(pairs, self.settings.encoder, self.device),
            patients=[cast(Any, kind).read(inputs, self.device) for kind in self.slots],
            nearness=self.nearness(inputs),
        )

    @torch.no_grad()
    def logits(self, examples: Examples) -> Tensor:
        """In the order of the examples."""
        size = max(PAIRS_PER_CHUNK // int(examples.of_record.counts.max()), 1)
        chunks = np.split(np.arange(examples.records), range(size, examples.records, size))
        by_record = torch.cat([self.network(examples, records).logits for records in chunks])
        return rows_at(by_record, np.argsort(examples.of_record.order))

    def _schedule(self, records: int) -> S:
        """The settings, with the batch size and epochs that 0 leaves to the cohort's size."""
        batch_size = self.settings.batch_size or int(np.clip(records // 16, 4, 128))
        epochs = self.settings.epochs or int(np.clip(100_000 // records, 6, 40))
        return self.settings.model_copy(update={"batch_size": batch_size, "epochs": epochs})


def _shuffled_for_ever(records: int, seed: int) -> Iterator[int]:
    random = np.random.default_rng(seed)
    while True:
        yield from random.permutation(records).tolist()


class Compose(CriterionOnly[C]):
    def memory(self, inputs: Inputs) -> nn.ModuleList:
        self.reads_notes = self.settings.notes and inputs.raw is not None and any(inputs.raw.notes or [])
        return memory_of(inputs, self.settings, self.device)

    def nearness(self, inputs: Inputs) -> Tensor | None:
        """Query and memory are learned apart, and so cannot see that a note speaks of a new criterion."""
        if not self.reads_notes:
            return None
        assert inputs.pairs is not None and inputs.raw is not None
        found = similarities(inputs.pairs, sentences(inputs.raw.notes), self.settings, self.device)
        return torch.tensor(found, device=self.device)

    def discrepancies(self, judged: Judged) -> tuple[Tensor, np.ndarray]:
        """Each training pair's discrepancy loss, and whether it counts: those labelled unknown do not."""
        labels = self.labels[judged.examples]
        by_label = self.settings.pull == "match"
        pulled = labels == MATCH if by_label else self.examples.texts.inclusion[judged.examples]
        losses = discrepancies(
            judged.recalled, judged.query, beside(judged.query, pulled), self.settings.margin
        )
        return losses, labels != UNKNOWN

    def discrepancy_loss(self, losses: Tensor, known: np.ndarray, judged: Judged) -> Tensor:
        return mean_where(losses, beside(losses, known))

    def loss(self, judged: Judged) -> Any:
        return super().loss(judged) + self.discrepancy_loss(*self.discrepancies(judged), judged)


class FairPm(Compose[FairPmSettings]):
    def setup(self, data: Training) -> None:
        groups, weight = self.settings.groups(data.train.attributes), self.settings.weight
        self.groups = [pd.factorize(column, sort=True)[0] for _, column in groups.items()]
        self.weights = [weight if weight is not None else 4.0 if name == "gender" else 2.0 for name in groups]

    def discrepancy_loss(self, losses: Tensor, known: np.ndarray, judged: Judged) -> Tensor:
        inclusion, tolerance = self.examples.texts.inclusion[judged.examples], self.settings.tolerance
        strata = [known & inclusion, known & ~inclusion] if self.settings.by_kind else [known]
        constraint = sum(
            weight
            * group_gap(rows_at(losses, rows), groups[judged.examples[rows]], judged.record[rows], tolerance)
            for weight, groups in zip(self.weights, self.groups, strict=True)
            for rows in map(np.flatnonzero, strata)
        )
        return super().discrepancy_loss(losses, known, judged) + constraint / len(self.groups)


class ComposeAlc(Compose[AlcSettings]):
    def setup(self, data: Training) -> None:
        groups = group_codes(data.train.attributes[self.settings.attribute], self.device)
        labels = torch.tensor(self.labels, device=self.device)
        self.adversary = Adversary(self.network, self.settings, labels, groups, CLASSES)

    def loss(self, judged: Judged) -> Any:
        examples = beside(judged.logits, judged.examples)
        return super().loss(judged), self.adversary.loss(judged.logits.softmax(1), examples)

    def backward(self, loss: Any) -> None:
        self.adversary.backward(loss)


METHODS: dict[type[CriterionSettings], type[CriterionOnly[Any]]] = {
    CriterionSettings: CriterionOnly,
    ComposeSettings: Compose,
    FairPmSettings: FairPm,
    AlcSettings: ComposeAlc,
}
