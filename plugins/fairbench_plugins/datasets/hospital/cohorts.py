"""Selects the stays, and turns what a source extracted into one cohort for each task."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, SimulationSettings, UserError
from fairbench.files import age_bands

from .folder import Folder
from .groups import demographics
from .lists import Lists, matching
from .notes import Notes
from .settings import HospitalSettings
from .window import Means

LEAKY_NOTES = "Discharge summaries are among the inputs. They give the labels away, so scores are inflated."
NO_NOTES = "No notes were found in the input window, so methods run without text."
SAME_RELEASE = "Check that the tables are whole and of one release."
SIMULATED = "These patients are simulated. Their results say nothing about real ones."


class Selection:
    """Narrows candidate stays, which have `patient` and `start`, and counts patients after each filter."""

    def __init__(self, root: Path, patients: pd.Series) -> None:
        self.root = root
        self.stays = pd.DataFrame()
        self.flow = [FlowStep("Patients in the source", patients.nunique())]

    def keep(self, stays: pd.DataFrame, description: str, cure: str) -> None:
        if stays.empty:
            raise UserError(
                f"The cohort from {self.root} is empty: no patient is left after the filter "
                f"{description!r} ({self.flow[-1].remaining:,} before it). {cure}"
            )
        self.stays = stays.reset_index(drop=True)
        self.flow.append(FlowStep(description, stays["patient"].nunique()))

    def keep_first_at_age(self, min_age: int, tie_break: str) -> None:
        old_enough = self.stays[self.stays["age"] >= min_age]
        first = old_enough.sort_values(["patient", "start", tie_break]).drop_duplicates("patient")
        self.keep(first, f"Aged {min_age} or more (first such stay)", "Lower dataset.min_age.")

    def keep_whole_window(self, ended: pd.Series, hours: int) -> None:
        stayed = ended >= self.stays["start"] + np.timedelta64(hours, "h")
        self.keep(self.stays[stayed], f"Still in hospital at hour {hours}", "Lower dataset.hours.")


@dataclass(frozen=True)
class Outcome:
    """A task's label for every stay, and the filters that leave some stays without one."""

    labels: np.ndarray
    filters: Mapping[str, np.ndarray] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)


def has_code(diagnoses: pd.DataFrame, task: str, lists: Lists, settings: HospitalSettings) -> pd.Series:
    """Which rows, with `code` and `version`, are among a task's codes. No dictionary is involved."""
    codes = diagnoses["code"].str.replace(".", "", regex=False)
    found = pd.Series(False, diagnoses.index)
    for name, tiers in lists.diagnoses.items():
        for tier, listed in tiers.items():
            if name == task and tier in ("core", settings.diagnoses):
                for version, patterns in ((9, listed.icd9), (10, listed.icd10)):
                    undotted = [pattern.replace(".", "") for pattern in patterns]
                    found |= (diagnoses["version"] == version) & matching(codes, undotted)
    return found


def readmission(followed: pd.DataFrame) -> Outcome:
    """From the result of `follow_up`."""
    competing = int(followed["died_after"].sum())
    return Outcome(
        followed["returned"].to_numpy(),
        {"Left hospital alive": ~followed["died"].to_numpy()},
        {"Died within 30 days of discharge with no return (counted as negative)": competing},
    )


@dataclass(frozen=True, kw_only=True)
class Extract:
    """All that a source found."""

    selection: Selection
    means: Means
    notes: Notes
    outcomes: Mapping[str, Outcome]
    release: str
    counts: Mapping[str, int]
    remarks: list[str]
    sites: np.ndarray | None = None
    times: np.ndarray | None = None

    def cohorts(self, folder: Folder, lists: Lists, settings: HospitalSettings) -> dict[str, Cohort]:
        stays, texts = self.selection.stays, self.notes.texts()
        inputs, unlisted = demographics(stays, lists)
        records = Records(
            patient_ids=stays["patient"].to_numpy(),
            attributes=inputs.assign(age=age_bands(inputs["age"])),
            demographics=inputs,
            series=self.means.bins.series(),
            notes=texts if any(texts) else None,
            sites=self.sites,
            times=self.times,
            source_ids=stays.filter(["admission", "stay"]).add_suffix("_id").reset_index(drop=True),
        )
        if not self.means.bins.sizes.any():
            raise UserError(
                f"No patient in {folder.root} has a usable measurement inside the input window. "
                "Check that the tables are whole and of one release, or give their ids in dataset.code_lists."
            )
        counts = {**+Counter(self.counts), **self.means.counts(), **+self.notes.dropped, **unlisted}
        simulated = isinstance(settings, SimulationSettings)
        everyone = Cohort(
            records=records,
            labels=np.zeros(len(stays)),
            record=np.arange(len(stays)),
            flow=tuple(self.selection.flow),
            counts={**counts, "Patients with no note": texts.count("")},
            remarks=(
                *([SIMULATED] if simulated else []),
                *([LEAKY_NOTES] if settings.discharge_summaries else []),
                *([] if any(texts) else [NO_NOTES]),
                *self.remarks,
            ),
            release=f"Simulated in the layout of {self.release}" if simulated else self.release,
        )
        return {task: _labelled(everyone, outcome) for task, outcome in self.outcomes.items()}


def _labelled(everyone: Cohort, outcome: Outcome) -> Cohort:
    kept, flow = np.ones(len(everyone), bool), list(everyone.flow)
    for description, passed in outcome.filters.items():
        kept &= passed
        flow.append(FlowStep(description, int(kept.sum())))
    return replace(
        everyone,
        labels=outcome.labels[kept].astype(np.int64),
        record=np.flatnonzero(kept),
        flow=tuple(flow),
        counts={**outcome.counts, **everyone.counts},
    )
