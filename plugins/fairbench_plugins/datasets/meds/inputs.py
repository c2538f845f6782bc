"""Turns past events into series, counts and notes. Each gathers batch by batch, in any order."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench import Series
from fairbench.files import BinnedMeans, read_ranges
from fairbench_plugins.datasets.meds import MedsSettings
from fairbench_plugins.datasets.meds.timeline import MICROSECONDS_PER_HOUR, Past, Timeline


class Measurements:
    def __init__(self, timeline: Timeline, codes: pd.Index, settings: MedsSettings) -> None:
        self.codes, self.hours = codes, settings.window_hours
        self.means = BinnedMeans(
            records=len(timeline),
            variables=list(codes),
            ranges=read_ranges(settings.ranges) if settings.ranges else {},
            window_hours=settings.window_hours,
            steps=settings.steps,
        )

    def add(self, past: Past) -> None:
        variable = past.positions_in(self.codes)
        for event, prediction in past.pairs(variable >= 0, self.hours):
            # Hours run backwards from the prediction, so that an event at that very time is inside.
            ago = (past.timeline.times[prediction] - past.time[event]) / MICROSECONDS_PER_HOUR
            self.means.add(prediction, ago, variable[event], past.values[event].astype(np.float64))

    def series(self) -> Series | None:
        backwards = self.means.series()
        return Series(backwards.values[:, ::-1], backwards.variables) if len(self.codes) else None


class Counts:
    """A running sum, to which each event is added at its first prediction and taken off after its last."""

    def __init__(self, timeline: Timeline, codes: pd.Index, settings: MedsSettings) -> None:
        self.codes, self.settings = codes, settings
        self.changes = np.zeros((len(timeline) + 1, len(codes)), dtype=np.int32)

    def add(self, past: Past) -> None:
        column = past.positions_in(self.codes)
        known = column >= 0
        for prediction, change in ((past.first, 1), (past.end(self.settings.history_hours), -1)):
            cell = prediction[known] * len(self.codes) + column[known]
            np.add.at(self.changes.reshape(-1), cell, np.int32(change))

    def table(self) -> pd.DataFrame | None:
        counts = self.changes[:-1].cumsum(axis=0, dtype=np.int32)
        return pd.DataFrame(counts, columns=list(self.codes)) if len(self.codes) else None


class Notes:
    """Joins the distinct texts in each window, oldest first, keeping the latest if they run too long."""

    def __init__(self, timeline: Timeline, settings: MedsSettings) -> None:
        self.size, self.settings = len(timeline), settings
        self.shortened = np.zeros(self.size, dtype=bool)
        self._found: list[pd.DataFrame] = []

    def add(self, past: Past, chosen: np.ndarray) -> None:
        if not self.settings.note_characters:
            return
        text = pc.utf8_trim_whitespace(past.events["text_value"])
        # Beside a number, the text only repeats it. Without a letter, it is a reading or a blanked value.
        worded = pc.match_substring_regex(text, r"\pL").fill_null(False).to_numpy() & np.isnan(past.values)
        position, distinct = pd.factorize(pd.Series(text, dtype="string"), sort=True)
        for event, prediction in past.pairs(chosen & worded, self.settings.window_hours):
            # Texts are fetched last, since with hourly predictions each is in many windows.
            found = pd.DataFrame(
                {"prediction": prediction, "time": past.time[event], "text": position[event]}
            )
            kept = self._latest(found, distinct.str.len().to_numpy(dtype=np.int64))
            self._found.append(kept.assign(text=distinct[kept["text"]].array))

    def texts(self) -> list[str] | None:
        if not any(map(len, self._found)):
            return None
        found = pd.concat(self._found, ignore_index=True)
        position, distinct = pd.factorize(found["text"], sort=True)
        kept = self._latest(found.assign(text=position), distinct.str.len().to_numpy(dtype=np.int64))
        offsets = np.searchsorted(kept["prediction"], np.arange(self.size + 1))
        lines = pa.LargeListArray.from_arrays(offsets, pa.array(distinct[kept["text"]], pa.large_string()))
        return pc.binary_join(lines, pa.scalar("\n", pa.large_string())).to_pylist()

    def _latest(self, found: pd.DataFrame, lengths: np.ndarray) -> pd.DataFrame:
        """`text` is a position in `lengths`."""
        found = found.sort_values(["prediction", "time", "text"])
        found = found.drop_duplicates(["prediction", "text"], keep="last")
        length = pd.Series(lengths[found["text"]], index=found.index)
        by_prediction = length.groupby(found["prediction"])
        fits = by_prediction.transform("sum") - by_prediction.cumsum() < self.settings.note_characters
        self.shortened[found["prediction"][~fits]] = True
        return found[fits]
