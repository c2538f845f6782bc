"""Each patient's input window, and the measurements that fall in it."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import BinnedMeans

from .lists import Conversion, Variable
from .settings import HospitalSettings

DAY = np.timedelta64(1, "D")
SECOND = np.timedelta64(1, "s")
HOUR = np.timedelta64(1, "h")
GRAIN = 2.0**-24
"""Multiples of this add up exactly, so a mean is the same in whatever order its rows arrive."""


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

    def closed_before(self, records: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """Which rows came too late to be known at the window's end. A blank time is taken on trust."""
        return stored >= self.end[records]


class Means:
    """Converts units and checks ranges, for the mean of each bin."""

    def __init__(self, window: Window, variables: Mapping[str, Variable], wanted: Collection[str]) -> None:
        self.window = window
        self.variables = {name: variable for name, variable in variables.items() if name in wanted}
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
        self.bins = BinnedMeans(
            records=len(window),
            variables=list(self.variables),
            ranges={},
            window_hours=window.length / HOUR,
            steps=window.steps,
        )
        self.dropped: Counter[str] = Counter()

    def add(
        self,
        patients: np.ndarray,
        times: np.ndarray,
        channels: np.ndarray,
        values: np.ndarray,
        stored: np.ndarray | None = None,
    ) -> np.ndarray:
        """Returns the record of each row that was used. Channel -1 is a unit that cannot be converted."""
        records = self.window.records(patients)
        inside, untimed = self.window.holds(records, times), np.isnat(times)
        self.dropped["Measurements dropped for having no time"] += int(untimed.sum())
        self.dropped["Measurements outside the window"] += int((~inside & ~untimed).sum())
        if stored is not None:
            late = inside & self.window.closed_before(records, stored)
            self.dropped["Measurements left out as stored after the window closed"] += int(late.sum())
            inside &= ~late
        usable = inside & (channels >= 0)
        self.dropped["Measurements dropped for an unknown unit"] += int(inside.sum() - usable.sum())

        records, times, given = records[usable], times[usable], values[usable]
        position, given_low, given_high, offset, scale, low, high = self.rules[:, channels[usable]]
        values = (given + offset) * scale
        values[(given < given_low) | (given > given_high) | (values < low) | (values > high)] = np.inf
        hours = (times - self.window.start[records]) / HOUR
        self.bins.add(records, hours, position.astype(np.intp), np.rint(values / GRAIN) * GRAIN)
        return records

    def counts(self) -> dict[str, int]:
        return {**self.bins.counts(), **+self.dropped}
