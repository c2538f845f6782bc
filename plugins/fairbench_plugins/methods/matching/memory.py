"""The patient side. Each kind of slot reads `Inputs` into tensors, then fills slots for a batch."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairbench import Inputs, Records
from fairbench.text import embed
from fairbench_plugins.methods.matching.criteria import Standardise
from fairbench_plugins.methods.matching.ragged import Ragged, beside, rows_at
from fairbench_plugins.methods.matching.settings import ComposeSettings

LEVELS = ["level_1", "level_2", "level_3", "level_4"]
MOST_STEPS = 96
# Among fewer, a note's vector mostly tells the network which patient it is.
FEWEST_NOTES = 100


def memory_of(inputs: Inputs, settings: ComposeSettings, device: str) -> nn.ModuleList:
    """The kinds of slot that the training records can fill."""
    raw, slots = _raw(inputs), nn.ModuleList()
    if raw.codes is not None and len(raw.codes):
        slots.append(CodeSlots(raw.codes, settings, device))
    if inputs.demographics is not None:
        slots.append(DemographicSlot(inputs.demographics.shape[1], settings.width))
    if settings.measurements:
        findings = _findings(inputs)
        quantities = findings.select_dtypes("number")
        if quantities.shape[1]:
            slots.append(QuantitySlots(quantities, settings.width))
        if quantities.shape[1] < findings.shape[1]:
            slots.append(CategorySlots(findings.drop(columns=quantities.columns), settings.width))
    if settings.notes and raw.notes and sum(map(bool, raw.notes)) >= FEWEST_NOTES:
        slots.append(NoteSlot(raw.notes, settings, device))
    return slots


def _raw(inputs: Inputs) -> Records:
    if inputs.raw is None:
        raise ValueError("the memory needs Inputs.raw")
    return inputs.raw


def _findings(inputs: Inputs) -> pd.DataFrame:
    """The measurements, and age, since criteria draw exact lines through it too."""
    raw = _raw(inputs)
    return pd.concat([raw.demographics.filter(["age"]), raw.static], axis=1, ignore_index=True)


def _embedded(texts: list[str], settings: ComposeSettings, device: str) -> Tensor:
    return torch.tensor(embed(texts, settings.encoder, settings.pooling, device), device=device)


@dataclass(frozen=True)
class Visits:
    """A write is what one visit puts into one record's slots of one kind of code."""

    writes_of: Ragged
    kind: np.ndarray
    turn: np.ndarray
    """For each write, how many earlier visits wrote to the same slots."""
    codes_of: Ragged
    descriptions: np.ndarray
    """`[codes, levels]` positions in `vectors`."""
    vectors: Tensor


class CodeSlots(nn.Module):
    """A slot for each kind of code and level of its hierarchy, erased and added to visit by visit."""

    def __init__(self, codes: pd.DataFrame, settings: ComposeSettings, device: str) -> None:
        super().__init__()
        self.settings, self.kinds = settings, pd.Index(sorted(codes["kind"].unique()))
        vectors = _embedded(sorted(codes[LEVELS].stack().unique()), settings, device)
        self.standardise = Standardise(vectors)
        self.start = nn.Parameter(0.5 * torch.randn(len(self.kinds), len(LEVELS), settings.width))
        self.erase_and_add = nn.Linear(vectors.shape[1], 2 * settings.width)

    def read(self, inputs: Inputs, device: str) -> Visits:
        raw = _raw(inputs)
        assert raw.codes is not None
        codes = raw.codes.assign(kind=self.kinds.get_indexer(raw.codes["kind"])).query("kind >= 0")
        grouped = codes.groupby(["record", "kind", "visit"])
        writes = grouped.size().index.to_frame(index=False)
        descriptions, texts = pd.factorize(codes[LEVELS].to_numpy().ravel(), sort=True)
        return Visits(
            writes_of=Ragged(writes["record"].to_numpy(np.int64), len(raw)),
            kind=writes["kind"].to_numpy(np.int64),
            turn=writes.groupby(["record", "kind"]).cumcount().to_numpy(np.int64),
            codes_of=Ragged(grouped.ngroup().to_numpy(np.int64), len(writes)),
            descriptions=descriptions.reshape(-1, len(LEVELS)),
            vectors=_embedded(list(texts), self.settings, device),
        )

    def forward(self, visits: Visits, records: np.ndarray) -> Tensor:
        writes, record, _ = visits.writes_of.select(records)
        codes, write, _ = visits.codes_of.select(writes)
        distinct, description = np.unique(visits.descriptions[codes].ravel(), return_inverse=True)
        # A linear map commutes with a visit's mean, so each description is mapped once.
        mapped = self.erase_and_add(self.standardise(rows_at(visits.vectors, distinct)))
        mapped = rows_at(mapped, description).unflatten(0, (len(codes), len(LEVELS)))
        sums = mapped.new_zeros(len(writes), *mapped.shape[1:]).index_add(0, beside(mapped, write), mapped)
        erase, add = (sums / beside(sums, visits.codes_of.counts[writes, None, None])).chunk(2, 2)
        keep, add = 1 - erase.sigmoid(), add.contiguous().tanh()

        memory = self.start.repeat(len(records), 1, 1)
        target, turn = record * len(self.kinds) + visits.kind[writes], visits.turn[writes]
        order, sizes = turn.argsort(kind="stable"), np.bincount(turn).tolist()
        if sizes:
            turns = (rows_at(values, order).split(sizes) for values in (beside(keep, target), keep, add))
            for slots, kept, added in zip(*turns, strict=True):
                memory = memory.index_copy(0, slots, memory.index_select(0, slots) * kept + added)
        return memory.view(len(records), -1, memory.shape[2])


class DemographicSlot(nn.Module):
    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(columns, width)

    def read(self, inputs: Inputs, device: str) -> Tensor:
        return torch.tensor(inputs.demographics, device=device)

    def forward(self, demographics: Tensor, records: np.ndarray) -> Tensor:
        return self.linear(rows_at(demographics, records)).tanh()[:, None]


class QuantitySlots(nn.Module):
    """A slot for each quantity: a piecewise-linear function of it, or a vector that says it is unrecorded.

    The pieces join at values seen in training, so that a criterion's threshold can become a sharp step.
    """

    lows: Tensor
    slopes: Tensor

    def __init__(self, quantities: pd.DataFrame, width: int) -> None:
        super().__init__()
        self.columns = quantities.columns
        lows, slopes = np.zeros((2, len(self.columns), MOST_STEPS), dtype=np.float32)
        for column, values in enumerate(quantities.to_numpy(np.float32, na_value=np.nan).T):
            seen = np.unique(values[~np.isnan(values)])
            knots = seen[np.linspace(0, len(seen) - 1, min(len(seen), MOST_STEPS + 1)).round().astype(int)]
            steps = np.diff(knots)
            lows[column, : len(steps)], slopes[column, : len(steps)] = knots[:-1], 1 / steps
        self.register_buffer("lows", torch.tensor(lows))
        self.register_buffer("slopes", torch.tensor(slopes))
        self.steps = nn.Parameter(0.05 * torch.randn(len(self.columns), MOST_STEPS, width))
        self.recorded = nn.Parameter(0.5 * torch.randn(len(self.columns), width))
        self.unrecorded = nn.Parameter(self.recorded.detach() + 0.5 * torch.randn(len(self.columns), width))

    def read(self, inputs: Inputs, device: str) -> Tensor:
        return torch.tensor(
            _findings(inputs)[self.columns].to_numpy(np.float32, na_value=np.nan), device=device
        )

    def forward(self, quantities: Tensor, records: np.ndarray) -> Tensor:
        values = rows_at(quantities, records)[:, :, None]
        climbed = ((values.nan_to_num() - self.lows) * self.slopes).clamp(0, 1) - 0.5 * (self.slopes > 0)
        slots = torch.einsum("rqs,qsw->rqw", climbed, self.steps) + self.recorded
        return torch.where(values.isnan(), self.unrecorded, slots).tanh()


class CategorySlots(nn.Module):
    """A slot for each categorical finding. A value unseen in training reads as unrecorded."""

    def __init__(self, categories: pd.DataFrame, width: int) -> None:
        super().__init__()
        self.values = {
            name: pd.Index(column.dropna().unique()).sort_values() for name, column in categories.items()
        }
        sizes = np.array([len(values) + 1 for values in self.values.values()])
        self.unrecorded = sizes.cumsum() - sizes
        self.vectors = nn.Parameter(0.5 * torch.randn(int(sizes.sum()), width))

    def read(self, inputs: Inputs, device: str) -> Tensor:
        findings = _findings(inputs)
        found = np.column_stack([values.get_indexer(findings[name]) for name, values in self.values.items()])
        return torch.tensor(self.unrecorded + found + 1, device=device)

    def forward(self, categories: Tensor, records: np.ndarray) -> Tensor:
        return functional.embedding(rows_at(categories, records), self.vectors.tanh())


class NoteSlot(nn.Module):
    def __init__(self, notes: list[str], settings: ComposeSettings, device: str) -> None:
        super().__init__()
        self.settings = settings
        vectors = _embedded(notes, settings, device)
        self.project = nn.Sequential(Standardise(vectors), nn.Linear(vectors.shape[1], settings.width))

    def read(self, inputs: Inputs, device: str) -> Tensor:
        return _embedded(_raw(inputs).notes or [], self.settings, device)

    def forward(self, notes: Tensor, records: np.ndarray) -> Tensor:
        return self.project(rows_at(notes, records)).tanh()[:, None]
