"""Merges overlapping admissions, and finds who returned within 30 days."""

import pandas as pd

from .window import DAY

FOLLOW_UP = 30 * DAY
UNSOUND = "Admissions dropped for a discharge that is blank or precedes admission"


def is_sound(admissions: pd.DataFrame) -> pd.Series:
    """False where discharge precedes admission, or either time is blank."""
    return admissions["discharged"] >= admissions["admitted"]


def with_episodes(admissions: pd.DataFrame) -> pd.DataFrame:
    """The sound admissions, with one `episode` number for those of a patient that overlap or touch."""
    ordered = admissions[is_sound(admissions)].sort_values(["patient", "admitted", "discharged", "admission"])
    latest = ordered.groupby("patient")["discharged"].cummax().groupby(ordered["patient"]).shift()
    return ordered.assign(episode=(~(ordered["admitted"] <= latest)).cumsum())


def episodes(admissions: pd.DataFrame) -> pd.DataFrame:
    """One row for each episode of `with_episodes`."""
    merged = admissions.groupby("episode").agg(
        patient=("patient", "first"),
        admission=("admission", "first"),
        admitted=("admitted", "min"),
        discharged=("discharged", "max"),
        is_return=("is_return", "first"),
    )
    return merged.reset_index()


def follow_up(stays: pd.DataFrame, admissions: pd.DataFrame) -> pd.DataFrame:
    """For each stay: `discharged`, `died` in hospital, `returned`, and `died_after` with no return.

    Stays have `patient`, `admission` and `death` (the end of that day, or blank). Admissions have `patient`,
    `admission`, `admitted`, `discharged`, `died` and `is_return` (whether it may count as one).
    """
    numbered = with_episodes(admissions)
    merged = episodes(numbered)
    # An admission that follows a death is an organ donor's account, even where the death's times are unsound.
    deaths = admissions[admissions["died"]].groupby("patient")["admitted"].min()
    index = stays[["patient", "admission", "death"]].merge(numbered[["admission", "episode"]], how="left")
    index = index.merge(merged[["episode", "discharged"]], how="left")
    died = deaths.reindex(index["patient"]).to_numpy() <= index["discharged"]

    later = index.merge(merged.loc[merged["is_return"], ["patient", "admitted"]])
    gap = later["admitted"] - later["discharged"]
    returns = (gap > 0 * DAY) & (gap <= FOLLOW_UP) & ~(later["admitted"] > later["death"])
    returned = index["patient"].isin(later.loc[returns, "patient"])
    died_soon = index["death"].dt.normalize() <= index["discharged"] + FOLLOW_UP
    return index[["discharged"]].assign(
        died=died, returned=returned, died_after=died_soon & ~died & ~returned
    )
