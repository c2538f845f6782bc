"""Ages, and the groups that are scored."""

from collections.abc import Mapping

import pandas as pd

from .lists import Lists, matching

ORDER = ["gender", "race", "ethnicity", "age", "insurance"]
UNLISTED = {"gender": "Unknown", "race": "Other", "ethnicity": "Unknown", "insurance": "Other"}


def completed_years(born: pd.Series, at: pd.Series) -> pd.Series:
    """From calendar fields, since a difference of 300 years overflows in nanoseconds."""
    before_birthday = at.dt.month * 100 + at.dt.day < born.dt.month * 100 + born.dt.day
    return (at.dt.year - born.dt.year - before_birthday).astype(float)


def demographics(stays: pd.DataFrame, lists: Lists) -> tuple[pd.DataFrame, dict[str, int]]:
    """Each stay's age and groups, and how many had a value that no group lists.

    An attribute that nobody has is left out.
    """
    columns: dict[str, pd.Series] = {}
    counts = {}
    for attribute, groups in lists.attributes.items():
        listed = _grouped(stays[attribute], groups)
        unlisted = listed.isna() & stays[attribute].notna()
        columns[attribute] = listed.mask(unlisted, UNLISTED[attribute])
        if unlisted.any():
            description = f"Patients with an unlisted {attribute}, grouped as {UNLISTED[attribute]}"
            counts[description] = int(unlisted.sum())
    columns["age"] = stays["age"].astype(float)
    return pd.DataFrame(columns)[ORDER].dropna(axis=1, how="all"), counts


def _grouped(values: pd.Series, groups: Mapping[str, list[str]]) -> pd.Series:
    grouped = pd.Series(None, values.index, dtype=object)
    for group, patterns in groups.items():
        grouped[matching(values, patterns)] = group
    return grouped
