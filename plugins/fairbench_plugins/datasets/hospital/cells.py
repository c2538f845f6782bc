"""Turns the cells of a block into ids, numbers, times and text."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench import UserError
from fairbench.files import as_dates, as_numbers

from .blocks import BadRowError

TIME_TO_THE_SECOND = len("2150-01-31 14:05:00")
UNREADABLE = (pa.ArrowInvalid, pa.ArrowNotImplementedError, UserError)


class Kind(Enum):
    ID = "a whole number"
    LINK = "a whole number or blank"
    """Blank reads as 0, which keeps 64-bit ids exact where a float would not."""
    NUMBER = "a number such as 1234.5"
    TIME = "a date or time such as 2150-01-31 14:05:00"
    TEXT = "UTF-8 text"


ID, LINK, NUMBER, TIME, TEXT = Kind
ARROW = {ID: pa.int64(), LINK: pa.int64(), NUMBER: pa.float64(), TIME: pa.timestamp("s"), TEXT: pa.string()}


def column(raw: pa.Table, name: str, kind: Kind, rows: np.ndarray) -> pa.ChunkedArray:
    """These rows of a column, which is blank where the table lacks it."""
    if name in raw.column_names:
        cells = raw[name] if len(rows) == len(raw) else raw[name].take(rows)
    else:
        cells = pa.chunked_array([pa.nulls(len(rows), ARROW[kind])])
    converted = _converted(cells, kind)
    if converted is None:
        bad = bisect_left(range(len(cells)), True, key=lambda row: _converted(cells[: row + 1], kind) is None)
        cure = "Export the column in that form."
        raise BadRowError(int(rows[bad]), f"{name} is not {kind.value}", cure)
    return converted


def _converted(cells: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray | None:
    for convert in (_as_databases_write, _as_people_write):
        with suppress(*UNREADABLE):
            converted = convert(cells, kind)
            if kind is ID and converted.null_count:
                return None
            return converted.fill_null(0) if kind is LINK else converted
    return None


def _as_databases_write(cells: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray:
    """The usual forms, at Arrow's speed."""
    if kind is not TIME:
        return cells.cast(ARROW[kind])
    if pa.types.is_temporal(cells.type):
        return cells.cast(ARROW[kind], safe=False)
    cells = cells.cast(pa.binary())
    if (pc.max(pc.binary_length(cells)).as_py() or 0) > TIME_TO_THE_SECOND:
        # Fractions of a second and a zone come after this many characters. So does "PM", which must stay.
        rest = pc.binary_slice(cells, TIME_TO_THE_SECOND, 2 * TIME_TO_THE_SECOND)
        if not any(pc.any(pc.match_substring(rest, letter)).as_py() for letter in "Mm"):
            cells = pc.binary_slice(cells, 0, TIME_TO_THE_SECOND)
    return cells.cast(pa.string()).cast(ARROW[kind])


def _as_people_write(cells: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray:
    """The other spellings that a user's own table may have."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    if kind is TIME:
        return _read_with(as_dates, text).cast(ARROW[kind], safe=False)
    # In a user's table 97% is 0.97, but here the unit has a column of its own.
    if kind is NUMBER and not pc.any(pc.ends_with(text, "%")).as_py():
        return _read_with(as_numbers, text)
    # pandas writes a column of whole numbers with blanks as floats.
    text = pc.replace_substring_regex(text, r"\.0+$", "")
    return pc.if_else(pc.equal(text, ""), None, text).cast(ARROW[kind])


def _read_with(reader: Callable[..., np.ndarray], text: pa.ChunkedArray) -> pa.ChunkedArray:
    values = reader(pd.DataFrame({"cells": text.to_pandas()}), "cells", allow_missing=True)
    return pa.chunked_array([pa.array(values, from_pandas=True)])
