"""Each patient's input window, and the measurements and notes that fall in it."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from fairbench import Series, UserError

from .lists import Conversion, Variable
from .settings import HospitalSettings

DAY = np.timedelta64(1, "D")
SECOND = np.timedelta64(1, "s")
MILLIONTHS = 1e6


def end_of_day(times: pd.Series) -> pd.Series:
    """For a bare date. Placed last in its day, a record never comes before the moment it was made."""
    return times.dt.normalize() + DAY - SECOND


class Window:
    """`start <= time < end` for each of the stays, which are sorted by patient."""

    def __init__(self, stays: pd.DataFrame, settings: HospitalSettings) -> None:
        self.patients = stays["patient"].to_numpy()
        self.start = stays["start"].to_numpy("datetime64[s]")
        self.length = np.timedelta64(settings.hours * 3600, "s")
        self.end = self.start + self.length
        self.steps = settings.steps

    def __len__(self) -> int:
        return len(self.patients)

    def records(self, patients: np.ndarray) -> np.ndarray:
        """The positions of patients who are all in the cohort."""
        return np.searchsorted(self.patients, patients)

    def holds(self, records: np.ndarray, times: np.ndarray) -> np.ndarray:
        return (times >= self.start[records]) & (times < self.end[records])


class Means:
    """Range checks, unit conversion and the mean of each bin.

    Sums are whole numbers of millionths, so they are the same in whatever order the rows arrive.
    """

    def __init__(self, window: Window, variables: Mapping[str, Variable], wanted: Iterable[str]) -> None:
        self.window = window
        self.variables = {name: variable for name, variable in variables.items() if name in set(wanted)}
        if not self.variables:
            raise UserError("The code lists leave no variable to read. Give at least one its ids.")
        self.channels: dict[tuple[str, str], int] = {}
        """The number of each variable in each unit that it can be converted from."""
        rules: list[tuple[float, ...]] = []
        for position, (name, variable) in enumerate(self.variables.items()):
            for unit, how in {variable.unit: Conversion(), **variable.other_units}.items():
                self.channels[name, unit] = len(rules)
                rules.append(
                    (position, how.low, how.high, how.offset, how.scale, variable.low, variable.high)
                )
        self.rules = np.array(rules).T
        self.shape = (len(window), window.steps, len(self.variables))
        self.sums = np.zeros(np.prod(self.shape), np.int64)
        self.sizes = np.zeros(np.prod(self.shape), np.int32)
        self.impossible = np.zeros(len(self.variables), np.int64)
        self.dropped: Counter[str] = Counter()

    def add(self, patients: np.ndarray, times: np.ndarray, channels: np.ndarray, values: np.ndarray) -> None:
        """A channel of -1 stands for a unit that cannot be converted."""
        records = self.window.records(patients)
        inside = self.window.holds(records, times)
        numeric = inside & ~np.isnan(values)
        usable = numeric & (channels >= 0)
        self.dropped["Measurements dropped for having no time"] += int(np.isnat(times).sum())
        self.dropped["Measurements dropped for having no number"] += int(inside.sum() - numeric.sum())
        self.dropped["Measurements dropped for an unknown unit"] += int(numeric.sum() - usable.sum())

        records, times, given = records[usable], times[usable], values[usable]
        position, given_low, given_high, offset, scale, low, high = self.rules[:, channels[usable]]
        variables = position.astype(np.intp)
        values = (given + offset) * scale
        possible = (given >= given_low) & (given <= given_high) & (values >= low) & (values <= high)
        self.impossible += np.bincount(variables[~possible], minlength=len(self.variables))

        steps = (times - self.window.start[records]) * self.window.steps // self.window.length
        cells = np.ravel_multi_index((records, steps, variables), self.shape)[possible]
        np.add.at(self.sums, cells, np.rint(values[possible] * MILLIONTHS).astype(np.int64))
        np.add.at(self.sizes, cells, np.int32(1))

    def series(self) -> Series:
        seen = self.sizes > 0
        values = np.full(len(seen), np.nan, np.float32)
        values[seen] = self.sums[seen] / (self.sizes[seen] * MILLIONTHS)
        return Series(values.reshape(self.shape), tuple(self.variables))

    def counts(self) -> dict[str, int]:
        each = zip(self.variables, self.impossible.tolist(), strict=True)
        return {
            "Impossible values dropped": int(self.impossible.sum()),
            **{f"Impossible values dropped: {name}": count for name, count in each if count},
            **+self.dropped,
        }


class Notes:
    """Each patient's notes, joined in the order they were written."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.written: list[list[tuple[int, str]]] = [[] for _ in range(len(window))]
        self.dropped: Counter[str] = Counter()

    def add(self, patients: pd.Series, times: pd.Series, texts: pd.Series) -> None:
        """Keep those inside the window."""
        records, moments = self.window.records(patients.to_numpy()), times.to_numpy("datetime64[s]")
        self.dropped["Notes dropped for having no time"] += int(np.isnat(moments).sum())
        inside = self.window.holds(records, moments)
        self._keep(records[inside], moments[inside], texts[inside])

    def add_summaries(self, patients: pd.Series, texts: pd.Series) -> None:
        """Keep them all, after the other notes."""
        records = self.window.records(patients.to_numpy())
        self._keep(records, self.window.end[records], texts)

    def texts(self) -> list[str]:
        return ["\n\n".join(text for _, text in sorted(notes)) for notes in self.written]

    def _keep(self, records: np.ndarray, times: np.ndarray, texts: pd.Series) -> None:
        for record, time, text in zip(records, times.astype(np.int64), texts.fillna(""), strict=True):
            if text := text.strip():
                self.written[record].append((time, text))
