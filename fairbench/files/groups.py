"""Reads categories, and the groups that are scored."""

import numpy as np
import pandas as pd

from fairbench.files.ages import MOST_AGE_CODES, age_bands, ages_in
from fairbench.files.columns import as_whole_numbers, distinct_text, find_column, source_of
from fairbench.support.errors import UserError

MOST_GROUPS = 100
MOST_NUMERIC_GROUPS = 30


def as_category(frame: pd.DataFrame, column: str) -> pd.Series:
    """A categorical in which spellings that differ only in case, spacing, a final stop or ".0" are merged.

    Only a blank cell is missing: "NA" may be Native American, and "None" a kind of insurance.
    """
    codes, text = distinct_text(frame[find_column(frame, column)])
    text = as_whole_numbers(text).str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    spellings = pd.DataFrame({"text": text, "key": spelling_keys(text), "rows": np.bincount(codes)})
    spellings["rows"] = spellings.groupby("text", dropna=False)["rows"].transform("sum")
    ranked = spellings.sort_values(["rows", "text"], ascending=[False, True])
    return _spread(ranked.groupby("key", dropna=False)["text"].transform("first").sort_index(), codes)


def spelling_keys(names: pd.Series) -> pd.Series:
    """Equal for names that differ only in case or a final stop."""
    return names.str.normalize("NFKC").str.lower().str.removesuffix(".")


def as_attribute(frame: pd.DataFrame, column: str) -> pd.Series:
    """The group of each row as a categorical, missing where the cell is blank. An age is banded."""
    column = find_column(frame, column)
    if (years := ages_in(frame, column)) is not None:
        codes, distinct = pd.factorize(years, use_na_sentinel=False)
        return _spread(age_bands(distinct), codes)
    groups = as_category(frame, column)
    names = groups.cat.categories.to_series()
    where = f"{source_of(frame)}, column {column!r}"
    if names.empty:
        raise UserError(f"{where} is empty, so it has no groups to compare. Leave it out of the attributes.")
    numeric = names.str.fullmatch(r"[-+]?[\d.,]+").mean() > 0.5
    all_differ = MOST_AGE_CODES < len(names) == groups.count()
    if all_differ or len(names) > (MOST_NUMERIC_GROUPS if numeric else MOST_GROUPS):
        raise UserError(
            f"{where} has {len(names):,} different values, so it looks like a measurement or an id, not "
            "groups. Put it in a few named bands; a column with 'age' in its name is banded for you."
        )
    return groups


def _spread(names: pd.Series, codes: np.ndarray) -> pd.Series:
    return pd.Series(pd.Categorical(names.astype("string")).take(codes))
