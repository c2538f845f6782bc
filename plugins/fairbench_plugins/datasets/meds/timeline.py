"""Matches events to the predictions that may use them. This is the one place where the future is cut off."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MICROSECONDS_PER_HOUR = 3_600_000_000
# The time of a static event: before all others, with room to add to it.
ALWAYS = -(2**62)
PAIRS_PER_BLOCK = 2**20


class Timeline:
    """Predictions, sorted by subject and time, so that those which use an event are consecutive."""

    def __init__(self, predictions: pd.DataFrame) -> None:
        self.subject, subjects = pd.factorize(predictions["subject"])
        self.subjects = pd.Index(subjects)
        self.times = predictions["time"].to_numpy(dtype="datetime64[us]").astype(np.int64)
        self._distinct_times = np.unique(self.times)
        self._keys = self._key(self.subject, self.times)
        self.ends = np.bincount(self.subject).cumsum()

    def __len__(self) -> int:
        return len(self.times)

    def first_from(self, subject: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The subject's first prediction at or after each time, or else the one past their last."""
        return np.searchsorted(self._keys, self._key(subject, time))

    def past(self, events: pa.Table) -> "Past":
        """The events that some prediction may use. MEDS allows those up to and including its time."""
        subject = self.subjects.get_indexer(events["subject_id"].to_numpy())
        time = events["time"].cast(pa.int64()).fill_null(ALWAYS).to_numpy()
        rows = np.flatnonzero(subject >= 0)
        first = self.first_from(subject[rows], time[rows])
        usable = first < self.ends[subject[rows]]
        rows = rows[usable]
        return Past(self, events.take(rows), subject[rows], time[rows], first[usable])

    def _key(self, subject: np.ndarray, time: np.ndarray) -> np.ndarray:
        return subject * (len(self._distinct_times) + 1) + np.searchsorted(self._distinct_times, time)


@dataclass(frozen=True)
class Past:
    """A batch of events, each with the `first` prediction that may use it."""

    timeline: Timeline
    events: pa.Table
    subject: np.ndarray
    time: np.ndarray
    first: np.ndarray

    @cached_property
    def codes(self) -> tuple[np.ndarray, pd.Series]:
        """Each event's position in the distinct codes, and those."""
        encoded = pc.dictionary_encode(self.events["code"].combine_chunks())
        return encoded.indices.to_numpy(), pd.Series(encoded.dictionary, dtype="string")

    @cached_property
    def values(self) -> np.ndarray:
        """Each event's number, or NaN."""
        return self.events["numeric_value"].to_numpy()

    def matching(self, pattern: str) -> np.ndarray:
        """Which events have a code that starts with this regular expression, in any letter case."""
        positions, codes = self.codes
        return codes.str.match(pattern, case=False).to_numpy(dtype=bool)[positions]

    def positions_in(self, vocabulary: pd.Index) -> np.ndarray:
        """The position of each event's code, or -1."""
        positions, codes = self.codes
        return vocabulary.get_indexer(codes)[positions]

    def end(self, hours: float | None) -> np.ndarray:
        """For each event, the first prediction for which it is this old or more. Static events never age."""
        never = self.timeline.ends[self.subject]
        if hours is None:
            return never
        too_old = self.timeline.first_from(self.subject, self.time + round(hours * MICROSECONDS_PER_HOUR))
        return np.where(self.time == ALWAYS, never, too_old)

    def pairs(self, chosen: np.ndarray, hours: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each chosen, dated event with each prediction whose window holds it, in blocks of bounded size."""
        events = np.flatnonzero(chosen & (self.time != ALWAYS))
        sizes = (self.end(hours) - self.first)[events]
        cuts = np.flatnonzero(np.diff(sizes.cumsum() // PAIRS_PER_BLOCK)) + 1
        for some, size in zip(np.split(events, cuts), np.split(sizes, cuts), strict=True):
            event = np.repeat(some, size)
            yield event, self.first[event] + np.arange(len(event)) - np.repeat(size.cumsum() - size, size)
