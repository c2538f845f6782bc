"""Reads categories, and the groups that are scored."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairbench.files.columns import as_text, distinct_text, find_column, flags, refuse, source_of
from fairbench.files.numbers import parse_numbers
from fairbench.support.errors import UserError

MOST_GROUPS = 100
MOST_NUMERIC_GROUPS = 30
# Fewer distinct ages than this, all of them small, are the codes of bands.
MOST_AGE_CODES = 12
# MIMIC-III shifts ages over 89 to about 300.
OLDEST = 320
OTHER_UNITS = {"days", "weeks", "months", "gestational"}


def age_bands(years: ArrayLike, *, first: int = 30, last: int = 90, edges: Sequence[int] = ()) -> pd.Series:
    """Decades such as "50-59", with one band below `first` and one from `last`. NaN stays missing.

    Ascending `edges`, at each of which a band starts, take the place of the decades.
    """
    edges = edges or range(first, last + 1, 10)
    inner = [f"{low}-{high - 1}" if high - low > 1 else str(low) for low, high in pairwise(edges)]
    names = np.array([f"<{edges[0]}", *inner, f"{edges[-1]}+", None])
    ages = np.asarray(years, dtype=np.float64)
    band = np.where(np.isnan(ages), len(names) - 1, np.digitize(ages, edges))
    return pd.Series(pd.array(names, dtype="string").take(band))


def _names_age(name: str) -> bool:
    """Whether a column's name says age in years: `Age`, `age_at_admission`, `AnchorAge`, but not `stage`."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))
    return "age" in words and not words & OTHER_UNITS


def as_category(frame: pd.DataFrame, column: str) -> pd.Series:
    """A categorical in which spellings that differ only in case, spacing or a final stop are merged.

    Only a blank cell is missing: "NA" may be Native American, and "None" a kind of insurance.
    """
    codes, text = distinct_text(frame[find_column(frame, column)])
    text = text.str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    key = text.str.normalize("NFKC").str.lower().str.removesuffix(".")
    spellings = pd.DataFrame({"text": text, "key": key, "rows": np.bincount(codes)})
    spellings["rows"] = spellings.groupby("text", dropna=False)["rows"].transform("sum")
    ranked = spellings.sort_values(["rows", "text"], ascending=[False, True])
    return _spread(ranked.groupby("key", dropna=False)["text"].transform("first").sort_index(), codes)


def as_attribute(frame: pd.DataFrame, column: str) -> pd.Series:
    """The group of each row as a categorical, missing where the cell is blank. An age in years is banded."""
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


def ages_in(frame: pd.DataFrame, column: str) -> np.ndarray | None:
    """Ages in years, NaN where unknown; or None if the column is not named as age or holds bands."""
    column = find_column(frame, column)
    if not _names_age(column):
        return None
    years, stray = parse_numbers(frame, column)
    known = pd.unique(years[~np.isnan(years)])
    if len(known) == 0 or (len(known) <= MOST_AGE_CODES and (stray.any() or known.max() <= MOST_AGE_CODES)):
        if len(known) > 0 and known.min() < 0 and not stray.any():
            refuse(frame, column, years < 0, "{} is not an age in years", "Leave an unknown age blank.")
        return None
    if stray.any():
        # De-identified tables write every age over 89 in one of these ways.
        capped = flags(as_text(frame, column).str.fullmatch(r"(?:> ?89|>= ?90|≥ ?90|90 ?\+)"))
        years, stray = np.where(capped, 90, years), stray & ~capped
    if (bad := stray | (years < 0) | (years > OLDEST)).any():
        refuse(frame, column, bad, "{} is not an age in years", "Correct it; leave an unknown age blank.")
    if known.max() <= 1:
        raise UserError(f"{source_of(frame)}, column {column!r} looks scaled. Give ages in years, or bands.")
    return years


def _spread(names: pd.Series, codes: np.ndarray) -> pd.Series:
    return pd.Series(pd.Categorical(names.astype("string")).take(codes))
