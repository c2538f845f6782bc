"""Finds each patient's first inpatient surgery, and who the patient was on that day."""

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

OWN_LIST = "list the operations yourself with --set dataset.surgeries=FILE"


def at_the_latest(datetimes: pd.Series, dates: pd.Series) -> pd.Series:
    """In OMOP, a blank time or midnight means that only the day is known."""
    times = datetimes.fillna(dates)
    return times.mask(times == times.dt.normalize(), end_of_day(times))


def read_people(folder: Folder) -> pd.DataFrame:
    rows = folder.read_keyed(omop.PERSON, "person_id")
    # Where only the year is known, age is the difference of the years.
    parts = {"year": rows["year_of_birth"], "month": rows["month_of_birth"], "day": rows["day_of_birth"]}
    from_parts = pd.to_datetime(pd.DataFrame(parts).fillna({"month": 1, "day": 1}), errors="coerce")
    several = (rows["race_concept_id"] == 0) & matching(rows["race_source_value"], ["*multiple*"])
    deaths = folder.scan(omop.DEATH).frame().groupby("person_id")["death_date"].min()
    return pd.DataFrame(
        {
            "patient": rows["person_id"],
            "born": rows["birth_datetime"].fillna(from_parts.dt.as_unit("s")),
            "death": end_of_day(deaths.reindex(rows["person_id"])).to_numpy(),
            "gender": rows["gender_concept_id"].astype(str),
            "race": rows["race_concept_id"].astype(str).mask(several, "Multiple"),
            "ethnicity": rows["ethnicity_concept_id"].astype(str),
        }
    )


def read_admissions(folder: Folder, lists: omop.OmopLists, people: pd.DataFrame) -> pd.DataFrame:
    rows = folder.scan(omop.VISITS, visit_concept_id=lists.inpatient_visits).frame()
    rows = rows.drop_duplicates("visit_occurrence_id")
    discharged = at_the_latest(rows["visit_end_datetime"], rows["visit_end_date"])
    death = people.set_index("patient")["death"].dt.normalize().reindex(rows["person_id"]).to_numpy()
    return pd.DataFrame(
        {
            "patient": rows["person_id"],
            "admission": rows["visit_occurrence_id"],
            "admitted": rows["visit_start_datetime"].fillna(rows["visit_start_date"]),
            "discharged": discharged,
            "died": discharged >= death,
            "is_return": True,
        }
    )


def select(
    folder: Folder,
    lists: omop.OmopLists,
    settings: StarrSettings,
    people: pd.DataFrame,
    admissions: pd.DataFrame,
) -> tuple[Selection, dict[str, int]]:
    """The stays, each with its episode in hospital, and how many operations could not be placed."""
    selection = Selection(folder.root, people["patient"])
    surgeries = _listed(settings.surgeries) if settings.surgeries else _procedures(folder, lists)
    placed = surgeries["start"].notna() & surgeries["patient"].isin(people["patient"])
    stays = surgeries[placed].drop_duplicates().merge(people, on="patient")
    cure = (
        f"Check the person_id column of {settings.surgeries}."
        if settings.surgeries
        else f"You can {OWN_LIST}."
    )
    selection.keep(stays, "With an operation", cure)

    stays = stays.assign(latest=at_the_latest(stays["start"], stays["start"]).dt.as_unit("s"))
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
    stays = stays.assign(age=completed_years(stays["born"], stays["start"]))
    selection.keep(
        stays, "Operated on as an inpatient", f"{SAME_RELEASE} Inpatient visits are in the code lists."
    )
    selection.keep_first_at_age(settings.min_age, "admission")
    selection.keep_whole_window(selection.stays[["discharged", "death"]].min(axis=1), settings.hours)
    return selection, {"Operations dropped for a blank time or an unknown person": int((~placed).sum())}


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


def _procedures(folder: Folder, lists: omop.OmopLists) -> pd.DataFrame:
    below = folder.scan(omop.ANCESTORS, ancestor_concept_id=lists.surgery_ancestors).frame()
    surgical = [*lists.surgery_ancestors, *below["descendant_concept_id"]]
    rows = folder.scan(omop.PROCEDURES, procedure_concept_id=surgical).frame()
    began, ended = rows["procedure_datetime"].fillna(rows["procedure_date"]), rows["procedure_end_datetime"]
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
