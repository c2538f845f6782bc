"""Finds a source's tables in the user's folder, and says at once everything that is lacking."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from fairbench import UserError

from .archives import is_zip, members, open_file, size_of
from .blocks import COPY_AGAIN, has_rows, header
from .scanning import Scan, SourceTable

DEEPEST = 6
TABLE_FILE = re.compile(r"(?P<stem>.+?)\.([ct]sv|[ct]sv\.gz|parquet)", re.IGNORECASE)
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
# A table and a column that only this source has.
SIGNATURES = {
    "mimic4": ("MIMIC-IV", "patients", "anchor_age"),
    "mimic3": ("MIMIC-III", "patients", "dob"),
    "starr": ("OMOP", "person", "person_id"),
}


class Folder:
    """Tables are matched by name, in any letter case and at any depth. With none, zip files are searched."""

    def __init__(self, root: object, *, sharded: bool = False) -> None:
        if not isinstance(root, Path) or not (root.is_dir() or is_zip(root)):
            given = root if isinstance(root, Path | str) else "The data given"
            raise UserError(f"{given} is not a folder or a zip file. Give the one that holds the tables.")
        self.root, self.sharded = root, sharded
        self.paths = sorted(_walk(root)) if root.is_dir() else [root]
        if not any(TABLE_FILE.fullmatch(path.name) for path in self.paths):
            self.paths = sorted(
                file for path in self.paths for file in (members(path) if is_zip(path) else [path])
            )
        self.stems = {
            path: found["stem"].lower() for path in self.paths if (found := TABLE_FILE.fullmatch(path.name))
        }

    def files(self, name: str) -> list[Path]:
        """The table's one file, or its shards; none if it is absent."""
        shards = [path for path in self.stems if self.sharded and self._is_shard(path, name)]
        single = [path for path, stem in self.stems.items() if stem == name and path not in shards]
        if len(single) == 2 and _is_unpacked_copy(*single):
            single = single[:1]
        copies = single + list({(path.parent, path.suffix): path for path in shards}.values())
        if len(copies) > 1:
            raise UserError(
                f"The table {name} is there twice: {copies[0]} and {copies[1]}. "
                "Move one away, or give the folder of one release."
            )
        _check_numbering([self.stems[path] for path in shards], shards)
        return single or shards

    def has_rows(self, table: SourceTable) -> bool:
        return any(has_rows(path) for path in self.files(table.name))

    def scan(self, table: SourceTable, **where: ArrayLike) -> Scan:
        return Scan(table, self.files(table.name), where)

    def read_keyed(self, table: SourceTable, key: str) -> pd.DataFrame:
        """A whole table that has one row for each value of `key`."""
        rows = self.scan(table).frame()
        if repeats := int(rows[key].duplicated().sum()):
            raise UserError(f"{self.files(table.name)[0]} repeats a {key} in {repeats:,} rows. {COPY_AGAIN}")
        return rows

    def lacks(self, required: Sequence[SourceTable], optional: Sequence[SourceTable] = ()) -> list[str]:
        """The required tables that are absent, and the columns absent from any table that is there."""
        found = []
        for table in [*required, *optional]:
            files = self.files(table.name)
            if not files and table in required:
                forms = (
                    ".csv, .csv.gz, .parquet, or a folder of shards" if self.sharded else ".csv or .csv.gz"
                )
                found.append(f"the table {table.name} ({table.name}{forms})")
            for path in files:
                names = header(path)
                if absent := [name for name in table.columns if name not in names]:
                    columns = "the columns" if len(absent) > 1 else "the column"
                    found.append(f"{columns} {', '.join(absent)} in {path.relative_to(self.root)}")
                    break
        return found

    def refuse(self, dataset: str, lacks: Sequence[str], cure: str) -> UserError:
        """The error for a folder that `dataset` cannot read, which may well be another source."""
        title = SIGNATURES[dataset][0]
        held = [name for name, (_, table, column) in SIGNATURES.items() if self._holds(table, column)]
        if held and dataset not in held:
            other, table, column = SIGNATURES[held[0]]
            return UserError(
                f"{self.root} holds {other}, not {title}: {self.files(table)[0].name} has the column "
                f"{column}. Use --dataset {held[0]}, or give the {title} folder."
            )
        archives = [path.name for path in self.paths if path.name.lower().endswith(ARCHIVES)]
        if archives and not held:
            return UserError(f"{self.root} holds the archive {archives[0]} but no tables. Unpack it first.")
        listed = "".join(f"\n  - {lack}" for lack in lacks)
        return UserError(f"{self.root} cannot be read as {title}. It lacks:{listed}\n{cure}")

    def _holds(self, table: str, column: str) -> bool:
        return any(column in header(path) for path in self.files(table)[:1])

    def _is_shard(self, path: Path, name: str) -> bool:
        in_own_folder = path.parent != self.root and path.parent.name.lower() == name
        return in_own_folder or bool(re.fullmatch(rf"{name}[-_]?\d{{3,}}", self.stems[path]))


def _walk(root: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(root, followlinks=True):
        too_deep = len(Path(parent).relative_to(root).parts) >= DEEPEST
        folders[:] = [] if too_deep else [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _is_unpacked_copy(plain: Path, packed: Path) -> bool:
    """A gzip file ends with the size of its content, modulo 2**32."""
    if packed.suffix.lower() != ".gz" or packed.with_suffix("") not in (plain, plain.parent):
        return False
    with open_file(packed) as file:
        file.seek(max(0, size_of(packed) - 4))
        return int.from_bytes(file.read(), "little") == size_of(plain) % 2**32


def _check_numbering(stems: Sequence[str], shards: Sequence[Path]) -> None:
    """BigQuery numbers its shards from 0 in twelve digits, so a gap is a file that was not copied."""
    numbers = {int(found[1]) for stem in stems if (found := re.search(r"(?<!\d)(0\d{11})$", stem))}
    if absent := set(range(len(numbers))) - numbers:
        raise UserError(f"Shard {min(absent):012} is missing beside {shards[0]}. Copy the whole export.")
