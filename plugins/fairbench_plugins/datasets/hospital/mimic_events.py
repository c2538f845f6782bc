"""MIMIC's chart and laboratory rows: measurements by item id, and bedside delirium assessments."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from fairbench import UserError, unknown_name

from .cohorts import Outcome
from .lists import Entry, Id, Lists, matching
from .window import Means, Window

MIMIC_LISTS = Path(__file__).with_name("mimic.toml")

# For each variable, its item ids; or, where units differ, its item ids by unit.
Items = dict[str, list[Id] | dict[str, list[Id]]]


class AssessmentItems(Entry):
    items: list[Id]
    positive: list[str]
    negative: list[str]


class MimicLists(Lists):
    care_units: list[str]
    note_categories: list[str] = Field(default=[])
    surgical_services: list[str]
    assessment: AssessmentItems
    chartevents: Items
    labevents: Items
    returns: dict[Literal["planned", "observation", "transfer"], list[str]]
    discharges: dict[Literal["died", "transferred"], list[str]]

    def each_item(self, items: Items) -> Iterator[tuple[int, str, str]]:
        """Item id, variable and unit."""
        self.check_variables(items)
        for name, ids in items.items():
            variable = self.variables[name]
            units = [variable.unit, *variable.other_units]
            for unit, listed in (ids if isinstance(ids, dict) else {variable.unit: ids}).items():
                if unit not in units:
                    raise unknown_name(f"unit of {name}", unit, units)
                yield from ((item, name, unit) for item in listed)


class ItemReader:
    """Passes the rows of one event table to the means."""

    def __init__(self, means: Means, items: list[tuple[int, str, str]]) -> None:
        self.means = means
        self.ids = pd.Index([item for item, _, _ in items], dtype=np.int64)
        self.channels = np.array([means.channels[name, unit] for _, name, unit in items], np.intp)
        self.measured = np.zeros(len(means.window), bool)
        """Who has a row of this table in the window."""
        if self.ids.has_duplicates:
            raise UserError(f"The code lists name item {self.ids[self.ids.duplicated()][0]} twice. Keep one.")

    def add(self, rows: pa.Table) -> None:
        item = self.ids.get_indexer(rows["itemid"].to_numpy())
        known = item >= 0
        patients, times, values = (rows[name].to_numpy() for name in ("subject_id", "charttime", "valuenum"))
        stored = rows["storetime"].to_numpy()[known] if "storetime" in rows.column_names else None
        used = self.means.add(
            patients[known], times[known], self.channels[item[known]], values[known], stored
        )
        self.measured[used] = True


class Assessments:
    """What the bedside delirium assessments of each index stay found."""

    def __init__(self, window: Window, stays: pd.Series, items: AssessmentItems, stay_column: str) -> None:
        self.window, self.stays, self.items, self.stay_column = window, stays.to_numpy(), items, stay_column
        self.assessed, self.positive, self.early = np.zeros((3, len(window)), bool)

    def add(self, rows: pa.Table) -> None:
        chosen = np.flatnonzero(np.isin(rows["itemid"].to_numpy(), self.items.items))
        if not len(chosen):
            return
        rows = rows.take(chosen)
        records = self.window.records(rows["subject_id"].to_numpy())
        in_stay = rows[self.stay_column].to_numpy() == self.stays[records]
        answers = rows["value"].to_pandas()
        positive = in_stay & matching(answers, self.items.positive).to_numpy()
        negative = in_stay & matching(answers, self.items.negative).to_numpy()
        late = rows["charttime"].to_numpy() >= self.window.end[records]
        self.assessed[records[positive | negative]] = True
        self.positive[records[positive]] = True
        self.early[records[positive & ~late]] = True

    def counts(self) -> Mapping[str, int]:
        return {
            "Assessed positive before the input window ended": int(self.early.sum()),
            "Never assessed at the bedside": int((~self.assessed).sum()),
        }

    def incident(self) -> Outcome:
        filters = {"Assessed at the bedside": self.assessed, "Not positive in the input window": ~self.early}
        return Outcome(self.positive, filters, self.counts())
