"""The four methods: one way to fit and predict, and a loss for each."""

from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench import MATCH, UNKNOWN, Inputs, Training
from fairbench.nn import Adversary, group_codes, in_chunks, seeded, train
from fairbench_plugins.methods.matching.criteria import CriterionTexts
from fairbench_plugins.methods.matching.losses import discrepancies, group_gap, mean_where
from fairbench_plugins.methods.matching.memory import memory_of
from fairbench_plugins.methods.matching.network import CLASSES, Examples, Judged, Matcher
from fairbench_plugins.methods.matching.ragged import Ragged
from fairbench_plugins.methods.matching.settings import (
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

    def setup(self, data: Training) -> None:
        """Make whatever else `loss` needs, once the network is built."""

    def loss(self, judged: Judged) -> Any:
        return functional.cross_entropy(judged.logits, self.labels[judged.examples])

    def backward(self, loss: Any) -> None:
        loss.backward()

    def fit(self, data: Training) -> None:
        self.device = data.device
        self.labels = torch.tensor(data.train.labels, device=self.device)
        held_out_labels = torch.tensor(data.validation.labels, device=self.device)
        with seeded(data.seed, self.device):
            self.slots = self.memory(data.train.inputs)
            self.examples, held_out = self.read(data.train.inputs), self.read(data.validation.inputs)
            self.network: Matcher = Matcher(self.examples.texts, self.slots, self.settings).to(self.device)
            self.setup(data)
            self.history = train(
                self.network,
                lambda records: self.loss(self.network(self.examples, records)),
                lambda: functional.cross_entropy(self.logits(held_out), held_out_labels),
                examples=self.examples.records,
                settings=self._schedule(self.examples.records),
                backward=self.backward,
            )

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.logits(self.read(inputs)).cpu().double().softmax(1).numpy()

    def read(self, inputs: Inputs) -> Examples:
        # A record with no pairs would make an empty batch.
        inputs = inputs.take(np.arange(len(inputs)))
        if (pairs := inputs.pairs) is None:
            raise ValueError("matching needs Inputs.pairs")
        return Examples(
            of_record=Ragged(pairs.record, 0, self.device),
            texts=CriterionTexts.read(pairs, self.settings.encoder, self.device),
            patients=[cast(Any, kind).read(inputs, self.device) for kind in self.slots],
        )

    def logits(self, examples: Examples) -> Tensor:
        """In the order of the examples."""
        size = max(PAIRS_PER_CHUNK // int(examples.of_record.counts.max()), 1)
        by_record = in_chunks(
            lambda records: self.network(examples, records).logits, examples.records, self.device, size
        )
        return torch.empty_like(by_record).index_copy(0, examples.of_record.order, by_record)

    def _schedule(self, records: int) -> S:
        """The settings, with the batch size and epochs that 0 leaves to the cohort's size."""
        batch_size = self.settings.batch_size or int(np.clip(records // 16, 4, 128))
        epochs = self.settings.epochs or int(np.clip(100_000 // records, 6, 40))
        return self.settings.model_copy(update={"batch_size": batch_size, "epochs": epochs})


class Compose(CriterionOnly[C]):
    def memory(self, inputs: Inputs) -> nn.ModuleList:
        return memory_of(inputs, self.settings, self.device)

    def discrepancies(self, judged: Judged) -> tuple[Tensor, Tensor]:
        """Each training pair's discrepancy loss, and whether it counts: those labelled unknown do not."""
        labels = self.labels[judged.examples]
        by_label = self.settings.pull == "match"
        pulled = labels == MATCH if by_label else self.examples.texts.inclusion[judged.examples]
        return discrepancies(judged.recalled, judged.query, pulled, self.settings.margin), labels != UNKNOWN

    def discrepancy_loss(self, losses: Tensor, known: Tensor, examples: Tensor) -> Tensor:
        return mean_where(losses, known)

    def loss(self, judged: Judged) -> Any:
        return super().loss(judged) + self.discrepancy_loss(*self.discrepancies(judged), judged.examples)


class FairPm(Compose[FairPmSettings]):
    def setup(self, data: Training) -> None:
        attribute, weight = self.settings.attribute, self.settings.weight
        self.groups = group_codes(data.train.attributes[attribute], self.device)
        self.weight = weight if weight is not None else 4.0 if attribute == "gender" else 2.0

    def discrepancy_loss(self, losses: Tensor, known: Tensor, examples: Tensor) -> Tensor:
        inclusion = self.examples.texts.inclusion[examples]
        strata = [known & inclusion, known & ~inclusion] if self.settings.by_kind else [known]
        constraint = sum(group_gap(losses, self.groups[examples], counted) for counted in strata)
        return super().discrepancy_loss(losses, known, examples) + self.weight * constraint


class ComposeAlc(Compose[AlcSettings]):
    def setup(self, data: Training) -> None:
        groups = group_codes(data.train.attributes[self.settings.attribute], self.device)
        self.adversary = Adversary(self.network, self.settings, self.labels, groups, CLASSES)

    def loss(self, judged: Judged) -> Any:
        return super().loss(judged), self.adversary.loss(judged.logits.softmax(1), judged.examples)

    def backward(self, loss: Any) -> None:
        self.adversary.backward(loss)


METHODS: dict[type[CriterionSettings], type[CriterionOnly[Any]]] = {
    CriterionSettings: CriterionOnly,
    ComposeSettings: Compose,
    FairPmSettings: FairPm,
    AlcSettings: ComposeAlc,
}
