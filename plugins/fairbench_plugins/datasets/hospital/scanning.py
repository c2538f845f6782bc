"""Streams the wanted rows and columns of tables of any size, in constant memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from fairbench import UserError, track

from .archives import size_of
from .blocks import COPY_AGAIN, BadRowError, Block, blocks
from .cells import ARROW, ID, Kind, column

# One thread inflates a file, and it cannot feed more parsers than this.
PARSERS = min(4, os.cpu_count() or 1)
BLOCKS_AT_ONCE = 8
LARGEST_LOOKUP = 1 << 25
SPREADSHEET_ROWS = (1 << 20) - 1
MEGABYTE = 1 << 20


@dataclass(frozen=True)
class SourceTable:
    """The columns that are read from a table. An `optional` one reads as blank where a file lacks it."""

    name: str
    columns: Mapping[str, Kind]
    optional: Mapping[str, Kind] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {**self.columns, **self.optional}


class Scan:
    """The rows of a table whose id columns hold one of the values in `where`, a block at a time.

    A key such as `a|b` asks for the value in either column.
    """

    def __init__(self, table: SourceTable, files: Sequence[Path], where: Mapping[str, ArrayLike]) -> None:
        self.table, self.files = table, files
        self.where = {names: _membership(ids) for names, ids in where.items()}
        self.size = sum(map(size_of, files))
        self.bytes_read = 0

    def __iter__(self) -> Iterator[pa.Table]:
        with ThreadPoolExecutor(PARSERS) as pool:
            for path in self.files:
                rows_before = 0
                for parsed in self._parsing(path, pool):
                    try:
                        rows, kept = parsed.result()
                    except BadRowError as bad:
                        place = f"{path}, data row {rows_before + bad.row + 1}"
                        raise UserError(f"{place}: {bad.cause}. {bad.cure}") from None
                    rows_before += rows
                    yield kept
                if rows_before == SPREADSHEET_ROWS:
                    raise UserError(
                        f"{path} has exactly the {rows_before:,} data rows that a spreadsheet holds, so one "
                        f"has cut it off. {COPY_AGAIN}"
                    )

    def frame(self) -> pd.DataFrame:
        """All the rows at once."""
        empty = pa.schema({name: ARROW[kind] for name, kind in self.table.kinds.items()}).empty_table()
        return pa.concat_tables([empty, *self]).to_pandas()

    def _parsing(self, path: Path, pool: ThreadPoolExecutor) -> Iterator[Future[tuple[int, pa.Table]]]:
        start = self.bytes_read
        ahead: deque[Future[tuple[int, pa.Table]]] = deque()
        for block, position in blocks(path, list(self.table.kinds)):
            self.bytes_read = start + position
            ahead.append(pool.submit(self._select, block))
            if len(ahead) > PARSERS:
                yield ahead.popleft()
        yield from ahead

    def _select(self, block: Block) -> tuple[int, pa.Table]:
        """Filter first, so that times and numbers are converted for the few rows that are kept."""
        raw, kinds = block(), self.table.kinds
        rows = np.arange(len(raw))
        if any(raw[name].null_count for name, kind in kinds.items() if kind is ID):
            rows = np.flatnonzero(np.any([cells.is_valid().to_numpy() for cells in raw.columns], axis=0))
        for names, is_wanted in self.where.items():
            ids = [column(raw, name, kinds[name], rows).to_numpy() for name in names.split("|")]
            rows = rows[reduce(np.logical_or, map(is_wanted, ids))]
        return len(raw), pa.table({name: column(raw, name, kind, rows) for name, kind in kinds.items()})


Reader = tuple[Scan, Callable[[pa.Table], None]]


def read_together(readers: Sequence[Reader]) -> None:
    """Run scans at the same time. Each one's function gets its blocks, always on the calling thread."""
    names = ", ".join(scan.table.name for scan, _ in readers)
    total = sum(scan.size for scan, _ in readers) // MEGABYTE
    for _ in track(_megabytes(readers), f"Reading {names} (MB)", total):
        pass


def _megabytes(readers: Sequence[Reader]) -> Iterator[int]:
    shown = 0
    with ThreadPoolExecutor(len(readers)) as pool:
        streams = [(_gathered(scan), take) for scan, take in readers]
        running = {pool.submit(next, stream, None): (stream, take) for stream, take in streams}
        while running:
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                stream, take = running.pop(finished)
                if (rows := finished.result()) is not None:
                    running[pool.submit(next, stream, None)] = stream, take
                    if len(rows):
                        take(rows)
            reached = sum(scan.bytes_read for scan, _ in readers) // MEGABYTE
            yield from range(shown, reached)
            shown = max(shown, reached)


def _gathered(scan: Scan) -> Iterator[pa.Table]:
    """Few rows of a block are kept, and handing them on has a fixed cost."""
    remaining = iter(scan)
    while several := list(islice(remaining, BLOCKS_AT_ONCE)):
        yield pa.concat_tables(several)


def _membership(ids: ArrayLike) -> Callable[[np.ndarray], np.ndarray]:
    """Tests for being among these ids: by a lookup table where they are small, as MIMIC's are."""
    wanted = np.unique(np.asarray(ids, np.int64))
    if len(wanted) and (wanted[0] < 0 or wanted[-1] > LARGEST_LOOKUP):
        return lambda values: wanted.take(np.searchsorted(wanted, values), mode="clip") == values
    # Ids beyond either end are clipped to a slot that is never set.
    lookup = np.zeros(wanted.max(initial=0) + 3, bool)
    lookup[wanted + 1] = True
    return lambda values: lookup.take(values + 1, mode="clip")
