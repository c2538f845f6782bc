"""Finds columns, points to cells in messages, and reads text and ids."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NoReturn

import numpy as np
import pandas as pd

from fairbench.support.errors import UserError, unknown_name

TEXT = pd.StringDtype("pyarrow")
# Programs write these for a missing number, date or id. In a category they are names like any other.
MISSING_WORDS = (
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "nil", "missing", "unknown"),
    *("null", "(null)", "[null]", "<null>", "#null!", "\\n", "?", ".", "-", "--", "–", "—"),
)
LONGEST_QUOTED = 32
LONGEST_NAME = 48
LONGEST_HEADER = 100
MOST_COMMAS_IN_A_NAME = 20
LARGEST_EXACT_FLOAT = 2**53


def source_of(frame: pd.DataFrame) -> str:
    return frame.attrs.get("source", "the DataFrame")


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return bool(_matches(frame, name))


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column's own name. Letter case, spaces, hyphens and underscores need not match."""
    matches = _matches(frame, name)
    if not matches:
        raise UserError(f"{source_of(frame)}: {_no_such_column(frame, name)}")
    if len(matches) > 1:
        raise UserError(f"{source_of(frame)}: {name!r} could be any of {matches}. Type the name exactly.")
    return matches[0]


def _no_such_column(frame: pd.DataFrame, name: str) -> str:
    """Shows the header that was read, unless it may be a patient's row."""
    names = [str(column) for column in frame.columns]
    cells = names if len(names) > 1 else re.findall(r"[\w.]+", "".join(names))
    numbers = [cell for cell in cells if re.fullmatch(r"[-+]?\d[\d.,:/ -]*", cell)]
    if "source" in frame.attrs and len(numbers) > len(cells) / 5 and not _near(name, names):
        return (
            f"there is no column {name!r}, and the first row holds numbers, so it may be data. Start the "
            "table with a row of column names, separated by commas, semicolons, tabs or pipes."
        )
    if len(names) == 1 and "source" in frame.attrs:
        header = names[0][:LONGEST_HEADER] + ("..." if len(names[0]) > LONGEST_HEADER else "")
        return (
            f"there is no column {name!r}, as the header was read as the single column {header!r}. "
            "Save the table with commas, semicolons, tabs or pipes between its columns."
        )
    # In a file without a header, a long "name" may be a note.
    return str(unknown_name("column", name, [each for each in names if len(each) <= LONGEST_NAME]))


def _near(name: str, names: list[str]) -> bool:
    """A name that is nearly right shows that the header is one, although others in it are numbers."""
    return bool(get_close_matches(name.lower(), [each.lower() for each in names], n=1, cutoff=0.8))


def rejoin_names(pieces: Sequence[str], known: Iterable[str]) -> list[str]:
    """Mend a list of names that was divided at every comma, although some known names hold one."""
    with_commas = {_bare(name): name for name in known if "," in name}
    names, start = [], 0
    while start < len(pieces):
        ends = range(min(start + MOST_COMMAS_IN_A_NAME, len(pieces)), start + 1, -1) if with_commas else ()
        end = next((end for end in ends if _bare(",".join(pieces[start:end])) in with_commas), start + 1)
        names.append(with_commas[_bare(",".join(pieces[start:end]))] if end > start + 1 else pieces[start])
        start = end
    return list(dict.fromkeys(filter(None, names)))


def name_words(name: str) -> list[str]:
    """The words and numbers in a column's name, in lower case: `AgeAtDay1` has age, at, day and 1."""
    return re.findall(r"[a-z]+|[0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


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


def as_whole_numbers(text: pd.Series) -> pd.Series:
    """Write 12.0 as 12, which floating point made of it. Beside a code such as 250.01, 250.0 stays."""
    whole = flags(text.str.fullmatch(r"-?\d+(?:\.0+|,00?)"))
    if not whole.any() or (flags(text.str.fullmatch(r"-?\d+[.,]\d+")) & ~whole).any():
        return text
    return text.mask(whole, text.str.replace(r"[.,]0+$", "", regex=True))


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
    codes, ids = _distinct_ids(frame, column)
    return ids.to_numpy(dtype=object)[codes]


def as_id_ranks(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A whole number for each id, in the order of their texts. It spares making the texts."""
    codes, ids = _distinct_ids(frame, column)
    return ids.rank(method="dense").to_numpy(np.int64)[codes]


def _distinct_ids(frame: pd.DataFrame, column: str) -> tuple[np.ndarray, pd.Series]:
    column = find_column(frame, column)
    values = frame[column]
    codes, ids = distinct_text(values)
    if flags(ids.str.isdigit()).all() and not pd.api.types.is_float_dtype(values):
        return codes, ids
    if (missing := without_missing_words(ids).isna().to_numpy()).any():
        refuse(frame, column, missing[codes], "the id is missing", "Fill it in or remove the row.")
    rounded = flags(ids.str.fullmatch(r"\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+"))[codes]
    if pd.api.types.is_float_dtype(values):
        exact = LARGEST_EXACT_FLOAT if values.dtype.itemsize == 8 else 2**24
        rounded |= flags(values.abs() >= exact)
    if rounded.any():
        cure = "Export the ids again as text: rounding can merge patients."
        refuse(frame, column, rounded, "the id {} has lost digits", cure)
    return codes, as_whole_numbers(ids)
