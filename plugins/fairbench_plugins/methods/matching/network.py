"""The network that joins the two sides."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fairbench.nn import mlp
from fairbench_plugins.methods.matching.criteria import CriterionEncoder, CriterionTexts, Standardise
from fairbench_plugins.methods.matching.ragged import Ragged, beside, rows_at
from fairbench_plugins.methods.matching.settings import CLASSES, CriterionSettings


@dataclass(frozen=True)
class Examples:
    """`Inputs` as the network reads them."""

    of_record: Ragged
    texts: CriterionTexts
    patients: list[Any]
    """What each kind of slot has read."""
    nearness: Tensor | None = None
    """For each example, how near the notes come to the criterion."""

    @property
    def records(self) -> int:
        return len(self.of_record.counts)


class Judged(NamedTuple):
    """A row for each pair of a batch of records."""

    examples: np.ndarray
    record: np.ndarray
    """The position of each pair's record in the batch."""
    logits: Tensor
    query: Tensor
    recalled: Tensor


class Matcher(nn.Module):
    """Each criterion's query attends over the patient's memory. With no slots, it recalls nothing."""

    def __init__(self, examples: Examples, memory: nn.ModuleList, settings: CriterionSettings) -> None:
        super().__init__()
        self.criteria, self.memory = CriterionEncoder(examples.texts, settings), memory
        inputs = (2 if memory else 1) * settings.width + 1
        if examples.nearness is not None:
            self.standardise = Standardise(examples.nearness)
            inputs += examples.nearness.shape[1]
        self.classifier = mlp(inputs, settings.hidden, CLASSES)

    def forward(self, examples: Examples, records: np.ndarray) -> Judged:
        pairs, record, rank = examples.of_record.select(records)
        queries, criterion = self.criteria(examples.texts, pairs)
        query = rows_at(queries, criterion)
        # The kind decides the usual answer, and inside the query it is too faint beside the wording.
        kinds = queries.new_ones(len(queries), 1)
        kinds[::2] = -1
        if not self.memory and examples.nearness is None:
            logits = rows_at(self.classifier(torch.cat([queries, kinds], 1)), criterion)
            return Judged(pairs, record, logits, query, torch.zeros_like(query))

        recalled, read = torch.zeros_like(query), [query, rows_at(kinds, criterion)]
        if self.memory:
            slots = [kind(own, records) for kind, own in zip(self.memory, examples.patients, strict=True)]
            recalled = _recall(torch.cat(slots, 1), query, record, rank)
            read.insert(0, recalled)
        if examples.nearness is not None:
            read.append(self.standardise(rows_at(examples.nearness, pairs)))
        return Judged(pairs, record, self.classifier(torch.cat(read, 1)), query, recalled)


def _recall(memory: Tensor, query: Tensor, record: np.ndarray, rank: np.ndarray) -> Tensor:
    """With each record's queries in one padded block, no pair needs a copy of the memory."""
    most = int(rank.max()) + 1
    place = beside(query, record * most + rank)
    asked = query.new_zeros(len(memory) * most, query.shape[1]).index_copy(0, place, query)
    attention = (asked.view(len(memory), most, -1) @ memory.mT).softmax(2)
    return (attention @ memory).flatten(0, 1).index_select(0, place)
