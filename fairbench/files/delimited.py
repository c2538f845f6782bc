"""Reads CSV and its relatives. Every cell stays text, so nothing is lost before its meaning is known."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairbench.files.columns import TEXT
from fairbench.files.layout import ROWS_EXAMINED, filled_cells, find_header, under_header
from fairbench.files.limits import check_size
from fairbench.files.numbers import decimal_mark
from fairbench.support.errors import UserError

# The comma is last because it loses ties: it also appears inside numbers and names.
SEPARATORS = "\t;|,"
LONGEST_ROW = 2**24


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name} is not UTF-8 text (line {line}). Save it as 'CSV UTF-8'.") from None


def read_delimited(data: bytes, name: str) -> pd.DataFrame:
    """The table in these bytes, indexed by the row numbers that a spreadsheet would show."""
    if "\0" in decode(data, name):
        raise UserError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    usual_limit = csv.field_size_limit(LONGEST_ROW + 1)
    try:
        frame = _read(data.removeprefix(codecs.BOM_UTF8), name)
    finally:
        csv.field_size_limit(usual_limit)
    frame.attrs["source"] = name
    return frame


def _read(data: bytes, name: str) -> pd.DataFrame:
    samples = {separator: _first_rows(data, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda mark: _usual_width([row for row, _ in samples[mark]])[1])
    rows = [row for row, _ in samples[separator]]
    if not rows and len(data) > LONGEST_ROW:
        raise _too_long(name)
    at = find_header(rows, name)
    header, start = samples[separator][at]

    # Separators may trail the header alone, or the data alone.
    width = max(_usual_width(rows[at + 1 :] or [header])[0], max(filled_cells(header)) + 1)
    check_size(name, columns=width)
    body = _body(data, start, separator, width, name, first_row=at + 2)
    beyond = body.iloc[:, len(header) :].notna().any(axis=1)
    if beyond.any():
        raise _ragged(name, beyond.idxmax(), width, len(header))
    frame = under_header(body, header, name)
    if separator != ",":
        # Semicolons come from countries that write a thousand as 1.000, so no mark is assumed.
        frame.attrs["decimal_mark"] = decimal_mark(chain(*rows[at + 1 :]), "" if separator == ";" else ".")
    return frame


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _first_rows(data: bytes, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the offset of the byte that follows it."""
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in _lines(data):
            size = len(line.encode())
            if offset + size > LONGEST_ROW:
                return
            offset += size
            yield line

    return [(row, offset) for row in islice(csv.reader(lines(), delimiter=separator), ROWS_EXAMINED)]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Titles have one, which does not count."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and filled_cells(row))
    return widths.most_common(1)[0] if widths else (1, 0)


def _body(data: bytes, start: int, separator: str, width: int, name: str, first_row: int) -> pd.DataFrame:
    blank: list[int] = []
    ragged: list[UserError] = []

    def irregular(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(separator, "").strip():
            ragged.append(_ragged(name, first_row + row.number - 1, row.actual_columns, width))
            return "error"
        blank.append(row.number - 1)
        return "skip"

    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:] if start < len(data) else b"\n"),
            # Only a single thread knows the number of a row.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=LONGEST_ROW),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=irregular,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        _check_quotes(data[start:], separator, name, first_row)
        raise (ragged[0] if ragged else _too_long(name)) from None
    rows = len(table) + len(blank)
    if data.find(b'"', start) >= 0 and _may_hide_rows(data, start, rows):
        _check_quotes(data[start:], separator, name, first_row)
    body = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    return body.set_axis(np.delete(np.arange(rows), blank) + first_row)


def _may_hide_rows(data: bytes, start: int, rows: int) -> bool:
    """Arrow lets a stray quote swallow lines, so a cell that spans lines calls for the strict, slow check."""
    lines = data.count(b"\n", start) + (not data.endswith(b"\n"))
    return lines != rows or data.count(b'"', start) % 2 == 1


def _check_quotes(data: bytes, separator: str, name: str, first_row: int) -> None:
    row = first_row
    try:
        for _ in csv.reader(_lines(data), delimiter=separator, strict=True):
            row += 1
    except csv.Error:
        raise UserError(
            f"{name}, row {row}: a quoted cell is not closed properly. "
            'Close it and double any quote inside it (""), or copy the file again if it was cut off.'
        ) from None


def _too_long(name: str) -> UserError:
    return UserError(f"{name} has a row over the limit of {LONGEST_ROW:,} bytes. Shorten or remove it.")


def _ragged(name: str, row: int, found: int, expected: int) -> UserError:
    cure = (
        "Put quotes around a cell that holds the separator, or name every column."
        if found > expected
        else "Complete or remove the row, or copy the file again if it was cut off."
    )
    cells = "1 cell" if found == 1 else f"{found} cells"
    return UserError(f"{name}, row {row} has {cells} where {expected} are expected. {cure}")
