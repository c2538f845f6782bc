"""Reads numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from fairbench.files.columns import find_column, flags, refuse, to_text, without_missing_words

PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
# Spaces of three widths, and apostrophes, group thousands and are never decimal marks.
SPACES = "[ \u00a0\u202f'’]"
ROWS_SAMPLED = 200
FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％", "0123456789.,-%")


def _written(thousands: str, decimal: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{thousands}|{SPACES})[0-9]{{3}})+)"
    return rf"[-+]?(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+]?[0-9]+)?"


WITH_POINT = _written(",", r"\.")
WITH_COMMA = _written(r"\.", ",")
EITHER_WAY = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def as_numbers(frame: pd.DataFrame, column: str, *, allow_missing: bool = False) -> np.ndarray:
    """Finite float64 values, and NaN for the missing if they are allowed. A duration is in hours."""
    column = find_column(frame, column)
    numbers, stray = parse_numbers(frame, column)
    if stray.any():
        refuse(frame, column, stray, "{} is not a number like the others", "Correct it or remove the row.")
    if (infinite := np.isinf(numbers)).any():
        refuse(frame, column, infinite, "the value is infinite", "Correct it or remove the row.")
    if not allow_missing and (missing := np.isnan(numbers)).any():
        refuse(frame, column, missing, "the value is missing", "Fill it in or remove the row.")
    return numbers


def parse_numbers(frame: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, NaN where there is none; and which cells hold something else that is not missing."""
    column = find_column(frame, column)
    values = frame[column]
    none_stray = np.zeros(len(values), dtype=bool)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds() / 3600
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(dtype=np.float64, na_value=np.nan, copy=True), none_stray
    if isinstance(values.dtype, pd.StringDtype) and _table_mark(frame) == ".":
        # The usual case, and far the quickest. Trying a few rows first spares a doomed pass over them all.
        with suppress(pa.ArrowInvalid):
            _cast(values.iloc[:ROWS_SAMPLED])
            return _cast(values), none_stray

    codes, distinct = pd.factorize(to_text(values), use_na_sentinel=False)
    text = without_missing_words(pd.Series(distinct)).str.replace("−", "-")
    if text.str.contains("[０-９]").any():
        text = text.str.translate(FULL_WIDTH)
    percent = flags(text.str.endswith("%"))
    text = text.str.removesuffix("%").str.strip()
    comma = _decimal_mark_is_comma(frame, column, text, codes)
    readable = flags(text.str.fullmatch(WITH_COMMA if comma else f"(?:{WITH_POINT}|{PLAIN})"))
    bare = text.where(readable).str.replace(f"{SPACES}|[{'.' if comma else ','}]", "", regex=True)
    numbers = _cast(bare.str.replace(",", ".").str.removeprefix("+"))
    stray = text.notna().to_numpy() & ~readable
    if percent.any() and (readable & ~percent & (np.abs(numbers) > 1)).any():
        # Beside 45, 45% may mean 45 or 0.45.
        stray |= percent
    numbers = np.where(stray, np.nan, np.where(percent, numbers / 100, numbers))
    return numbers[codes], stray[codes]


def _cast(text: pd.Series) -> np.ndarray:
    return np.array(pa.array(text).cast(pa.float64()), dtype=np.float64)


def _decimal_mark_is_comma(frame: pd.DataFrame, column: str, text: pd.Series, codes: np.ndarray) -> bool:
    point, comma = (flags(text.str.fullmatch(pattern)) for pattern in (WITH_POINT, WITH_COMMA))
    only_point, only_comma = (point & ~comma)[codes].sum(), (comma & ~point)[codes].sum()
    if only_point or only_comma:
        return only_comma > only_point
    unsure = flags(text.str.fullmatch(EITHER_WAY))
    has_comma = flags(text.str.contains(",", regex=False))
    mark = _table_mark(frame)
    # The column cannot tell, so its mark must be the table's decimal one.
    if (unsure := unsure & (np.where(has_comma, ",", ".") != mark)).any():
        cure = "Save the table without thousands separators, with one decimal mark throughout."
        refuse(frame, column, unsure[codes], "{} could be a decimal or a number of thousands", cure)
    return mark == ","


def _table_mark(frame: pd.DataFrame) -> str:
    return frame.attrs.get("decimal_mark", ".")


def decimal_mark(sample: Iterable[object], otherwise: str = ".") -> str:
    """The decimal mark that a table's first cells of text show."""
    cells = to_text(pd.Series(list(sample), dtype="string"))
    point, comma = (flags(cells.str.fullmatch(pattern)) for pattern in (WITH_POINT, WITH_COMMA))
    if (point & ~comma).any():
        return "."
    return "," if (comma & ~point).any() else otherwise


def unmistakable(number: float) -> str:
    """A true number as text that cannot be taken for thousands, as 1.234 could."""
    return f"{number}0" if re.fullmatch(EITHER_WAY, str(number)) else str(number)
