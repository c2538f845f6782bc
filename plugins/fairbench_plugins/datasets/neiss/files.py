"""Finds and reads the publisher's yearly files and the exports of its query builder."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fairbench import UserError
from fairbench.files import read_delimited, read_table

TABBED = re.compile(r".*\.(tsv|txt)(\.gz)?", re.IGNORECASE)
OTHER_TABLE = re.compile(r".*\.(csv(\.gz)?|xlsx|parquet)", re.IGNORECASE)
# The code lists that come with every export, hidden files, and Excel's lock files.
NOT_VISITS = re.compile(r"neiss_fmt|\.|~\$", re.IGNORECASE)
# A whole year is under 100 MB.
LARGEST_FILE = 2**31
# A properly quoted cell may hold tabs or line breaks. With both, it is two bare quotes and the rows between.
OPENS_WITH_QUOTE = re.compile(
    r'"(?<![^\t\n]")(?:(?:(?:[^"\r\n]|"")*+|(?:[^"\t]|"")*+)"(?![^\t\r\n])|([^\t\r\n]*))'
)


def find_files(source: Path) -> list[Path]:
    """The file that `source` is, or the tables in that folder and in the folders directly below it."""
    if not source.is_dir():
        return [source]
    found = [
        path
        for path in sorted([*source.glob("*"), *source.glob("[!.]*/*")])
        if (TABBED.fullmatch(path.name) or OTHER_TABLE.fullmatch(path.name))
        and not NOT_VISITS.match(path.name)
    ]
    if not found:
        raise UserError(
            f"{source} holds no TSV, CSV or XLSX file of NEISS visits. Give a yearly file such as "
            "neiss2022.tsv, an export of the query builder, or a folder of them."
        )
    return found


def read_visits(source: object) -> pd.DataFrame:
    """One file as a table of text. Tab-separated files are Latin-1, as the publisher writes them."""
    if not (isinstance(source, Path) and TABBED.fullmatch(source.name)):
        return read_table(source)
    try:
        with pa.input_stream(source, "gzip" if source.suffix.lower() == ".gz" else None) as stream:
            data = stream.read(LARGEST_FILE)
    except OSError:
        raise UserError(f"{source} is cut off, damaged or not readable. Download it again.") from None
    if len(data) == LARGEST_FILE:
        raise UserError(f"{source} is over the limit of {LARGEST_FILE:,} bytes. Give a folder of years.")
    return read_delimited(OPENS_WITH_QUOTE.sub(_closed, data.decode("latin-1")).encode(), str(source))


def _closed(cell: re.Match[str]) -> str:
    """Put quotes around a cell that opens with a bare one, which would otherwise swallow the next rows."""
    if cell[1] is None:
        return cell[0]
    return '"""' + cell[1].replace('"', '""') + '"'
