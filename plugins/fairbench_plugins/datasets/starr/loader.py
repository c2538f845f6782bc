"""Builds the cohorts from an OMOP export."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, SimulationSettings

from ..hospital.admissions import FOLLOW_UP, UNSOUND, follow_up, is_sound, with_episodes
from ..hospital.blocks import header
from ..hospital.cells import TIME
from ..hospital.cohorts import Extract, Outcome, readmission
from ..hospital.folder import Folder
from ..hospital.notes import Notes, NoteTypes
from ..hospital.scanning import Reader, SourceTable, read_together
from ..hospital.window import Window
from . import StarrSettings, omop
from .events import UNTIMED, Conditions, Measurements, add_notes
from .stays import OWN_LIST, insurance, read_admissions, read_people, select, sites, true_times
from .times import is_midnight

RECONSTRUCTION = (
    "The paper used a private extract of STARR. This cohort is a reconstruction from OMOP tables."
)
BY_DAY = "Some operations have a date and no time. Their window starts at midnight, before the operation."
MANY_UNTIMED = (
    "Many measurements have a date and no time. Each is placed at the end of its day, so those of the "
    "window's last day are left out."
)
# Vital signs charted every four hours put one in six at a true midnight.
MOST_AT_MIDNIGHT = 0.25
REQUIRED = (omop.PERSON, omop.VISITS, omop.MEASUREMENT, omop.CONDITIONS, omop.CONCEPT)
FOR_SURGERY = (omop.PROCEDURES, omop.ANCESTORS)
# Each optional table, and what goes without it.
OPTIONAL = (
    (omop.OBSERVATION, "oxygen saturation may be missing"),
    (omop.NOTE, "there are no notes"),
    (omop.PAYERS, "there is no insurance attribute"),
    (omop.DEATH, "deaths in hospital are not seen"),
)
RELEASES = {"admitted_from_concept_id": "OMOP CDM 5.4", "admitting_source_concept_id": "OMOP CDM 5.3"}


class StarrLoader:
    def __init__(self, settings: StarrSettings) -> None:
        self.settings = settings
        self.lists = omop.omop_lists(settings.code_lists)

    def load(self, source: Path) -> Mapping[str, Cohort]:
        folder, lists, settings = Folder(source, sharded=True), self.lists, self.settings
        remarks = self._check(folder)
        counts: Counter[str] = Counter()
        people = read_people(folder, counts)
        admissions = read_admissions(folder, lists, people, counts)
        selection = select(folder, lists, settings, people, admissions, counts)
        vocabulary = omop.read_vocabulary(folder, lists)
        stays = selection.stays
        stays["insurance"] = insurance(folder, stays, vocabulary)

        window, numbered = Window(stays, settings), with_episodes(admissions)
        visits = numbered.loc[numbered["episode"].isin(stays["episode"]), "admission"]
        conditions = Conditions(stays, visits, vocabulary, lists, settings)
        measurements, notes = Measurements(window, lists, vocabulary, settings), Notes(window)
        notes.types = NoteTypes("note_types", settings.note_types)
        scan = partial(folder.scan, person_id=window.patients)
        readers: list[Reader] = [
            (scan(omop.CONDITIONS), conditions.add),
            (scan(omop.NOTE), partial(add_notes, notes, stays, lists, settings)),
        ]
        for table in (omop.MEASUREMENT, omop.OBSERVATION):
            # A site's own concepts are not standard, so they come in the source column.
            listed = {f"{table.name}_concept_id|{table.name}_source_concept_id": measurements.concepts}
            readers.append((scan(table, **listed), partial(measurements.add, table.name)))
        read_together([reader for reader in readers if reader[0].files])

        untimed = int(is_midnight(stays["start"]).sum())
        outcomes: dict[str, Outcome] = {task: Outcome(labels) for task, labels in conditions.positive.items()}
        columns = header(folder.files(omop.VISITS.name)[0])
        if measurements.counts[UNTIMED] > MOST_AT_MIDNIGHT * measurements.rows_read:
            remarks.insert(0, MANY_UNTIMED)
        if untimed:
            remarks.insert(0, BY_DAY)
        if not isinstance(settings, SimulationSettings):
            remarks.insert(0, RECONSTRUCTION)
        return Extract(
            selection=selection,
            means=measurements.means,
            notes=notes,
            outcomes={**outcomes, "readmission": self._readmission(folder, stays, admissions)},
            release=next((name for column, name in RELEASES.items() if column in columns), "OMOP CDM"),
            counts={
                **counts,
                **measurements.counts,
                UNSOUND: int((~is_sound(admissions)).sum()),
                "Patients whose operation has no time of day": untimed,
            },
            remarks=remarks,
            sites=sites(stays, admissions),
            times=true_times(stays),
        ).cohorts(folder, lists, settings)

    def _check(self, folder: Folder) -> list[str]:
        """Refuse an export that lacks what is required, and remark on what else it lacks."""
        required = REQUIRED + (() if self.settings.surgeries else FOR_SURGERY)
        if self.settings.note_types:
            required += (omop.NOTE,)
        lacks = folder.lacks(required, [table for table, _ in OPTIONAL if table not in required])
        empty = [table for table in required if folder.files(table.name) and not folder.has_rows(table)]
        lacks += [f"rows in {table.name}, which has only a header" for table in empty]
        remarks = [
            f"The {table.name} table is {'empty' if folder.files(table.name) else 'absent'}, so {effect}."
            for table, effect in OPTIONAL
            if table not in required and not folder.has_rows(table)
        ]
        if lacks:
            cure = "Export what is lacking."
            if any(table in required and not folder.has_rows(table) for table in FOR_SURGERY):
                cure += f" To do without procedure_occurrence and concept_ancestor, {OWN_LIST}."
            optional = (
                ["It can do without these:", *(f"  - {remark}" for remark in remarks)] if remarks else []
            )
            raise folder.refuse("starr", lacks, "\n".join([cure, *optional]))
        return remarks

    def _readmission(self, folder: Folder, stays: pd.DataFrame, admissions: pd.DataFrame) -> Outcome:
        followed = follow_up(stays, admissions[admissions["patient"].isin(stays["patient"])])
        outcome = readmission(followed)
        # Those who did return are dropped too: keeping only them would raise the rate.
        seen = (followed["discharged"].dt.normalize() + FOLLOW_UP <= self._last_day(folder)).to_numpy()
        return replace(
            outcome, filters={**outcome.filters, "Discharged 30 days before the export ends": seen}
        )

    def _last_day(self, folder: Folder) -> pd.Timestamp:
        if self.settings.extract_date:
            return pd.Timestamp(np.datetime64(self.settings.extract_date, "s"))
        starts = folder.scan(SourceTable(omop.VISITS.name, {"visit_start_date": TIME}))
        return pd.Series([rows["visit_start_date"].to_pandas().max() for rows in starts]).max()
