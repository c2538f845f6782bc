"""The network that joins the two sides."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fairbench.nn import mlp
from fairbench_plugins.methods.matching.criteria import CriterionEncoder, CriterionTexts
from fairbench_plugins.methods.matching.ragged import Ragged
from fairbench_plugins.methods.matching.settings import CriterionSettings

CLASSES = 3


@dataclass(frozen=True)
class Examples:
    """`Inputs` as the network reads them."""

    of_record: Ragged
    texts: CriterionTexts
    patients: list[Any]
    """What each kind of slot has read."""

    @property
    def records(self) -> int:
        return len(self.of_record.counts)


class Judged(NamedTuple):
    """A row for each pair of a batch of records."""

    examples: Tensor
    logits: Tensor
    query: Tensor
    recalled: Tensor


class Matcher(nn.Module):
    """Each criterion's query attends over the patient's memory. With no slots, it recalls nothing."""

    def __init__(self, texts: CriterionTexts, memory: nn.ModuleList, settings: CriterionSettings) -> None:
        super().__init__()
        self.criteria, self.memory = CriterionEncoder(texts, settings), memory
        self.classifier = mlp((2 if memory else 1) * settings.width, settings.hidden, CLASSES)

    def forward(self, examples: Examples, records: Tensor) -> Judged:
        pairs, record, rank = examples.of_record.select(records)
        queries, criterion = self.criteria(examples.texts, pairs)
        query = queries.index_select(0, criterion)
        if not self.memory:
            return Judged(
                pairs, self.classifier(queries).index_select(0, criterion), query, torch.zeros_like(query)
            )

        slots = [kind(read, records) for kind, read in zip(self.memory, examples.patients, strict=True)]
        memory = torch.cat(slots, 1)
        # With each record's queries in one padded block, no pair needs a copy of the memory.
        most = int(rank.max()) + 1
        place = record * most + rank
        asked = query.new_zeros(len(records) * most, query.shape[1]).index_copy(0, place, query)
        attention = (asked.view(len(records), most, -1) @ memory.mT).softmax(2)
        recalled = (attention @ memory).flatten(0, 1).index_select(0, place)
        return Judged(pairs, self.classifier(torch.cat([recalled, query], 1)), query, recalled)
