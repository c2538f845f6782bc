"""Reads ages, in the unit that their column's name gives, and bands them."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairbench.files.columns import as_text, find_column, flags, name_words, refuse, source_of
from fairbench.files.numbers import parse_numbers
from fairbench.support.errors import UserError

# Fewer distinct ages than this, all of them small, are the codes of bands.
MOST_AGE_CODES = 12
DECADES = tuple(range(30, 91, 10))
OLDEST = 125
# MIMIC-III shifts ages over 89 to about 300.
SHIFTED = (299, 320)
PER_YEAR = {
    **dict.fromkeys(("years", "year", "yrs", "yr", "y"), 1.0),
    **dict.fromkeys(("months", "month", "mths", "mth", "mnths", "mos", "mon", "mo"), 12.0),
    **dict.fromkeys(("weeks", "week", "wks", "wk"), 365.25 / 7),
    **dict.fromkeys(("days", "day", "dys"), 365.25),
    **dict.fromkeys(("hours", "hour", "hrs"), 365.25 * 24),
}
VISITS = ("month", "week", "day", "hour")
UNCLEAR_UNITS = ("m", "w", "d")
BEFORE_BIRTH = {"gestational", "gestation", "gest", "postmenstrual"}
JOINED = re.compile(rf"(age)(in)?({'|'.join(PER_YEAR)})")
SAY_THE_UNIT = "If the column is not in years, name it with its unit, such as age_months or age_days."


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


def ages_in(frame: pd.DataFrame, column: str, *, certain: bool = False) -> np.ndarray | None:
    """Ages in years, NaN where unknown; or None if the column is not named as age or holds bands.

    If it is `certain` that the column holds ages, a few small ones are not taken for the codes of bands.
    """
    column = find_column(frame, column)
    words = [part for word in name_words(column) for part in _unjoined(word)]
    if "age" not in words or BEFORE_BIRTH.intersection(words):
        return None
    ages, stray = parse_numbers(frame, column)
    known, per_year = pd.unique(ages[~np.isnan(ages)]), _per_year(words)
    few = len(known) <= MOST_AGE_CODES
    codes = len(known) == 0 or (few and (stray.any() or per_year > 1 or known.max() <= MOST_AGE_CODES))
    if codes and not certain:
        if len(known) > 0 and known.min() < 0 and not stray.any():
            refuse(frame, column, ages < 0, "{} is not an age in years", "Leave an unknown age blank.")
        return None
    where = f"{source_of(frame)}, column {column!r}"
    if words[-1] in UNCLEAR_UNITS:
        raise UserError(f"{where}: is this age in years? If so, name it age_years. {SAY_THE_UNIT}")
    years = ages / per_year
    if stray.any():
        # De-identified tables write every age over 89 in one of these ways.
        capped = flags(as_text(frame, column).str.fullmatch(r"(?:> ?89|>= ?90|≥ ?90|90 ?\+)"))
        years, stray = np.where(capped, 90, years), stray & ~capped
    too_old = (years > OLDEST) & ((years < SHIFTED[0]) | (years > SHIFTED[1]))
    if (bad := stray | (years < 0) | too_old).any():
        problem = "{} is not an age" + (" in years" if per_year == 1 else "")
        refuse(frame, column, bad, problem, f"Correct it; leave an unknown age blank. {SAY_THE_UNIT}")
    if not certain and known.max() <= 1:
        raise UserError(f"{where} looks scaled. Give ages in years, or bands.")
    return years


def _unjoined(word: str) -> list[str]:
    joined = JOINED.fullmatch(word)
    return list(filter(None, joined.groups())) if joined else [word]


def _per_year(words: list[str]) -> float:
    """How many of the column's unit make a year. `age_at_day_1` and `age_at_6_months` name a visit."""
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        names_visit = before.isdigit() or (word in VISITS and (after.isdigit() or "at" in words))
        if word in PER_YEAR and not names_visit:
            return PER_YEAR[word]
    return 1
