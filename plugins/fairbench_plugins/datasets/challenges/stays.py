"""Reads a set of one file per stay, from a folder or from an archive that is never extracted."""

import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import read_delimited

LARGEST_SET = 2**29
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
)


@dataclass(frozen=True)
class StayFormat:
    name: re.Pattern[str]
    example: str
    """A file's name, for messages."""
    header: bytes
    separator: bytes


def read_stays(path: Path, form: StayFormat) -> tuple[list[str], pd.DataFrame]:
    """The stays' ids, and their rows as one table of text, with each row's `stay` as a position."""
    per_row = form.header.count(form.separator)
    bodies: dict[str, bytes] = {}
    try:
        for name, data in _files(path, form.name):
            header, _, body = data.removeprefix(b"\xef\xbb\xbf").partition(b"\n")
            body = body.rstrip() + b"\n"
            whole = body.count(form.separator) == per_row * body.count(b"\n")
            if header.strip().lower() != form.header.lower() or not whole:
                raise UserError(f"{name} in {path} is cut off or not a stay's record. Download it again.")
            bodies[PurePosixPath(name).stem] = body
    except DAMAGE:
        raise UserError(f"{path} is cut off, damaged or not an archive. Download it again.") from None
    if not bodies:
        raise UserError(f"{path} holds no stays, which are files such as {form.example}. Download it again.")
    ids = sorted(bodies)
    # One parse of them all is far quicker than thousands of small ones.
    table = read_delimited(b"".join([form.header, b"\n", *(bodies[stay] for stay in ids)]), str(path))
    ends = np.cumsum([bodies[stay].count(b"\n") for stay in ids])
    return ids, table.assign(stay=np.searchsorted(ends, table.index - 2, side="right"))


def first_bad_row(stay: np.ndarray, bad: np.ndarray) -> tuple[int, int]:
    """The stay of the first bad row, and the row's number in that stay's own file."""
    first = int(np.argmax(bad))
    return stay[first], first - int(np.searchsorted(stay, stay[first])) + 2


def _files(path: Path, stay_name: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    unpacked = 0

    def is_stay(name: str, size: int) -> bool:
        nonlocal unpacked
        unpacked += size
        if unpacked > LARGEST_SET:
            raise UserError(f"{path} is over {LARGEST_SET:,} bytes unpacked, so it is not a challenge set.")
        return bool(stay_name.fullmatch(PurePosixPath(name).name))

    if path.is_dir():
        for file in path.rglob("*"):
            if stay_name.fullmatch(file.name) and is_stay(file.name, file.stat().st_size):
                yield file.name, file.read_bytes()
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if is_stay(entry.filename, entry.file_size):
                    yield PurePosixPath(entry.filename).name, archive.read(entry)
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                if (
                    is_stay(member.name, member.size)
                    and member.isfile()
                    and (data := tar.extractfile(member))
                ):
                    yield PurePosixPath(member.name).name, data.read()
