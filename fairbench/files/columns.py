"""Finds columns, points to cells in messages, and reads text and ids."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd

from fairbench.support.errors import UserError, unknown_name

TEXT = pd.StringDtype("pyarrow")
# Programs write these for a missing number, date or id. In a category they are names like any other.
MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", ".", "-", "–", "—")
LONGEST_QUOTED = 32
LONGEST_NAME = 48
LARGEST_EXACT_FLOAT = 2**53


def source_of(frame: pd.DataFrame) -> str:
    return frame.attrs.get("source", "the DataFrame")


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return bool(_matches(frame, name))


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column's own name. Letter case, spaces, hyphens and underscores need not match."""
    matches = _matches(frame, name)
    if not matches:
        # In a file without a header, a long "name" may be a note.
        names = [str(column) for column in frame.columns if len(str(column)) <= LONGEST_NAME]
        raise UserError(f"{source_of(frame)}: {unknown_name('column', name, names)}")
    if len(matches) > 1:
        raise UserError(f"{source_of(frame)}: {name!r} could be any of {matches}. Type the name exactly.")
    return matches[0]


def _matches(frame: pd.DataFrame, name: str) -> list[str]:
    if name in frame.columns:
        return [name]
    return [column for column in frame.columns if _bare(column) == _bare(name)]


def _bare(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def locate(frame: pd.DataFrame, position: int, column: str) -> str:
    """Where a cell is, as its owner would look for it."""
    row = f"row {frame.index[position]}" if "source" in frame.attrs else f"index {frame.index[position]}"
    return f"{source_of(frame)}, {row}, column {column!r}"


def quoted(value: object) -> str:
    """A cell for a message. A long one may be a note, so it is not shown."""
    return repr(str(value)) if len(str(value)) <= LONGEST_QUOTED else "a long text"


def refuse(frame: pd.DataFrame, column: str, bad: np.ndarray, problem: str, cure: str) -> NoReturn:
    """Raise for the first of the `bad` rows. `{}` in the problem stands for the cell."""
    position, count = int(np.argmax(bad)), int(np.count_nonzero(bad))
    others = f" ({count:,} such rows)" if count > 1 else ""
    problem = problem.replace("{}", quoted(frame[column].iloc[position]))
    raise UserError(f"{locate(frame, position, column)}: {problem}{others}. {cure}")


def to_text(values: pd.Series) -> pd.Series:
    """Trimmed text, missing where blank. Whole numbers have no decimal point, however they were stored."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if _is_mixed(values):
        values = pd.Series([_cell_text(cell) for cell in values], dtype=TEXT).mask(values.isna().to_numpy())
    elif pd.api.types.is_float_dtype(values):
        values = values.astype(TEXT).str.removesuffix(".0")
    text = values.astype(TEXT).str.strip().reset_index(drop=True)
    return text.mask(flags(text == ""))


def _is_mixed(values: pd.Series) -> bool:
    return values.dtype == object and pd.api.types.infer_dtype(values) != "string"


def _cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def flags(tests: pd.Series) -> np.ndarray:
    """A test's results as plain booleans, false where the cell is missing."""
    return tests.to_numpy(dtype=bool, na_value=False)


def without_missing_words(text: pd.Series) -> pd.Series:
    return text.mask(flags(text.str.lower().isin(MISSING_WORDS)))


def distinct_text(values: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's position in the distinct cells, and those as text. Work on the few, then spread it."""
    if _is_mixed(values):
        values = to_text(values)
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return codes, to_text(pd.Series(distinct))


def as_text(frame: pd.DataFrame, column: str) -> pd.Series:
    """Trimmed text, missing only where the cell is blank."""
    return to_text(frame[find_column(frame, column)])


def as_ids(frame: pd.DataFrame, column: str) -> np.ndarray:
    """Ids as text, so that `007` and `7` differ and long numbers keep every digit."""
    column = find_column(frame, column)
    values = frame[column]
    codes, ids = distinct_text(values)
    if (missing := without_missing_words(ids).isna().to_numpy()).any():
        refuse(frame, column, missing[codes], "the id is missing", "Fill it in or remove the row.")
    rounded = flags(ids.str.fullmatch(r"\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+"))[codes]
    if pd.api.types.is_float_dtype(values):
        exact = LARGEST_EXACT_FLOAT if values.dtype.itemsize == 8 else 2**24
        rounded |= flags(values.abs() >= exact)
    if rounded.any():
        cure = "Export the ids again as text: rounding can merge patients."
        refuse(frame, column, rounded, "the id {} has lost digits", cure)
    # Tables that passed through floating point write 12 as 12.0.
    if flags(ids.str.fullmatch(r"\d+\.0+")).all():
        ids = ids.str.replace(r"\.0+$", "", regex=True)
    return ids.to_numpy(dtype=object)[codes]
