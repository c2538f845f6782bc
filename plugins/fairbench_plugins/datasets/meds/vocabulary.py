"""Chooses the codes that become inputs."""

from collections import Counter

import numpy as np
import pandas as pd

from fairbench_plugins.datasets.meds import MedsSettings
from fairbench_plugins.datasets.meds.timeline import ALWAYS, Past


class Vocabulary:
    """The commonest codes, among the events that some prediction uses."""

    def __init__(self, settings: MedsSettings) -> None:
        self.settings = settings
        self.measured, self.counted = Tally(), Tally()

    def add(self, past: Past, chosen: np.ndarray) -> None:
        in_window = (past.time != ALWAYS) & (past.first < past.end(self.settings.window_hours))
        self.measured.add(past, chosen & in_window & ~np.isnan(past.values))
        self.counted.add(past, chosen & (past.first < past.end(self.settings.history_hours)))

    def choose(self) -> tuple[pd.Index, pd.Index, int]:
        """The codes of the series, those that are counted, and how many others there are."""
        series = self.measured.ranked()[: self.settings.series]
        others = self.counted.ranked().drop(series, errors="ignore")
        return series, others[: self.settings.counts], len(others[self.settings.counts :])


class Tally:
    """Ranks codes by how many subjects have them. By events, ventilator settings would crowd out the labs."""

    def __init__(self) -> None:
        self.subjects: Counter[str] = Counter()
        self.events: Counter[str] = Counter()
        # MEDS keeps a subject's events together, so only the last subject can go on in the next batch.
        self._last_subject = -1
        self._last_codes: set[str] = set()

    def add(self, past: Past, chosen: np.ndarray) -> None:
        if not chosen.any():
            return
        positions, codes = past.codes
        subject, code = np.divmod(
            pd.unique(past.subject[chosen] * len(codes) + positions[chosen]), len(codes)
        )
        for tally, found in ((self.events, positions[chosen]), (self.subjects, code)):
            tally.update(
                dict(zip(codes.tolist(), np.bincount(found, minlength=len(codes)).tolist(), strict=True))
            )
        self.subjects.subtract(self._last_codes.intersection(codes[code[subject == self._last_subject]]))
        if subject[-1] != self._last_subject:
            self._last_subject, self._last_codes = subject[-1], set()
        self._last_codes.update(codes[code[subject == self._last_subject]])

    def ranked(self) -> pd.Index:
        order = sorted(+self.events, key=lambda code: (-self.subjects[code], -self.events[code], code))
        return pd.Index(order, dtype="string")
