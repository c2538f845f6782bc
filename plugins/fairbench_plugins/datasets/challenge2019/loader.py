"""Builds the sepsis cohort from the two hospitals' hourly records."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError, track
from fairbench.files import BinnedMeans, age_bands, parse_numbers
from fairbench_plugins.datasets.challenge2012.loader import GENDERS
from fairbench_plugins.datasets.challenge2012.loader import VARIABLES as VARIABLES_2012
from fairbench_plugins.datasets.challenge2019 import SepsisSettings
from fairbench_plugins.datasets.challenges.ranges import possible_ranges
from fairbench_plugins.datasets.challenges.stays import StayFormat, first_bad_row, read_stays

SERIES = tomllib.loads(Path(__file__).with_name("variables.toml").read_text(encoding="utf-8"))["series"]
MEASURED = [entry["column"] for entry in SERIES.values()]
DESCRIPTORS = ["Age", "Gender", "Unit1", "Unit2", "HospAdmTime"]
COLUMNS = [*MEASURED, *DESCRIPTORS, "ICULOS", "SepsisLabel"]
FORMAT = StayFormat(re.compile(r"p\d+\.psv"), "p000001.psv", "|".join(COLUMNS).encode(), b"|")
SET_NAME = re.compile(r"training_set([AB])(\.tar(\.[gx]z)?|\.tgz|\.zip)?", re.IGNORECASE)
# wget leaves the sets under physionet.org/files/challenge-2019/1.0.0/training.
DEEPEST = 5
PUBLISHED_STAYS = {"A": 20_336, "B": 20_000}
PARTS = {"A": "train", "B": "test"}
HOW_TO_GET = (
    "The publisher offers no archive, so fetch the folders training_setA and training_setB with "
    "`wget -r -N -c -np https://physionet.org/files/challenge-2019/1.0.0/training/`, "
    "and give their folder with --data."
)


@dataclass(frozen=True)
class Hospital:
    stays: pd.DataFrame
    """Every stay: its id and descriptors, its last hour, and the hour at which its label turns to 1."""
    early: pd.DataFrame
    """The rows inside the window, each with the position of its `stay`."""


class SepsisLoader:
    def __init__(self, settings: SepsisSettings) -> None:
        self.settings = settings
        entries = {name: VARIABLES_2012["series"].get(name, {}) | entry for name, entry in SERIES.items()}
        self.ranges = possible_ranges(entries, settings.ranges)

    def load(self, source: Path) -> dict[str, Cohort]:
        if not isinstance(source, Path):
            raise UserError(f"challenge2019 reads the publisher's files. {HOW_TO_GET}")
        window = self.settings.window_hours
        sets = _find_sets(source)
        hospitals = {name: _read(sets[name], window) for name in track(sets, "Reading the hospitals")}
        stays = pd.concat([one.stays.assign(site=name) for name, one in hospitals.items()], ignore_index=True)
        if stays["id"].duplicated().any():
            raise UserError(f"Both sets in {source} hold the same stay. Download them again.")
        # Every stay that is kept fills the window, so no input shows how long its record runs.
        present = stays["last_hour"] > window
        at_risk = present & ~(stays["onset"] <= window)
        kept = stays[at_risk].reset_index(drop=True)
        if kept.empty:
            raise UserError(f"No stay in {source} passes hour {window} without sepsis. Give a whole set.")

        means = self._means(hospitals, kept["id"])
        counts = means.counts()
        if late := int((kept["first_hour"] > window).sum()):
            counts["Stays whose record starts after the window"] = late
        demographics = pd.DataFrame(
            {"gender": kept["Gender"].map(GENDERS).astype("string"), "age": kept["Age"]}
        )
        records = Records(
            patient_ids=kept["id"].to_numpy(dtype=object),
            attributes=demographics.assign(age=age_bands(demographics["age"])),
            demographics=demographics,
            static=_static(kept, window),
            series=means.series(),
            sites=kept["site"].to_numpy(dtype=object),
            parts=kept["site"].map(PARTS).to_numpy(dtype=object),
        )
        cohort = Cohort(
            records=records,
            labels=kept["onset"].notna().to_numpy(dtype=np.int64),
            record=np.arange(len(kept)),
            flow=(
                FlowStep("ICU stays", len(stays)),
                FlowStep(f"Record goes past hour {window}", int(present.sum())),
                FlowStep(f"Not labelled septic by hour {window}", len(kept)),
            ),
            counts=counts,
            remarks=_remarks(hospitals),
            release=f"Challenge 2019 hospital {'+'.join(hospitals)}",
        )
        return {"sepsis": cohort}

    def _means(self, hospitals: dict[str, Hospital], ids: pd.Series) -> BinnedMeans:
        means = BinnedMeans(
            records=len(ids),
            variables=list(SERIES),
            ranges=self.ranges,
            window_hours=self.settings.window_hours,
            steps=self.settings.steps,
        )
        for hospital in hospitals.values():
            record = pd.Index(ids).get_indexer(hospital.stays["id"])[hospital.early["stay"]]
            values = hospital.early[MEASURED].to_numpy()
            row, variable = np.nonzero(~np.isnan(values) & (record >= 0)[:, None])
            # The row of hour 1 sums up the time from 0 to 1.
            hours = hospital.early["ICULOS"].to_numpy() - 1
            means.add(record[row], hours[row], variable, values[row, variable])
        return means


def _find_sets(source: Path) -> dict[str, Path]:
    """Each hospital's folder or archive: `source` itself, or the nearest ones below it."""
    for depth in range(DEEPEST + 2):
        paths = sorted(source.glob("/".join("*" * depth)), reverse=True) if depth else [source]
        if found := {name[1].upper(): path for path in paths if (name := SET_NAME.fullmatch(path.name))}:
            return dict(sorted(found.items()))
    raise UserError(f"challenge2019 needs the publisher's files, and {source} holds none. {HOW_TO_GET}")


def _read(path: Path, window: int) -> Hospital:
    ids, text = read_stays(path, FORMAT)
    stay = text["stay"].to_numpy()
    numbers, bad = {}, np.zeros(len(text), dtype=bool)
    for column in COLUMNS:
        numbers[column], stray = parse_numbers(text, column)
        bad |= stray
    bad |= ~(numbers["ICULOS"] >= 1) | ~np.isin(numbers["SepsisLabel"], (0, 1))
    if bad.any():
        position, row = first_bad_row(stay, bad)
        raise UserError(
            f"{ids[position]}.psv in {path}, row {row} is not numbers that end in an hour and a label of "
            "0 or 1. Download the set again."
        )
    rows = pd.DataFrame({"stay": stay, **numbers}, copy=False)
    hours = rows["ICULOS"].groupby(stay)
    stays = rows.loc[hours.idxmin(), DESCRIPTORS].reset_index(drop=True)
    stays = stays.assign(
        id=ids,
        first_hour=hours.min(),
        last_hour=hours.max(),
        onset=rows["ICULOS"].where(rows["SepsisLabel"] == 1).groupby(stay).min(),
    )
    return Hospital(stays, rows.loc[rows["ICULOS"] <= window, ["stay", "ICULOS", *MEASURED]])


def _static(stays: pd.DataFrame, window: int) -> pd.DataFrame:
    unit = pd.Series(pd.NA, index=stays.index, dtype="string")
    unit = unit.mask(stays["Unit1"] == 1, "Medical").mask(stays["Unit2"] == 1, "Surgical")
    # A few hospital admissions are dated after the ICU's, and one past the window is not yet known.
    admitted = stays["HospAdmTime"].where(stays["HospAdmTime"] <= window)
    return pd.DataFrame({"icu_type": unit, "hours_before_icu": -admitted})


def _remarks(hospitals: dict[str, Hospital]) -> tuple[str, ...]:
    remarks = ["The files link no stays to one another, so each stay counts as a patient."]
    if len(hospitals) > 1:
        remarks.append("The dataset's own test part is hospital B, and its training part is hospital A.")
    for name, hospital in hospitals.items():
        if len(hospital.stays) < PUBLISHED_STAYS[name]:
            remarks.append(f"Hospital {name} lacks some of the published stays. Was its download cut short?")
    return tuple(remarks)
