"""The simulated hospital's records, before any source's layout."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench import SimulationSettings

from .notes import draw_notes
from .people import after, draw_people
from .physiology import draw_measurements

BATCH = 5000
FIRST_ID = 10_000_000
ADMISSIONS_EACH = 10
ICD10_FROM = np.datetime64("2015-10-01")
# ICD-9 and ICD-10. The last three look like the labels' codes and are not.
CODES = {
    "delirium": ("2930", "F05"),
    "oud": ("30400", "F1120"),
    "hypertension": ("4019", "I10"),
    "kidney": ("5849", "N179"),
    "infection": ("0389", "A419"),
    "altered": ("78097", "R4182"),
    "prescribed": ("V5869", "Z79891"),
    "other_drugs": ("30480", "F1920"),
}


@dataclass(frozen=True)
class Batch:
    """Some of the patients. Every table has `patient`."""

    people: pd.DataFrame
    admissions: pd.DataFrame
    """`admission`, `admitted`, `discharged`, `died`, `planned`, `unit`, and its `start` and `end`."""
    diagnoses: pd.DataFrame
    """`admission`, `time`, `code` and `version`, and the same diagnosis as `icd9`."""
    measurements: pd.DataFrame
    assessments: pd.DataFrame
    """`time` and `answer`."""
    notes: pd.DataFrame


def index_admission(patients: pd.Series) -> pd.Series:
    return patients * ADMISSIONS_EACH


def batches(settings: SimulationSettings) -> Iterator[Batch]:
    for first in range(0, settings.patients, BATCH):
        rng = np.random.default_rng([settings.simulation_seed, first])
        ids = FIRST_ID + np.arange(first, min(first + BATCH, settings.patients))
        people = draw_people(ids, settings.bias, rng)
        # Delirium is found at the bedside, in the codes, or both.
        people["assessed"] = people["long_stay"] & (rng.random(len(ids)) < 0.85)
        people["coded"] = people["delirium"] & (~people["assessed"] | (rng.random(len(ids)) < 0.85))
        admissions = _admissions(people, rng)
        yield Batch(
            people,
            admissions,
            _diagnoses(people, admissions, rng),
            draw_measurements(people[people["path"] != "ward"], rng),
            _assessments(people, rng),
            draw_notes(people, rng),
        )


def _admissions(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The index admission, and the others that a readmission rule must tell apart."""
    size, left = len(people), people["discharged"]
    alive = people["death"].isna()
    in_cohort = alive & people["long_stay"] & (people["age"] >= 50)

    def some(share: float) -> np.ndarray:
        return rng.random(size) < share

    def days(low: float, high: float) -> np.ndarray:
        return 24 * rng.uniform(low, high, size)

    def another(number: int, who: pd.Series, admitted: pd.Series, hours: float, unit: str) -> pd.DataFrame:
        return index.assign(
            admission=index["admission"] + number,
            admitted=admitted,
            discharged=after(admitted, hours),
            died=False,
            planned=some(0.15),
            unit=index["unit"].where(index["unit"].isin(["SICU", "TSICU"]) & (unit == "same"), "ward"),
            start=after(admitted, 3),
            end=after(admitted, 40),
        )[who]

    index = people[["patient", "admitted", "discharged", "died", "start"]].assign(
        admission=index_admission(people["patient"]),
        planned=some(0.3),
        unit=people["path"],
        end=people["left_icu"],
    )
    admissions = [
        index,
        another(1, people["returns"], after(left, days(3, 29)), 70, "ward"),
        # A second operation, too late to be a readmission.
        another(2, in_cohort & some(0.15), after(left, days(40, 300)), 90, "same"),
        another(3, some(0.2), after(people["admitted"], -days(8, 200)), 60, "ward"),
        # A second account opened before the first was closed, and an organ donor's.
        another(4, alive & people["long_stay"] & some(0.02), after(left, -5), 20, "ward"),
        another(5, people["died"] & some(0.15), after(left, 1), 10, "ward"),
    ]
    return pd.concat(admissions).sort_values("admission", ignore_index=True)


def _diagnoses(people: pd.DataFrame, admissions: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    present = {"delirium": people["coded"], "oud": people["oud"]}
    present |= {trait: people[trait] > 1.2 for trait in ("kidney", "infection")}
    is_index = admissions["admission"] == index_admission(admissions["patient"])
    earlier = admissions["admission"] % ADMISSIONS_EACH == 3
    found = []
    for name, (icd9, icd10) in CODES.items():
        chance = rng.random(len(admissions))
        if name in present:
            has = is_index & admissions["patient"].isin(people.loc[present[name], "patient"])
            has |= earlier & (chance < 0.05)
        else:
            has = chance < (0.6 if name == "hypertension" else 0.04)
        found.append(admissions[has].assign(icd9=icd9, icd10=icd10))
    rows = pd.concat(found).sort_values("admission", kind="stable", ignore_index=True)
    modern = rows["admitted"] >= ICD10_FROM
    return rows[["patient", "admission", "icd9"]].assign(
        time=rows["admitted"], code=rows["icd10"].where(modern, rows["icd9"]), version=np.where(modern, 10, 9)
    )


def _assessments(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """About twice a day for three days. Delirium sets in at one of the rounds, and stays."""
    size, rounds = len(people), []
    onset = rng.integers(6, size=size)
    for number in range(6):
        answer = np.where(people["delirium"] & (onset <= number), "Positive", "Negative")
        unable = (rng.random(size) < 0.1) & (onset != number)
        time = after(people["start"], 12 * number + rng.uniform(1, 11, size))
        found = people[["patient"]].assign(time=time, answer=np.where(unable, "UTA", answer))
        rounds.append(found[people["assessed"] & (people["path"] != "ward")])
    return pd.concat(rounds).sort_values("patient", kind="stable", ignore_index=True)
