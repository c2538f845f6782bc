"""Finds the table on a sheet of text: below any title, without empty rows and columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairbench.files.columns import MISSING_WORDS, quoted
from fairbench.files.limits import check_size
from fairbench.support.errors import UserError

ROWS_EXAMINED = 100
SHARE_NAMED = 0.75
FEWEST_BELOW = 3
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,:/ eE+%-]*")


def filled_cells(row: Sequence[str]) -> set[int]:
    return {place for place, cell in enumerate(row) if cell.strip()}


def find_header(rows: Sequence[Sequence[str]], name: str) -> int:
    """The position of the first row that names most of the columns in use, and is no title."""
    filled = [filled_cells(row) for row in rows]
    times = Counter(place for places in filled for place in places)
    if not times:
        raise UserError(f"{name} is empty. It needs a row of column names and then the data.")
    used = {place for place, count in times.items() if 2 * count >= max(times.values())}
    # The first column says nothing: a title sits there, and an exported index has no name.
    telling = used - {min(used)} or used

    def names_columns(places: set[int]) -> bool:
        # A header that is one cell short is still the header, and is refused later for that.
        return len(places & telling) >= SHARE_NAMED * len(telling) or len(places) >= max(len(telling), 3)

    candidates = [at for at, places in enumerate(filled) if places]
    full = [at for at in candidates if names_columns(filled[at])] or candidates[:1]
    # A title can hold as many separators as the table, and then the header is still to come.
    while len(full) > FEWEST_BELOW + 1 and _heads(rows[full[1]], [rows[at] for at in full[2:]], telling):
        full.pop(0)
    return full[0]


def _heads(row: Sequence[str], below: Sequence[Sequence[str]], places: set[int]) -> bool:
    """Whether a row is made of names: different words, which stand over numbers or over other words."""
    names = {place: row[place].strip().lower() if place < len(row) else "" for place in places}
    if len(set(names.values())) < len(names):
        return False
    stands_out = False
    for place, name in names.items():
        cells = [other[place].strip().lower() for other in below if place < len(other)]
        if name in ("", *MISSING_WORDS) or NUMBER.fullmatch(name) or name in cells:
            return False
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        stands_out |= numbers > len(cells) / 2 or len(set(cells)) <= len(cells) / 10
    return stands_out


def under_header(body: pd.DataFrame, header: Sequence[str], name: str) -> pd.DataFrame:
    """Name the columns of a body of text, and drop what is empty."""
    names = [*(" ".join(cell.split()) for cell in header), *[""] * body.shape[1]][: body.shape[1]]
    kept = [place for place, title in enumerate(names) if title or not _blank(body.iloc[:, place]).all()]
    frame = body.iloc[:, kept].set_axis([names[place] or f"column {place + 1}" for place in kept], axis=1)
    empty = np.arange(len(frame))
    for place in range(frame.shape[1]):
        empty = empty[_blank(frame.iloc[:, place].iloc[empty] if place else frame.iloc[:, 0])]
        if not len(empty):
            return checked(frame, name)
    return checked(frame.drop(index=frame.index[empty]), name)


def _blank(text: pd.Series) -> np.ndarray:
    return text.str.isspace().to_numpy(dtype=bool, na_value=True)


def checked(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    check_size(name, rows=len(frame), columns=frame.shape[1])
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise UserError(f"{name} has two columns named {quoted(repeated)}. Rename or remove one.")
    if frame.empty:
        raise UserError(f"{name} has no rows of data. It needs a row of column names and then the data.")
    return frame
