"""Turns a long table of measurements into means over equal steps of a window."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.contract.records import Series
from fairbench.support.errors import UserError

Ranges = Mapping[str, tuple[float, float]]

UNCHECKED = (-np.inf, np.inf)
# Twenty minutes is no exact number of hours, yet must fall in the step that starts then.
EDGE_TOLERANCE = 1e-9


class BinnedMeans:
    """The mean of each variable in each step of `0 <= hours < window_hours`, gathered block by block.

    `ranges` gives the lowest and highest possible value, both kept. A variable without one is not checked.
    """

    def __init__(
        self, *, records: int, variables: Sequence[str], ranges: Ranges, window_hours: float, steps: int
    ) -> None:
        self.variables = tuple(variables)
        self.window_hours, self.steps = window_hours, steps
        self.low, self.high = np.array([ranges.get(name, UNCHECKED) for name in variables]).reshape(-1, 2).T
        self.shape = (records, steps, len(variables))
        self.sums = np.zeros(np.prod(self.shape))
        self.sizes = np.zeros(np.prod(self.shape), dtype=np.int32)
        self.dropped: Counter[str] = Counter()

    def add(self, record: np.ndarray, hours: np.ndarray, variable: np.ndarray, value: np.ndarray) -> None:
        """`record` and `variable` are positions. An infinite value counts as impossible."""
        inside = (hours >= 0) & (hours < self.window_hours)
        measured = inside & ~np.isnan(value)
        kept = measured & np.isfinite(value) & (value >= self.low[variable]) & (value <= self.high[variable])
        self.dropped["Measurements outside the window"] += int((~inside).sum())
        self.dropped["Measurements without a value"] += int((inside & ~measured).sum())
        impossible = np.bincount(variable[measured & ~kept], minlength=len(self.variables))
        for name, count in zip(self.variables, impossible.tolist(), strict=True):
            self.dropped[f"Impossible values dropped: {name}"] += count

        step = (hours[kept] * self.steps / self.window_hours + EDGE_TOLERANCE).astype(np.int64)
        cell = np.ravel_multi_index(
            (record[kept], np.minimum(step, self.steps - 1), variable[kept]), self.shape
        )
        np.add.at(self.sums, cell, value[kept])
        np.add.at(self.sizes, cell, np.int32(1))

    def series(self) -> Series:
        values = np.full(len(self.sums), np.nan, dtype=np.float32)
        np.divide(self.sums, self.sizes, out=values, where=self.sizes > 0)
        return Series(values.reshape(self.shape), self.variables)

    def counts(self) -> dict[str, int]:
        """What was dropped, for `Cohort.counts`."""
        return dict(+self.dropped)


def bin_series(
    long: pd.DataFrame,
    *,
    records: int,
    variables: Sequence[str],
    ranges: Ranges,
    window_hours: float = 24,
    steps: int = 12,
) -> tuple[Series, dict[str, int]]:
    """`BinnedMeans` of one table of `record` (a position), `hours`, `variable` (a name) and `value`."""
    codes, names = pd.factorize(long["variable"], use_na_sentinel=False)
    variable = pd.Index(variables).get_indexer(names)[codes]
    if (variable < 0).any():
        raise ValueError("the long table has a variable that is not among `variables`")
    hours, value = (long[name].to_numpy(dtype=np.float64, na_value=np.nan) for name in ("hours", "value"))
    means = BinnedMeans(
        records=records, variables=variables, ranges=ranges, window_hours=window_hours, steps=steps
    )
    means.add(long["record"].to_numpy(dtype=np.int64), hours, variable, value)
    return means.series(), means.counts()


def read_ranges(path: Path) -> dict[str, tuple[float, float]]:
    """Possible values from a TOML file of lines such as `heart_rate = [1, 300]`."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid UTF-8 TOML: {error}.") from None
    ranges = {}
    for name, ends in entries.items():
        match ends:
            case [int() | float() as low, int() | float() as high] if low <= high:
                ranges[name] = (float(low), float(high))
            case _:
                raise UserError(f"{path}: write the range of {name!r} as {name} = [LOWEST, HIGHEST].")
    return ranges
