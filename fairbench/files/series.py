"""Turns a long table of measurements into means over equal steps of a window."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.data import Series
from fairbench.errors import UserError

Ranges = Mapping[str, tuple[float, float]]


def bin_series(
    long: pd.DataFrame,
    *,
    records: int,
    variables: Sequence[str],
    ranges: Ranges,
    window_hours: float = 24,
    steps: int = 12,
) -> tuple[Series, dict[str, int]]:
    """The mean of each variable in each step of `0 <= hours < window_hours`, and counts of what was dropped.

    `long` has the columns `record` (a position), `hours`, `variable` (one of `variables`) and `value`.
    `ranges` gives the lowest and highest possible value, both kept. A variable without one is not checked.
    """
    codes, names = pd.factorize(long["variable"], use_na_sentinel=False)
    variable = pd.Index(variables).get_indexer(names)[codes]
    if (variable < 0).any():
        raise ValueError("the long table has a variable that is not among `variables`")
    hours, value = (long[name].to_numpy(dtype=np.float64, na_value=np.nan) for name in ("hours", "value"))
    low, high = np.array([ranges.get(name, (-np.inf, np.inf)) for name in variables]).reshape(-1, 2).T

    inside = (hours >= 0) & (hours < window_hours)
    measured = inside & np.isfinite(value)
    kept = measured & (value >= low[variable]) & (value <= high[variable])
    impossible = np.bincount(variable[measured & ~kept], minlength=len(variables))
    counts = {
        "Measurements outside the window": int((~inside).sum()),
        "Measurements without a value": int((inside & ~measured).sum()),
        **{f"Impossible values of {name}": int(n) for name, n in zip(variables, impossible, strict=True)},
    }

    step = np.minimum((hours[kept] * steps / window_hours).astype(np.int64), steps - 1)
    cell = (long["record"].to_numpy(dtype=np.int64)[kept] * steps + step) * len(variables) + variable[kept]
    size = records * steps * len(variables)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, value[kept], size) / np.bincount(cell, minlength=size)
    values = means.astype(np.float32).reshape(records, steps, len(variables))
    return Series(values, tuple(variables)), {what: count for what, count in counts.items() if count}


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
