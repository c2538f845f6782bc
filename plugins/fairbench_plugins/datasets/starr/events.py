"""OMOP's measurements, conditions and notes, a block of rows at a time."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from fairbench import UserError

from ..hospital.cohorts import has_code
from ..hospital.lists import matching
from ..hospital.notes import Notes
from ..hospital.window import Means, Window, end_of_day
from . import StarrSettings
from .omop import ICD_VERSIONS, OmopLists
from .times import earliest, is_midnight, latest

UNSTATED, UNRECOGNISED = -1, -2
UNTIMED = "Measurements with no time of day, placed at the end of their day"


class Measurements:
    """Finds each row's variable and unit, and passes it to the means."""

    def __init__(
        self, window: Window, lists: OmopLists, vocabulary: pd.DataFrame, settings: StarrSettings
    ) -> None:
        self.settings, self.rows_read = settings, 0
        self.counts: Counter[str] = Counter()
        listed = {name: c for name, c in lists.measurements.items() if c.concepts or c.loinc or c.snomed}
        self.means, self.units = Means(window, lists.variables, listed), lists.units
        names: dict[int, str] = {}
        for name, codes in listed.items():
            loinc = (vocabulary["vocabulary_id"] == "LOINC") & vocabulary["concept_code"].isin(codes.loinc)
            snomed = (vocabulary["vocabulary_id"] == "SNOMED") & vocabulary["concept_code"].isin(codes.snomed)
            for concept in [*codes.concepts, *vocabulary.index[loinc | snomed]]:
                if names.setdefault(concept, name) != name:
                    raise UserError(f"The code lists give concept {concept} to {names[concept]} and {name}.")
        self.concepts = pd.Index(list(names), dtype=np.int64)
        implied = vocabulary["concept_code"].map(lists.implied_units).dropna()
        self.channels = np.array(
            [self._channels(name, implied.get(concept)) for concept, name in names.items()], np.intp
        )
        """For each concept, the channel of each unit; the last two are for UNRECOGNISED and UNSTATED."""
        self.is_temperature = np.array([name == "temperature" for name in names.values()], bool)

    def _channels(self, name: str, implied: str | None) -> list[int]:
        variable, channels = self.means.variables[name], self.means.channels
        usual = channels[name, variable.unit]
        if not variable.other_units:
            return [usual] * (len(self.units) + 2)
        unstated = channels.get((name, implied), -1) if implied else usual
        return [*(channels.get((name, unit), -1) for unit in self.units), -1, unstated]

    def add(self, table: str, block: pa.Table) -> None:
        rows = block.to_pandas()
        concept = self.concepts.get_indexer(rows[f"{table}_concept_id"])
        concept = np.where(
            concept < 0, self.concepts.get_indexer(rows[f"{table}_source_concept_id"]), concept
        )
        values, units = rows["value_as_number"].to_numpy(), self._units(rows)
        # No body temperature is possible on both scales.
        too_hot = self.is_temperature[concept] & (units == UNSTATED) & (values > 50)
        units[too_hot] = list(self.units).index("F")
        times = self._times(rows, table)
        self.means.add(rows["person_id"].to_numpy(), times, self.channels[concept, units], values)

    def _times(self, rows: pd.DataFrame, table: str) -> np.ndarray:
        times = earliest(rows, table, self.counts, "Measurements")
        untimed = is_midnight(times)
        if self.settings.midnight == "exact":
            untimed &= rows[f"{table}_datetime"] != times
        self.rows_read += len(rows)
        self.counts[UNTIMED] += int(untimed.sum())
        return times.mask(untimed, end_of_day(times)).to_numpy("datetime64[s]")

    def _units(self, rows: pd.DataFrame) -> np.ndarray:
        """Positions in the list of units. Each distinct way of stating one is looked at once."""
        grouped = rows.groupby(["unit_concept_id", "unit_source_value"], dropna=False, sort=False)
        stated = grouped.head(1)
        concepts, spellings = stated["unit_concept_id"], stated["unit_source_value"]
        found = np.where((concepts == 0) & spellings.isna(), UNSTATED, UNRECOGNISED)
        for position, unit in enumerate(self.units.values()):
            found[matching(spellings, unit.spellings)] = position
        for position, unit in enumerate(self.units.values()):
            found[np.isin(concepts, unit.concepts)] = position
        return found[grouped.ngroup()]


class Conditions:
    """Who has a label's diagnosis during their episode in hospital."""

    def __init__(
        self,
        stays: pd.DataFrame,
        visits: pd.Series,
        vocabulary: pd.DataFrame,
        lists: OmopLists,
        settings: StarrSettings,
    ) -> None:
        self.stays, self.visits, self.lists, self.settings = stays, visits, lists, settings
        versions = vocabulary["vocabulary_id"].map(ICD_VERSIONS)
        icd = pd.DataFrame({"code": vocabulary["concept_code"], "version": versions})[versions.notna()]
        self.icd = icd.index
        self.sources = {task: icd.index[has_code(icd, task, lists, settings)] for task in lists.conditions}
        self.positive = {task: np.zeros(len(stays), bool) for task in lists.conditions}

    def add(self, block: pa.Table) -> None:
        rows = block.to_pandas()
        records = np.searchsorted(self.stays["patient"], rows["person_id"])
        day = rows["condition_start_date"].to_numpy("datetime64[D]")
        first, last = (
            self.stays[name].to_numpy("datetime64[D]")[records] for name in ("admitted", "discharged")
        )
        during = ((day >= first) & (day <= last)) | rows["visit_occurrence_id"].isin(self.visits).to_numpy()
        rows, records = rows[during], records[during]
        sources, codes = rows["condition_source_concept_id"], rows["condition_source_value"].fillna("")
        not_icd = self.icd.get_indexer(sources) < 0
        # With no source concept there is no version. A code that starts with a digit cannot be ICD-10.
        typed = pd.DataFrame({"code": codes, "version": np.where(codes.str.match(r"\d"), 9, 10)})
        for task, concepts in self.lists.conditions.items():
            otherwise = rows["condition_concept_id"].isin(concepts) | has_code(
                typed, task, self.lists, self.settings
            )
            self.positive[task][records[sources.isin(self.sources[task]) | (not_icd & otherwise)]] = True


def add_notes(
    notes: Notes, stays: pd.DataFrame, lists: OmopLists, settings: StarrSettings, block: pa.Table
) -> None:
    """The type of a note is its title in STARR's 5.3, and its source value in 5.4."""
    rows = block.to_pandas()
    rows["time"] = latest(earliest(rows, "note", notes.dropped, "Notes"))
    types, concepts = ["note_title", "note_source_value"], ["note_type_concept_id", "note_class_concept_id"]
    is_summary = rows[concepts].isin(lists.discharge_note_concepts).any(axis=1)
    for name in types:
        is_summary |= matching(rows[name], lists.discharge_notes)
    kept = notes.of_wanted_type(rows, types, is_summary)
    notes.add(kept["person_id"], kept["time"], kept["note_text"])
    if settings.discharge_summaries:
        summaries = rows[is_summary].merge(stays, left_on="person_id", right_on="patient")
        summaries = summaries[
            summaries["time"].between(summaries["start"], end_of_day(summaries["discharged"]))
        ]
        notes.add_summaries(summaries["person_id"], summaries["note_text"])
