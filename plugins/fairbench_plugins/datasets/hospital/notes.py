"""The notes of each patient's input window, and the user's choice of their types."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairbench import UserError

from .lists import matching, wordings
from .window import Window

TYPES_SHOWN = 12
# A rarer title may be one patient's own, so it stays out of messages.
FEWEST_OF_A_SHOWN_TYPE = 11


class Notes:
    """Each patient's notes, joined in the order they were written."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.written: list[list[tuple[int, str]]] = [[] for _ in range(len(window))]
        self.dropped: Counter[str] = Counter()
        self.types = NoteTypes()

    def of_wanted_type(self, rows: pd.DataFrame, columns: list[str], is_summary: pd.Series) -> pd.DataFrame:
        """The rows that are no discharge summary, and have a wanted type in one of these columns."""
        others = rows[~is_summary]
        kept = others[self.types.chosen(others[columns])]
        self.dropped["Notes left out for their type"] += len(rows) - len(kept)
        return kept

    def add(
        self, patients: pd.Series, times: pd.Series, texts: pd.Series, stored: pd.Series | None = None
    ) -> None:
        """Keep those inside the window, unless they were `stored` after it."""
        records, moments = self.window.records(patients.to_numpy()), times.to_numpy("datetime64[s]")
        inside, untimed = self.window.holds(records, moments), np.isnat(moments)
        self.dropped["Notes dropped for having no time"] += int(untimed.sum())
        self.dropped["Notes outside the window"] += int((~inside & ~untimed).sum())
        if stored is not None:
            late = inside & self.window.closed_before(records, stored.to_numpy("datetime64[s]"))
            self.dropped["Notes left out as stored after the window closed"] += int(late.sum())
            inside &= ~late
        self._keep(records[inside], moments[inside], texts[inside])

    def add_summaries(self, patients: pd.Series, texts: pd.Series) -> None:
        """Keep them all, after the other notes."""
        records = self.window.records(patients.to_numpy())
        self._keep(records, self.window.end[records], texts)

    def texts(self) -> list[str]:
        """Call once every note has been added."""
        self.types.refuse_unmatched()
        return ["\n\n".join(text for _, text in sorted(notes)) for notes in self.written]

    def _keep(self, records: np.ndarray, times: np.ndarray, texts: pd.Series) -> None:
        for record, time, text in zip(records, times.astype(np.int64), texts.fillna(""), strict=True):
            if text := text.strip():
                self.written[record].append((time, text))
            else:
                self.dropped["Notes without text"] += 1


class NoteTypes:
    """The types of note that a setting asks for. With none, every type is read."""

    def __init__(self, setting: str = "", patterns: Sequence[str] = ()) -> None:
        self.setting, self.patterns = setting, patterns
        self.matched: set[str] = set()
        self.seen: Counter[str] = Counter()

    def chosen(self, types: pd.DataFrame) -> np.ndarray:
        """Which notes have a wanted type in any of these columns."""
        if not self.patterns:
            return np.ones(len(types), bool)
        kept = np.zeros(len(types), bool)
        for _, values in types.items():
            for value, count in values.value_counts().head(TYPES_SHOWN).items():
                self.seen.update(dict.fromkeys(wordings(str(value)), count))
            for pattern in self.patterns:
                found = matching(values, [pattern]).to_numpy()
                if found.any():
                    self.matched.add(pattern)
                    kept |= found
        return kept

    def refuse_unmatched(self) -> None:
        if unmatched := [pattern for pattern in self.patterns if pattern not in self.matched]:
            commonest = self.seen.most_common(TYPES_SHOWN)
            names = ", ".join(repr(name[:60]) for name, count in commonest if count >= FEWEST_OF_A_SHOWN_TYPE)
            raise UserError(
                f"dataset.{self.setting} asks for {unmatched[0]!r}, but no note of the cohort's patients is "
                "of that type, discharge summaries aside. Correct or remove it; * stands for any text."
                + (f" The commonest types are {names}." if names else "")
            )
