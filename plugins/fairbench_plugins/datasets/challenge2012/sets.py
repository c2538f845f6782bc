"""Finds the challenge's sets and reads their one-file-per-stay records, without extracting archives."""

import gzip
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

SET_NAME = re.compile(r"set-([a-z])(\.tar\.gz|\.tgz|\.tar|\.zip)?", re.IGNORECASE)
STAY_NAME = re.compile(r"\d+\.txt")
HEADER = b"Time,Parameter,Value"
LARGEST_SET = 2**29
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Set:
    letter: str
    stays: Path
    outcomes: Path


def find_sets(source: Path) -> list[Set]:
    """The sets in a folder or the one below it, or the single set that `source` is."""
    inside = sorted([*source.glob("*"), *source.glob("*/[sS][eE][tT]-*")])
    candidates = [source] if SET_NAME.fullmatch(source.name) else inside
    found: dict[str, Set] = {}
    for path in candidates:
        if (name := SET_NAME.fullmatch(path.name)) and (letter := name[1].lower()) not in found:
            found[letter] = Set(letter, path, _outcomes(path, letter))
    if not found:
        raise UserError(
            f"{source} holds no set-a, set-b or set-c, as an archive or a folder. "
            "Give the folder that does, or leave out --data to download them."
        )
    return [found[letter] for letter in sorted(found)]


def _outcomes(stays: Path, letter: str) -> Path:
    for path in sorted([*stays.parent.iterdir(), *stays.glob("[oO]*")]):
        if path.name.lower() == f"outcomes-{letter}.txt":
            return path
    raise UserError(f"{stays} has no Outcomes-{letter}.txt beside it. Download it, or move that set away.")


def read_stays(path: Path) -> tuple[list[str], pd.DataFrame]:
    """The stays' ids, and their rows as one table of text, with each row's `stay` as a position."""
    bodies: dict[str, bytes] = {}
    try:
        for name, data in _files(path):
            header, _, body = data.removeprefix(b"\xef\xbb\xbf").partition(b"\n")
            body = body.rstrip() + b"\n"
            if header.strip().lower() != HEADER.lower() or body.count(b",") != 2 * body.count(b"\n"):
                raise UserError(f"{name} in {path} is cut off or not a stay's record. Download it again.")
            bodies[name.removesuffix(".txt")] = body
    except DAMAGE:
        raise UserError(f"{path} is cut off, damaged or not an archive. Download it again.") from None
    if not bodies:
        raise UserError(f"{path} holds no stays, which are files such as 132539.txt. Download it again.")
    ids = sorted(bodies)
    # One parse of them all is far quicker than thousands of small ones.
    table = read_delimited(b"".join([HEADER, b"\n", *(bodies[stay] for stay in ids)]), str(path))
    ends = np.cumsum([bodies[stay].count(b"\n") for stay in ids])
    return ids, table.assign(stay=np.searchsorted(ends, table.index - 2, side="right"))


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    unpacked = 0

    def is_stay(name: str, size: int) -> bool:
        nonlocal unpacked
        unpacked += size
        if unpacked > LARGEST_SET:
            raise UserError(f"{path} is over {LARGEST_SET:,} bytes unpacked, so it is not a challenge set.")
        return bool(STAY_NAME.fullmatch(PurePosixPath(name).name))

    if path.is_dir():
        for file in path.rglob("*.txt"):
            if is_stay(file.name, file.stat().st_size):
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
