"""The one data model: records about patients, and labelled examples that point to them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from fairbench.contract.plugins import Modality, TaskKind

# Matching labels. As for outcomes, 1 is the positive class.
MISMATCH, MATCH, UNKNOWN = 0, 1, 2

MISSING_GROUP = "Missing"

FRAMES = ("attributes", "demographics", "static", "ages", "source_ids")
"""The fields of `Records` that are tables with a row for each record."""

PLACES = ("sites", "times", "parts")
"""The fields of `Records` that only splits read. No method is given them."""


def as_groups(attributes: pd.DataFrame) -> pd.DataFrame:
    """Attributes as text, in which a missing value is a group of its own."""
    return attributes.astype("string").fillna(MISSING_GROUP).astype(str).reset_index(drop=True)


@dataclass(frozen=True)
class Series:
    """Float32 `[records, steps, variables]` in natural units, NaN where nothing was observed."""

    values: np.ndarray
    variables: tuple[str, ...]

    @property
    def mask(self) -> np.ndarray:
        return ~np.isnan(self.values)


@dataclass(frozen=True, kw_only=True)
class Records:
    """One row per record, aligned by position. A patient may own several records.

    In `demographics` and `static`, a numeric column is a quantity and any other is a category.
    """

    patient_ids: np.ndarray
    attributes: pd.DataFrame
    """The groups that are scored. Never a model input."""
    demographics: pd.DataFrame
    """Demographic model inputs. Age in years is a numeric column named `age`."""
    static: pd.DataFrame | None = None
    series: Series | None = None
    notes: list[str] | None = None
    """One text per record, empty where there is none. The core removes demographic cues."""
    codes: pd.DataFrame | None = None
    """Long: `record` (position), `visit` (0 is the earliest), `kind`, `code`, and the descriptions
    `level_1` (broadest) to `level_4` (the code's own)."""
    ages: pd.DataFrame | None = None
    """The years behind each attribute that holds age bands, under its name, for the setting `age_bands`.
    Needed only where they are not `age` in `demographics`."""
    source_ids: pd.DataFrame | None = None
    """What the source calls each record, such as a stay's id. Only exports read it."""
    sites: np.ndarray | None = None
    """The name of each record's hospital, for `--split site`. None marks an unknown one."""
    times: np.ndarray | None = None
    """When each record was made, as dates or numbers, for `--split time`. NaT or NaN marks an unknown one."""
    parts: np.ndarray | None = None
    """Each record's given part ("train", "validation", "test" or None), for `--split given`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "attributes", as_groups(self.attributes))
        series = None if self.series is None else self.series.values
        aligned = {name: getattr(self, name) for name in ("notes", *FRAMES, *PLACES)}
        for name, part in {**aligned, "series": series}.items():
            if part is not None and len(part) != len(self):
                raise ValueError(f"{name} has {len(part)} rows for {len(self)} patient ids")

    def __len__(self) -> int:
        return len(self.patient_ids)

    @property
    def modalities(self) -> tuple[Modality, ...]:
        present: dict[Modality, bool] = {
            "demographics": self.demographics.shape[1] > 0,
            "static": self.static is not None and self.static.shape[1] > 0,
            "series": self.series is not None,
            "notes": self.notes is not None and any(self.notes),
            "codes": self.codes is not None,
        }
        return tuple(name for name, there in present.items() if there)

    def take(self, rows: np.ndarray) -> Records:
        """The records at these positions, in that order."""
        codes = None
        if self.codes is not None:
            moved = pd.DataFrame({"record": rows, "moved_to": np.arange(len(rows))})
            codes = moved.merge(self.codes, on="record").drop(columns="record")
            codes = codes.rename(columns={"moved_to": "record"})
        return Records(
            patient_ids=self.patient_ids[rows],
            series=None if self.series is None else replace(self.series, values=self.series.values[rows]),
            notes=None if self.notes is None else [self.notes[row] for row in rows],
            codes=codes,
            **{name: take_rows(frame, rows) for name in FRAMES if (frame := getattr(self, name)) is not None},
            **{name: values[rows] for name in PLACES if (values := getattr(self, name)) is not None},
        )


def take_rows(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.iloc[rows].reset_index(drop=True)


@dataclass(frozen=True)
class Criteria:
    """The trial criteria that matching examples point to."""

    table: pd.DataFrame
    """`trial`, `kind` (inclusion or exclusion), `text`, and `depends_on`: the attributes that the criterion
    rightly turns on, comma-separated, or empty."""
    trial_rule: Literal["all_satisfied", "none_violated"]


@dataclass(frozen=True)
class FlowStep:
    """How many were left after a filter."""

    description: str
    remaining: int


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """The labelled examples of one task."""

    records: Records
    labels: np.ndarray
    """0 or 1 for an outcome; MISMATCH, MATCH or UNKNOWN for matching."""
    record: np.ndarray
    """The position of each example's record. An outcome has at most one example per record."""
    criterion: np.ndarray | None = None
    """For matching, the position of each example's criterion."""
    criteria: Criteria | None = None
    flow: tuple[FlowStep, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    """Anything else that was dropped or is worth counting, by description."""
    remarks: tuple[str, ...] = ()
    """Cautions about this source. They are published, so they hold no counts and no paths."""
    release: str = ""
    """Which release of the source this is, such as "MIMIC-III CareVue"."""

    def __post_init__(self) -> None:
        if len(self.labels) != len(self.record):
            raise ValueError(f"{len(self.labels)} labels for {len(self.record)} examples")
        if (self.criterion is None) != (self.criteria is None):
            raise ValueError("matching needs both criterion and criteria")
        if not np.isin(self.labels, range(self.classes)).all():
            raise ValueError(f"labels must be whole numbers from 0 to {self.classes - 1}")
        object.__setattr__(self, "labels", np.asarray(self.labels, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def kind(self) -> TaskKind:
        return "outcome" if self.criteria is None else "matching"

    @property
    def classes(self) -> int:
        return 2 if self.criteria is None else 3

    @property
    def patients(self) -> np.ndarray:
        """The patient of each example."""
        return self.records.patient_ids[self.record]

    @property
    def attributes(self) -> pd.DataFrame:
        """The groups of each example."""
        return self.records.attributes.iloc[self.record].reset_index(drop=True)

    def take(self, examples: np.ndarray) -> Cohort:
        """The examples at these positions, pointing to the same records."""
        criterion = None if self.criterion is None else self.criterion[examples]
        return replace(self, labels=self.labels[examples], record=self.record[examples], criterion=criterion)
