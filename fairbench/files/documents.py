"""Reads Excel workbooks and JSON into text cells, as a CSV would give them."""

import json
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.files.columns import TEXT
from fairbench.files.delimited import decode
from fairbench.files.layout import ROWS_EXAMINED, find_header, under_header
from fairbench.files.limits import check_size
from fairbench.files.numbers import decimal_mark, unmistakable
from fairbench.support.errors import UserError, unknown_name


def choose(what: str, wanted: str | None, names: Sequence[str], source: str) -> str:
    """One of a workbook's sheets or a dataset's splits. Taking the first could score the wrong one."""
    if wanted is None and len(names) > 1:
        raise UserError(
            f"{source} has several {what}s: {', '.join(names)}. "
            "Name one: --sheet NAME in `audit`, or --set dataset.sheet=NAME."
        )
    for name in names:
        if wanted is None or name.casefold() == wanted.casefold():
            return name
    if wanted is None:
        raise UserError(f"{source} is empty. It needs a row of column names and then the data.")
    raise UserError(f"{source}: {unknown_name(what, wanted, names)}")


def read_excel(path: Path, sheet: str | None) -> pd.DataFrame:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(str(path), size=sum(member.file_size for member in archive.infolist()))
        # openpyxl warns about styles and validation rules, which do not touch the values.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for each in book.worksheets:
                # Some programs record a wrong size, at which reading would stop.
                each.reset_dimensions()
            filled = [each.title for each in book.worksheets if any(map(any, each.values))]
            cells = list(book[choose("sheet", sheet, filled, str(path))].values)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, SyntaxError):
        raise UserError(
            f"{path} is not a readable Excel workbook. Save it again as .xlsx, without a password."
        ) from None
    rows = [[_cell(cell) or "" for cell in row] for row in cells]
    at = find_header(rows[:ROWS_EXAMINED], str(path))
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows[at + 1 :]]
    body = pd.DataFrame(padded, index=range(at + 2, len(rows) + 1), dtype=TEXT)
    frame = under_header(body.replace("", pd.NA), rows[at], str(path))
    typed = (cell for row in cells[at + 1 : ROWS_EXAMINED] for cell in row if isinstance(cell, str))
    frame.attrs["decimal_mark"] = decimal_mark(typed)
    return frame


def read_json(data: bytes, name: str, *, lines: bool) -> pd.DataFrame:
    """A list of objects, one object a line, or an object of columns."""
    text = decode(data, name)
    if lines:
        numbered = enumerate(text.split("\n"), 1)
        rows = {number: _parse(line, name, number) for number, line in numbered if line.strip()}
    else:
        rows = dict(enumerate(_rows(_parse(text, name, 1), name), 1))
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise UserError(f'{name}, row {number} is not an object. Write rows as {{"column": value}}.')
    columns = dict.fromkeys(key for row in rows.values() for key in row)
    check_size(name, columns=len(columns))
    cells = {key: pd.array([_cell(row.get(key)) for row in rows.values()], dtype=TEXT) for key in columns}
    return under_header(pd.DataFrame(cells, index=list(rows)), list(columns), name)


def _parse(text: str, name: str, first_line: int) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise UserError(f"{name} has an object with the same key twice. Rename or remove one.")
        return members

    try:
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        cure = "Correct it. A .json file holds one list of rows, and a .jsonl file one object a line."
        line = first_line + error.lineno - 1
        raise UserError(f"{name}, line {line} is not valid JSON ({error.msg}). {cure}") from None
    except RecursionError:
        raise UserError(f"{name} is nested too deeply. Write each row as one flat object.") from None


def _rows(document: Any, name: str) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        parts = list(document.values())
        tables = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
        if len(tables) == 1:
            return tables[0]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
        if all(isinstance(part, dict) for part in parts):
            labels = dict.fromkeys(label for part in parts for label in part)
            return [{key: part.get(label) for key, part in document.items()} for label in labels]
    raise UserError(f'{name} does not hold a table. Write it as a list of rows: [{{"column": value}}, ...].')


def _cell(value: object) -> str | None:
    if isinstance(value, float):
        return unmistakable(value)
    return None if value is None or value == "" else str(value)
