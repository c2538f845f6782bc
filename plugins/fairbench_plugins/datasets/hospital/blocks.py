"""Cuts one file of a table into blocks of rows that can be parsed side by side."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from isal import igzip
from isal.igzip_lib import IsalError

from fairbench import UserError

from .archives import open_file

BLOCK_BYTES = 1 << 22
LONGEST_ROW = 1 << 26
LONGEST_HEADER = 1 << 16
PARQUET_ROWS = 1 << 14
QUOTE, NEWLINE = b'"\n'
CACHED = 1 << 18
PIECE = 1 << 14
"""How much of a block is searched at a time, from its end, for the last row."""
COPY_AGAIN = "Download or export the file again."
SEPARATORS = ",\t;|"
LINES_ABOVE_HEADER = 20
# Every table has an id column, which tells its header from a title.
ID_COLUMN = re.compile(r"(\w+_|item)?id")
ONLY_SPACES = re.compile(rb"^[ \t]+(?=\r?$)", re.MULTILINE)
NOTE_COLUMNS = {"text", "note_text"}
# What databases, R, SAS and pandas write for a blank.
BLANKS = (
    *("", "NULL", "Null", "null", "\\N", "(null)", "[NULL]", "<null>", "0000-00-00", "0000-00-00 00:00:00"),
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", ".", "?", "-"),
)

Block = Callable[[], pa.Table]


class BadRowError(Exception):
    """A fault in one row, counted from 0 within its block. The cause never quotes the row."""

    def __init__(self, row: int, cause: str, cure: str = COPY_AGAIN) -> None:
        self.row, self.cause, self.cure = row, cause, cure


@dataclass(frozen=True)
class Dialect:
    """How a text file is laid out, as its header shows."""

    names: list[str]
    separator: str
    quoted: bool


def header(path: Path) -> list[str]:
    """The column names, in lower case."""
    with _opened(path) as (_, stream):
        if _is_parquet(path):
            return [name.lower() for name in _parquet(stream).schema_arrow.names]
        return _dialect(path, stream).names


def has_rows(path: Path) -> bool:
    try:
        return any(len(block()) for block, _ in blocks(path, header(path)[:1]))
    except BadRowError:
        # The scan will say which row it is.
        return True


def blocks(path: Path, wanted: Sequence[str]) -> Iterator[tuple[Block, int]]:
    """For each block, the work that parses it and how far into the file it reaches. CSV cells stay bytes."""
    with _opened(path) as (file, stream):
        if _is_parquet(path):
            parquet = _parquet(stream)
            names = [name for name in parquet.schema_arrow.names if name.lower() in wanted]
            for batch in parquet.iter_batches(PARQUET_ROWS, columns=names):
                lower = [name.lower() for name in batch.schema.names]
                yield partial(pa.table, batch.columns, names=lower), file.tell()
        else:
            dialect = _dialect(path, stream)
            present = [name for name in wanted if name in dialect.names]
            for rows in _whole_rows(path, stream, dialect.quoted):
                yield partial(_parse, rows, dialect, present), file.tell()


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _parquet(stream: BufferedIOBase) -> "pa.parquet.ParquetFile":
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=BLOCK_BYTES)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BufferedIOBase, BufferedIOBase]]:
    """The file and its decompressed content. ISA-L inflates several times faster than zlib."""
    with open_file(path) as file:
        try:
            yield file, igzip.open(file) if path.suffix.lower() == ".gz" else file
        except EOFError:
            raise UserError(f"{path} is cut off before its end. {COPY_AGAIN}") from None
        except (OSError, IsalError, pa.ArrowInvalid):  # type: ignore[misc]
            raise UserError(f"{path} is damaged or is not a {path.suffix} file. {COPY_AGAIN}") from None


def _dialect(path: Path, stream: BufferedIOBase) -> Dialect:
    """Reads up to the end of the header row."""
    if not stream.peek(1):  # type: ignore[attr-defined]
        raise UserError(f"{path} is empty: it has no header row. {COPY_AGAIN}")
    for _ in range(LINES_ABOVE_HEADER + 1):
        line = stream.readline(LONGEST_HEADER).decode("utf-8-sig", errors="replace").strip("\r\n")
        if "\r" in line or "\0" in line:
            raise UserError(
                f"{path} is not UTF-8 text with Unix or Windows line ends. Save it as 'CSV UTF-8'."
            )
        separator = max(SEPARATORS, key=line.count)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        names = [name.strip().lower() for name in cells]
        if any(map(ID_COLUMN.fullmatch, names)):
            # Athena and databases put no quotes around cells between tabs, so a quote there is only text.
            # Notes span lines, and cannot do without them.
            quoted = separator != "\t" or '"' in line or not NOTE_COLUMNS.isdisjoint(names)
            return Dialect(names, separator, quoted)
    raise UserError(
        f"{path} has no header row that names its columns, such as person_id or subject_id. Export it with "
        "a header, and with commas, tabs, semicolons or bars between the cells."
    )


def _whole_rows(path: Path, stream: BufferedIOBase, quoted: bool) -> Iterator[memoryview]:
    rest = np.empty(0, np.uint8)
    while len(rest) <= LONGEST_ROW:
        # Arrow's allocator reuses memory. Fresh pages for each block would cost as much as inflating it.
        data = np.frombuffer(pa.allocate_buffer(len(rest) + BLOCK_BYTES), np.uint8)
        data[: len(rest)] = rest
        more = stream.readinto(data[len(rest) :].data)
        if not more:
            break
        data = data[: len(rest) + more]
        end = _end_of_last_row(data, quoted)
        rest = data[end:]
        if end:
            yield data[:end].data
    if len(rest) > LONGEST_ROW or (quoted and _quotes(rest) % 2):
        raise UserError(f"{path} has a quote that is never closed, so it is cut off or damaged. {COPY_AGAIN}")
    if rest.tobytes().strip():
        yield rest.data


def _end_of_last_row(data: np.ndarray, quoted: bool) -> int:
    """In RFC 4180, a line break ends a row when an even number of quotes comes before it."""
    quotes = _quotes(data) if quoted else 0
    for start in reversed(range(0, len(data), PIECE)):
        piece = data[start : start + PIECE]
        is_quote = (piece == QUOTE) & quoted
        quotes -= int(np.count_nonzero(is_quote))
        breaks = np.flatnonzero(piece == NEWLINE)
        ends = breaks[(quotes + np.searchsorted(np.flatnonzero(is_quote), breaks)) % 2 == 0]
        if len(ends):
            return start + int(ends[-1]) + 1
    return 0


def _quotes(data: np.ndarray) -> int:
    """In parts small enough that the comparison stays in the processor's cache."""
    parts = (data[start : start + CACHED] for start in range(0, len(data), CACHED))
    return sum(int(np.count_nonzero(part == QUOTE)) for part in parts)


def _parse(rows: memoryview, dialect: Dialect, wanted: list[str]) -> pa.Table:
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=dialect.names, use_threads=False, block_size=len(rows) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.binary()),
                null_values=BLANKS,
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if ONLY_SPACES.search(rows):
            return _parse(memoryview(ONLY_SPACES.sub(b"", rows)), dialect, wanted)
        # Arrow's own message quotes the row.
        found = re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", str(error))
        if not found:
            raise BadRowError(0, "it or a row soon after it is not valid CSV") from None
        row, expected, got = map(int, found.groups())
        raise BadRowError(row - 1, f"it has {got} fields where the header has {expected}") from None
