"""What a method sees: prepared inputs, and labels for training and validation only."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairbench.contract.records import Criteria, Records, take_rows

if TYPE_CHECKING:
    from fairbench.contract.protocols import Method
    from fairbench.protocol.operating_points import OperatingPoint

BLOCKS = ("demographics", "static", "series", "series_mask", "notes")


@dataclass(frozen=True)
class Pairs:
    """Matching examples: positions in the inputs' records and in `criteria.table`."""

    record: np.ndarray
    criterion: np.ndarray
    criteria: Criteria


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Float32 blocks with one row per record and no NaN. A modality that is absent is None.

    For an outcome, row i is example i. For matching, `pairs` lists the examples.
    """

    demographics: np.ndarray | None = None
    """One-hot categories and standardised quantities."""
    static: np.ndarray | None = None
    """Likewise, with a 0/1 column for each quantity that had gaps."""
    series: np.ndarray | None = None
    """`[records, steps, variables]`, imputed and standardised."""
    series_mask: np.ndarray | None = None
    """1 where `series` was observed."""
    notes: np.ndarray | None = None
    """Frozen embeddings of the scrubbed notes, centred and scaled; zero where there is no note."""
    pairs: Pairs | None = None
    attributes: pd.DataFrame | None = None
    """Per example. Given only under `Needs.attributes_at_prediction`."""
    raw: Records | None = None
    """Per record, with scrubbed notes and no attributes or ids. Given only under `Needs.raw_records`."""
    scores: Mapping[str, np.ndarray] | None = None
    """Per example, the out-of-sample scores of each method that `MethodPlugin.reads` names. The training part
    has them only under `Needs.cross_fitted_scores`."""
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names along the last axis of `demographics`, `static` and `series`."""
    size: int = 0
    """The number of examples, for when there is no block to tell it."""

    def __len__(self) -> int:
        """The number of examples."""
        if self.pairs:
            return len(self.pairs.record)
        return next(map(len, self.blocks().values()), self.size)

    def blocks(self) -> dict[str, np.ndarray]:
        """The blocks that are present, by name."""
        return {name: block for name in BLOCKS if (block := getattr(self, name)) is not None}

    def matrix(self) -> np.ndarray:
        """Every block flattened side by side, one row per record."""
        flat = [block.reshape(len(block), -1) for block in self.blocks().values()]
        return np.hstack(flat) if flat else np.empty((len(self), 0), dtype=np.float32)

    def frame(self) -> pd.DataFrame:
        """`matrix` with names, such as `age`, `ward=east`, `pulse step 0` and `pulse observed step 0`."""
        columns: list[str] = []
        for kind, block in self.blocks().items():
            names = self.names.get(kind.removesuffix("_mask"), ())
            if len(names) != block.shape[-1]:
                names = tuple(f"{kind.removesuffix('_mask')} {place}" for place in range(block.shape[-1]))
            if block.ndim == 2:
                columns += names
            else:
                word = "observed step" if kind == "series_mask" else "step"
                columns += [f"{name} {word} {step}" for step in range(block.shape[1]) for name in names]
        return pd.DataFrame(self.matrix(), columns=columns)

    def take(self, examples: np.ndarray) -> Inputs:
        """The examples at these positions, with only the records that they point to."""
        rows, pairs = examples, None
        if self.pairs:
            rows, record = np.unique(self.pairs.record[examples], return_inverse=True)
            pairs = replace(self.pairs, record=record, criterion=self.pairs.criterion[examples])
        return Inputs(
            **{name: block[rows] for name, block in self.blocks().items()},
            pairs=pairs,
            attributes=None if self.attributes is None else take_rows(self.attributes, examples),
            raw=None if self.raw is None else self.raw.take(rows),
            scores=self.scores and {name: scores[examples] for name, scores in self.scores.items()},
            names=self.names,
            size=len(np.arange(len(self))[examples]),
        )


@dataclass(frozen=True, kw_only=True)
class Part:
    """Labelled examples. Labels, attributes and patients have one row per example."""

    inputs: Inputs
    labels: np.ndarray
    attributes: pd.DataFrame
    patients: np.ndarray
    """Whole numbers that are equal for the examples of one patient."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, examples: np.ndarray) -> Part:
        return Part(
            inputs=self.inputs.take(examples),
            labels=self.labels[examples],
            attributes=take_rows(self.attributes, examples),
            patients=self.patients[examples],
        )


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that `Method.fit` is given."""

    train: Part
    validation: Part
    """For choosing epochs and the like."""
    counterparts: Inputs | None = None
    """Row i is the synthetic twin of training row i. Given only under `Needs.counterparts`."""
    new_base: Callable[[], Method] | None = None
    """Builds an unfitted copy of the wrapped method. Given only under `MethodPlugin.wraps`."""
    operating_point: OperatingPoint | None = None
    """How scores will be turned into decisions. Given only under `Needs.operating_point`."""
    seed: int = 0
    device: str = "cpu"
