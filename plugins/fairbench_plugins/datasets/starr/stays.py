"""Finds each patient's first inpatient surgery, and who the patient was on that day."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_dates, as_ids, locate, read_table

from ..hospital.admissions import episodes, with_episodes
from ..hospital.cohorts import SAME_RELEASE, Selection
from ..hospital.folder import Folder
from ..hospital.groups import completed_years
from ..hospital.lists import matching
from ..hospital.window import end_of_day
from . import StarrSettings, omop
from .times import earliest, is_midnight, latest

OWN_LIST = "list the operations yourself with --set dataset.surgeries=FILE"
# MIMIC, and OMOP exports made from it, move each patient to some year from this one on.
SHIFTED_FROM = 2100


def read_people(folder: Folder, counts: Counter[str]) -> pd.DataFrame:
    rows = folder.read_keyed(omop.PERSON, "person_id")
    # Where only the year is known, age is the difference of the years.
    parts = {"year": rows["year_of_birth"], "month": rows["month_of_birth"], "day": rows["day_of_birth"]}
    from_parts = pd.to_datetime(pd.DataFrame(parts).fillna({"month": 1, "day": 1}), errors="coerce")
    born = rows["birth_datetime"]
    disagrees = (born.dt.year - rows["year_of_birth"]).abs() > 0
    counts["Births whose datetime disagrees with the year, which decides"] += int(disagrees.sum())
    several = (rows["race_concept_id"] == 0) & matching(rows["race_source_value"], ["*multiple*"])
    deaths = folder.scan(omop.DEATH).frame().groupby("person_id")["death_date"].min()
    return pd.DataFrame(
        {
            "patient": rows["person_id"],
            "born": born.mask(disagrees).fillna(from_parts.dt.as_unit("s")),
            "death": end_of_day(deaths.reindex(rows["person_id"])).to_numpy(),
            "gender": rows["gender_concept_id"].astype(str),
            "race": rows["race_concept_id"].astype(str).mask(several, "Multiple"),
            "ethnicity": rows["ethnicity_concept_id"].astype(str),
        }
    )


def read_admissions(
    folder: Folder, lists: omop.OmopLists, people: pd.DataFrame, counts: Counter[str]
) -> pd.DataFrame:
    rows = folder.scan(omop.VISITS, visit_concept_id=lists.inpatient_visits).frame()
    repeated = rows["visit_occurrence_id"].duplicated()
    counts["Inpatient visits dropped for a repeated id"] += int(repeated.sum())
    rows = rows[~repeated]
    discharged = latest(earliest(rows, "visit_end", counts, "Discharges"))
    death = people.set_index("patient")["death"].dt.normalize().reindex(rows["person_id"]).to_numpy()
    return pd.DataFrame(
        {
            "patient": rows["person_id"],
            "admission": rows["visit_occurrence_id"],
            "admitted": earliest(rows, "visit_start", counts, "Admissions"),
            "discharged": discharged,
            "died": discharged >= death,
            "is_return": True,
            "site": rows["care_site_id"],
        }
    )


def select(
    folder: Folder,
    lists: omop.OmopLists,
    settings: StarrSettings,
    people: pd.DataFrame,
    admissions: pd.DataFrame,
    counts: Counter[str],
) -> Selection:
    """The stays, each with its episode in hospital."""
    selection = Selection(folder.root, people["patient"])
    surgeries = _listed(settings.surgeries) if settings.surgeries else _procedures(folder, lists, counts)
    placed = surgeries["start"].notna() & surgeries["patient"].isin(people["patient"])
    counts["Operations dropped for a blank time or an unknown person"] += int((~placed).sum())
    stays = surgeries[placed].drop_duplicates().merge(people, on="patient")
    cure = (
        f"Check the person_id column of {settings.surgeries}."
        if settings.surgeries
        else f"You can {OWN_LIST}."
    )
    selection.keep(stays, "With an operation", cure)

    stays = stays.assign(latest=latest(stays["start"]).dt.as_unit("s"))
    inpatient = episodes(with_episodes(admissions)).sort_values("admitted")
    stays = pd.merge_asof(
        stays.sort_values("latest"),
        inpatient[["patient", "admitted", "episode"]],
        left_on="latest",
        right_on="admitted",
        by="patient",
    )
    # A second join keeps 64-bit ids whole, which the gaps of the first would turn into floats.
    stays = stays.dropna(subset="episode").merge(inpatient[["episode", "admission", "discharged"]])
    stays = stays[stays["start"] <= stays["discharged"]]
    if settings.midnight == "unknown":
        superseded = _has_a_timed_twin(stays)
        counts["Operations with no time of day, passed over for that day's timed one"] += int(
            superseded.sum()
        )
        stays = stays[~superseded]
    stays = stays.assign(age=completed_years(stays["born"], stays["start"]))
    selection.keep(
        stays, "Operated on as an inpatient", f"{SAME_RELEASE} Inpatient visits are in the code lists."
    )
    selection.keep_first_at_age(settings.min_age, "admission")
    selection.keep_whole_window(selection.stays[["discharged", "death"]].min(axis=1), settings.hours)
    return selection


def sites(stays: pd.DataFrame, admissions: pd.DataFrame) -> np.ndarray | None:
    """The care site of the visit that began each stay."""
    ids = admissions.set_index("admission").loc[stays["admission"], "site"].to_numpy()
    return np.array([str(site) if site else None for site in ids], object) if ids.any() else None


def true_times(stays: pd.DataFrame) -> np.ndarray | None:
    """When each operation took place, unless the dates were shifted into the future to hide that."""
    shifted = stays["start"].dt.year.max() >= SHIFTED_FROM
    return None if shifted else stays["start"].to_numpy("datetime64[s]")


def insurance(folder: Folder, stays: pd.DataFrame, vocabulary: pd.DataFrame) -> pd.Series:
    """The payer of the period that covers the day of surgery; of several, the one that began last."""
    periods = folder.scan(omop.PAYERS, person_id=stays["patient"]).frame()
    periods = periods.merge(stays[["patient", "start"]], left_on="person_id", right_on="patient")
    day = periods["start"].dt.normalize()
    began, ended = periods["payer_plan_period_start_date"], periods["payer_plan_period_end_date"]
    typology = "SOPT " + vocabulary.loc[vocabulary["vocabulary_id"] == "SOPT", "concept_code"]
    payer = periods["payer_concept_id"].map(typology).astype(object).fillna(periods["payer_source_value"])
    covering = periods.assign(payer=payer)[(began.dt.normalize() <= day) & ~(ended < day) & payer.notna()]
    chosen = covering.sort_values([began.name, "payer"]).groupby("patient")["payer"].last()
    return stays["patient"].map(chosen)


def _has_a_timed_twin(operations: pd.DataFrame) -> pd.Series:
    """Billing repeats an operation with no time of day, which would otherwise come first."""
    untimed = is_midnight(operations["start"])
    same_day = [operations["patient"], operations["start"].dt.normalize()]
    return untimed & ~untimed.groupby(same_day).transform("all")


def _procedures(folder: Folder, lists: omop.OmopLists, counts: Counter[str]) -> pd.DataFrame:
    below = folder.scan(omop.ANCESTORS, ancestor_concept_id=lists.surgery_ancestors).frame()
    surgical = [*lists.surgery_ancestors, *below["descendant_concept_id"]]
    rows = folder.scan(omop.PROCEDURES, procedure_concept_id=surgical).frame()
    began = earliest(rows, "procedure", counts, "Operations")
    # An end with no time of day says less than the start does.
    ended = earliest(rows, "procedure_end", counts, "Ends of operations").where(
        rows["procedure_end_datetime"].notna()
    )
    return pd.DataFrame({"patient": rows["person_id"], "start": ended.where(ended > began, began)})


def _listed(path: Path) -> pd.DataFrame:
    table = read_table(path)
    ids, times = as_ids(table, "person_id"), as_dates(table, "surgery_time")
    patients = np.zeros(len(ids), np.int64)
    for row, text in enumerate(ids):
        try:
            patients[row] = int(text)
        except (ValueError, OverflowError):
            place = locate(table, row, "person_id")
            raise UserError(f"{place} is not a whole number. Use the ids of the person table.") from None
    return pd.DataFrame({"patient": patients, "start": times.astype("datetime64[s]")})
