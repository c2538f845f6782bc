"""The cohort rules that MIMIC-III and MIMIC-IV share. Each release supplies its tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from fairbench import Cohort, SimulationSettings, Task, UserError, unknown_name

from .admissions import UNSOUND, follow_up, is_sound
from .cells import ID, NUMBER, TEXT, TIME
from .cohorts import SAME_RELEASE, Extract, Outcome, Selection, has_code, readmission
from .folder import Folder
from .lists import matching, read_lists
from .mimic_events import MIMIC_LISTS, Assessments, ItemReader, MimicLists
from .notes import Notes
from .scanning import Reader, SourceTable, read_together
from .settings import MimicSettings
from .window import Means, Window, end_of_day

KEYS = {"subject_id": ID, "hadm_id": ID}
EVENT = {"subject_id": ID, "itemid": ID, "charttime": TIME, "valuenum": NUMBER}
ADMISSION = {
    **KEYS,
    **dict.fromkeys(["admittime", "dischtime", "deathtime"], TIME),
    **dict.fromkeys(["admission_type", "admission_location", "discharge_location", "insurance"], TEXT),
    "hospital_expire_flag": NUMBER,
}
LABEVENTS = SourceTable("labevents", EVENT)
D_LABITEMS = SourceTable("d_labitems", {"itemid": ID})
SERVICES = SourceTable("services", {**KEYS, "transfertime": TIME, "curr_service": TEXT})
# Both releases' columns, under the names that the shared rules use.
NAMES = {
    "subject_id": "patient",
    "hadm_id": "admission",
    "stay_id": "stay",
    "icustay_id": "stay",
    "intime": "start",
    "admittime": "admitted",
    "dischtime": "discharged",
    "ethnicity": "race",
    "icd_code": "code",
    "icd9_code": "code",
    "icd_version": "version",
}

# Nearly every real admission is coded for billing.
MOST_UNCODED = 0.1

S = TypeVar("S", bound=MimicSettings)


class MimicLoader(ABC, Generic[S]):
    dataset: ClassVar[str]
    tasks: ClassVar[tuple[Task, ...]]
    own_lists: ClassVar[Path]
    stay_column: ClassVar[str]
    patients: ClassVar[SourceTable]
    admissions: ClassVar[SourceTable]
    icustays: ClassVar[SourceTable]
    diagnoses: ClassVar[SourceTable]
    chartevents: ClassVar[SourceTable]

    def __init__(self, settings: S) -> None:
        self.settings = settings
        self.lists = read_lists(MimicLists, [MIMIC_LISTS, self.own_lists], settings.code_lists)

    @abstractmethod
    def ages(self, stays: pd.DataFrame) -> pd.Series:
        """In years at the start of each stay."""

    @abstractmethod
    def note_readers(self, folder: Folder, stays: pd.DataFrame, notes: Notes) -> list[Reader]:
        """The scans that fill `notes`."""

    @abstractmethod
    def release(
        self, patients: pd.DataFrame, admissions: pd.DataFrame, icustays: pd.DataFrame
    ) -> tuple[str, list[str]]:
        """Which release this is, and any cautions about it."""

    def times(self, stays: pd.DataFrame) -> np.ndarray | None:
        """When each stay truly took place. Its dates do not say, since each patient's are shifted."""
        return None

    def timed(self, table: SourceTable) -> SourceTable:
        """The table with its `storetime`, which is left unread where the settings ignore it."""
        if self.settings.known_at == "charttime":
            return table
        return replace(table, optional={**table.optional, "storetime": TIME})

    def load(self, source: Path) -> Mapping[str, Cohort]:
        folder = Folder(source)
        required = [
            self.patients,
            self.admissions,
            self.icustays,
            self.diagnoses,
            self.chartevents,
            LABEVENTS,
        ]
        services = [SERVICES] if self.settings.surgical_service else []
        if lacks := folder.lacks([*required, *services], [D_LABITEMS]):
            raise folder.refuse(self.dataset, lacks, "Give the folder of the release as PhysioNet ships it.")
        for table in required:
            if not folder.has_rows(table):
                raise UserError(f"{folder.files(table.name)[0]} has no rows. Download the file again.")
        patients = _unique(folder, self.patients, "subject_id")
        admissions = self._with_kinds(_unique(folder, self.admissions, "hadm_id"))
        icustays = _unique(folder, self.icustays, self.stay_column)
        release, remarks = self.release(patients, admissions, icustays)

        selection = self._select(folder, patients, admissions, icustays)
        stays = selection.stays
        window = Window(stays, self.settings)
        notes = Notes(window)
        assessments = Assessments(window, stays["stay"], self.lists.assessment, self.stay_column)
        others = self.note_readers(folder, stays, notes)
        means, marked_wrong, unmeasured = self._read_events(folder, assessments, others)

        diagnoses = _frame(folder, self.diagnoses, hadm_id=stays["admission"])
        outcomes = self._outcomes(diagnoses, stays, admissions, assessments)
        uncoded = ~stays["admission"].isin(diagnoses["admission"])
        if uncoded.mean() > MOST_UNCODED and not isinstance(self.settings, SimulationSettings):
            remarks.append(f"{self.diagnoses.name} lacks many of the cohort's admissions. {SAME_RELEASE}")
        placed = icustays["start"].notna() & icustays["patient"].isin(patients["patient"])
        counts = {
            "ICU stays dropped for a blank start or an unknown patient": int((~placed).sum()),
            **{f"Patients with no measurement from {name}": count for name, count in unmeasured.items()},
            UNSOUND: int((~is_sound(admissions)).sum()),
            "Chart rows dropped as marked in error": marked_wrong,
            "Admissions with no diagnosis at all (counted as having no code)": int(uncoded.sum()),
        }
        return Extract(
            selection=selection,
            means=means,
            notes=notes,
            outcomes={task.name: outcomes[task.name] for task in self.tasks},
            release=release,
            counts=counts,
            remarks=remarks + self._unknown_lab_items(folder),
            times=self.times(stays),
        ).cohorts(folder, self.lists, self.settings)

    def _with_kinds(self, admissions: pd.DataFrame) -> pd.DataFrame:
        ignored = [name for kind in self.settings.ignore_returns for name in self.lists.returns[kind]]
        return admissions.assign(
            died=(admissions["hospital_expire_flag"] == 1)
            | admissions["deathtime"].notna()
            | matching(admissions["discharge_location"], self.lists.discharges["died"]),
            is_return=~matching(admissions["admission_type"], ignored)
            & ~matching(admissions["admission_location"], ignored),
        )

    def _select(
        self, folder: Folder, patients: pd.DataFrame, admissions: pd.DataFrame, icustays: pd.DataFrame
    ) -> Selection:
        settings, selection = self.settings, Selection(folder.root, patients["patient"])
        stays = icustays[icustays["start"].notna()].merge(patients, on="patient")
        stays = stays.assign(age=self.ages(stays), death=end_of_day(stays["dod"]))
        selection.keep(stays, "With an ICU stay", SAME_RELEASE)
        if "all" not in map(str.lower, settings.units):
            description = f"First care unit is {' or '.join(settings.units)}"
            selection.keep(stays[self._in_units(stays)], description, "Try --set dataset.units=all.")
        if settings.surgical_service:
            cure = "Turn dataset.surgical_service off."
            selection.keep(self._under_surgeons(folder, selection.stays), "Under a surgical service", cure)
        selection.keep_first_at_age(settings.min_age, "stay")
        stays = selection.stays.merge(admissions[is_sound(admissions)], on=["patient", "admission"])
        selection.keep(stays.assign(ethnicity=stays["race"]), "With sound admission times", SAME_RELEASE)
        selection.keep_whole_window(selection.stays[["discharged", "deathtime"]].min(axis=1), settings.hours)
        return selection

    def _in_units(self, stays: pd.DataFrame) -> pd.Series:
        """A unit goes by its whole name or its whole abbreviation: four units have SICU in theirs."""
        names = stays["first_careunit"].fillna("")
        abbreviations = names.str.replace(r".*\((.+)\)$", r"\1", regex=True)
        known = [*self.lists.care_units, *sorted(abbreviations.unique())]
        for unit in self.settings.units:
            if unit.lower() not in map(str.lower, [*known, *names.unique()]):
                raise unknown_name("care unit", unit, ["all", *filter(None, known)])
        units = [unit.lower() for unit in self.settings.units]
        return names.str.lower().isin(units) | abbreviations.str.lower().isin(units)

    def _under_surgeons(self, folder: Folder, stays: pd.DataFrame) -> pd.DataFrame:
        services = _frame(folder, SERVICES)
        surgical = stays.merge(services[matching(services["curr_service"], self.lists.surgical_services)])
        in_time = surgical["transfertime"] < surgical["start"] + np.timedelta64(self.settings.hours, "h")
        return stays[stays["stay"].isin(surgical.loc[in_time, "stay"])]

    def _items(self) -> list[list[tuple[int, str, str]]]:
        """Those of the chart, and those of the laboratory."""
        unwanted = "total_calcium" if self.settings.calcium == "ionized" else "ionized_calcium"
        tables = (self.lists.chartevents, self.lists.labevents)
        return [[item for item in self.lists.each_item(items) if item[1] != unwanted] for items in tables]

    def _read_events(
        self, folder: Folder, assessments: Assessments, others: list[Reader]
    ) -> tuple[Means, int, dict[str, int]]:
        """The means, the rows marked in error, and for each table the patients whom it does not measure."""
        window, (chart_items, lab_items) = assessments.window, self._items()
        means = Means(window, self.lists.variables, [name for _, name, _ in chart_items + lab_items])
        chart, labs = ItemReader(means, chart_items), ItemReader(means, lab_items)
        marked_wrong = 0

        def add_chart(rows: pa.Table) -> None:
            nonlocal marked_wrong
            if "error" in rows.column_names:
                # Only MetaVision fills this column, so a blank is a good row.
                wrong = rows["error"].to_numpy() == 1
                marked_wrong += int(wrong.sum())
                rows = rows.filter(~wrong)
            chart.add(rows)
            assessments.add(rows)

        chart_ids = [*chart.ids, *self.lists.assessment.items]
        # Rows are joined by patient and time: some have no admission or stay id.
        chart_scan = folder.scan(self.timed(self.chartevents), itemid=chart_ids, subject_id=window.patients)
        lab_scan = folder.scan(self.timed(LABEVENTS), itemid=labs.ids, subject_id=window.patients)
        read_together([(chart_scan, add_chart), (lab_scan, labs.add), *others])
        readers = {self.chartevents.name: chart, LABEVENTS.name: labs}
        unmeasured = {name: int((~each.measured).sum()) for name, each in readers.items() if len(each.ids)}
        return means, marked_wrong, unmeasured

    def _outcomes(
        self, diagnoses: pd.DataFrame, stays: pd.DataFrame, admissions: pd.DataFrame, assessments: Assessments
    ) -> dict[str, Outcome]:
        if "version" not in diagnoses:
            diagnoses["version"] = 9

        def coded(task: str) -> np.ndarray:
            positive = diagnoses[has_code(diagnoses, task, self.lists, self.settings)]
            return stays["admission"].isin(positive["admission"]).to_numpy()

        delirium = Outcome(coded("delirium"))
        if self.settings.assessments:
            delirium = Outcome(delirium.labels | assessments.positive, counts=assessments.counts())
        returns = readmission(follow_up(stays, admissions[admissions["patient"].isin(stays["patient"])]))
        moved = matching(stays["discharge_location"], self.lists.discharges["transferred"])
        counts = {**returns.counts, "Discharged to another acute hospital (kept)": int(moved.sum())}
        return {
            "delirium": delirium,
            "incident_delirium": assessments.incident(),
            "oud": Outcome(coded("oud")),
            "readmission": replace(returns, counts=counts),
        }

    def _unknown_lab_items(self, folder: Folder) -> list[str]:
        listed = set(folder.scan(D_LABITEMS).frame()["itemid"])
        items = self._items()[1]
        absent = sorted({name for _, name, _ in items} - {name for item, name, _ in items if item in listed})
        if not (listed and absent):
            return []
        return [
            f"d_labitems lacks the items of {', '.join(absent)}. Some ids moved in MIMIC-IV 3.0: "
            "use another release, or give the ids in dataset.code_lists."
        ]


def _frame(folder: Folder, table: SourceTable, **where: pd.Series) -> pd.DataFrame:
    return folder.scan(table, **where).frame().rename(columns=NAMES)


def _unique(folder: Folder, table: SourceTable, key: str) -> pd.DataFrame:
    return folder.read_keyed(table, key).rename(columns=NAMES)
