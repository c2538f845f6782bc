"""Reads dates and times, never guessing whether the day or the month comes first."""

import numpy as np
import pandas as pd

from fairbench.files.columns import distinct_text, find_column, flags, refuse, without_missing_words

YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4})\b"
YEAR_FIRST = r"^(\d{4})[./-](\d{1,2})[./-](\d{1,2})"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = f"(?i:{'|'.join(MONTHS)})"
# SAS writes 13JAN2024:08:00:00, Stata 13jan2024 08:00:00, and Oracle 13-JAN-2024 08.00.00.
PACKED = r"^(\d\d?)[-/ ]?(?i:{})[-/ ]?(\d{{4}})"
PACKED_CLOCK = r"^(\d{4}-\d+-\d+)[: ](\d\d?)[:.](\d\d)[:.](\d\d)"
DAY = r"(?:^|[^\d:])\d\d?(?:[^\d:]|$)"
CURE = "Write dates as 2024-01-31 or 2024-01-31 14:05."


def as_dates(frame: pd.DataFrame, column: str, *, allow_missing: bool = False) -> np.ndarray:
    """`datetime64[us]` values. Times with a zone become UTC, and those without are taken as written."""
    column = find_column(frame, column)
    if pd.api.types.is_datetime64_any_dtype(frame[column]):
        dates = _without_zone(pd.to_datetime(frame[column], utc=True))
    else:
        codes, text = distinct_text(frame[column])
        text = _year_first(frame, column, _unpacked(without_missing_words(text)), codes)
        dates = _parse(text)
        if (stray := np.isnat(dates) & text.notna().to_numpy()).any():
            refuse(frame, column, stray[codes], "{} is not a date with a four-digit year", CURE)
        dates = dates[codes]
    if not allow_missing and (missing := np.isnat(dates)).any():
        refuse(frame, column, missing, "the date is missing", "Fill it in or remove the row.")
    return dates


def _unpacked(text: pd.Series) -> pd.Series:
    if not text.str.match(PACKED.format(MONTH_NAME)).any():
        return text
    for number, month in enumerate(MONTHS, 1):
        text = text.str.replace(PACKED.format(month), rf"\2-{number}-\1", regex=True)
    text = text.str.replace(PACKED_CLOCK, r"\1 \2:\3:\4", regex=True)
    return text.str.replace(r"^(\d{4}-\d+-\d+):", r"\1 ", regex=True)


def _year_first(frame: pd.DataFrame, column: str, text: pd.Series, codes: np.ndarray) -> pd.Series:
    year_last = flags(text.str.match(YEAR_LAST))
    if year_last.any():
        first, second, _ = text[year_last].str.extract(YEAR_LAST).astype(int).to_numpy().T
        day_first, month_first = (first > 12).any(), (second > 12).any()
        if day_first == month_first and (day_first or (first != second).any()):
            refuse(frame, column, year_last[codes], "in {} either the day or the month may be first", CURE)
        text = text.str.replace(YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    return text.str.replace(YEAR_FIRST, r"\1-\2-\3", regex=True)


def _parse(text: pd.Series) -> np.ndarray:
    dashed = flags(text.str.match(YEAR_FIRST))
    iso = text.where(dashed | flags(text.str.fullmatch(r"\d{8}")))
    dates = _without_zone(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True))
    # The general parser is slow and fills in what is absent, so it sees only whole dates that ISO left.
    spelt = text.str.contains(MONTH_NAME) & text.str.contains(r"\d{4}") & text.str.contains(DAY)
    clock = dashed & flags(text.str.contains(r"(?i:[ap]m|utc)$"))
    if (rest := np.isnat(dates) & (clock | flags(spelt))).any():
        dates[rest] = _without_zone(pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True))
    return dates


def _without_zone(dates: pd.Series) -> np.ndarray:
    return dates.dt.tz_localize(None).to_numpy(dtype="datetime64[us]", copy=True)
