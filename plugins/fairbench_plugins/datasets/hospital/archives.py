"""Reads the files of a zip archive in place, under paths such as `export.zip/person.csv`."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from fairbench import UserError


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def members(archive: Path) -> list[Path]:
    """Its files, apart from hidden ones."""
    with _unzipped(archive) as (_, entries):
        return [
            path
            for path in entries
            if not any(part.startswith(".") for part in path.relative_to(archive).parts)
        ]


def size_of(path: Path) -> int:
    if archive := _archive_of(path):
        with _unzipped(archive) as (_, entries):
            return entries[path].file_size
    return path.stat().st_size


@contextmanager
def open_file(path: Path) -> Iterator[BufferedIOBase]:
    if archive := _archive_of(path):
        with _unzipped(archive) as (opened, entries), opened.open(entries[path]) as member:
            yield cast(BufferedIOBase, member)
    else:
        with path.open("rb") as file:
            yield file


def _archive_of(path: Path) -> Path | None:
    return next(filter(is_zip, path.parents), None)


@contextmanager
def _unzipped(archive: Path) -> Iterator[tuple[zipfile.ZipFile, dict[Path, zipfile.ZipInfo]]]:
    try:
        with zipfile.ZipFile(archive) as opened:
            files = [entry for entry in opened.infolist() if not entry.is_dir()]
            yield opened, {Path(f"{archive}/{entry.filename}"): entry for entry in files}
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise UserError(
            f"{archive} is cut off, damaged, encrypted or packed in a way that cannot be read. "
            "Download it again, or unpack it yourself."
        ) from None
