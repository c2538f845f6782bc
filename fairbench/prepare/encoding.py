"""One encoder per modality: built from training rows, then applied to any."""

import numpy as np
import pandas as pd

from fairbench.prepare.mice import Mice
from fairbench.prepare.scaling import Scaler


class SeriesImputer:
    """Standardises and imputes `[records, steps, variables]`."""

    def __init__(self, training: np.ndarray, mice_rounds: int) -> None:
        self.scaler = Scaler(training)
        self.mice = Mice(self.scaler.transform(training), mice_rounds)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self.mice.transform(self.scaler.transform(values))


class NoteEncoder:
    """Standardises embeddings. A record with no note is NaN going in, and zero coming out."""

    def __init__(self, training: np.ndarray) -> None:
        self.scaler = Scaler(training)

    def transform(self, embeddings: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.scaler.transform(embeddings), copy=False)


class TableEncoder:
    """Quantities are standardised, imputed and flagged where missing; categories become one-hot.

    A missing category is a level of its own. Rare and unseen levels share the code of all zeros.
    """

    def __init__(self, training: pd.DataFrame, mice_rounds: int, rare_share: float = 0.0) -> None:
        self.quantities = [name for name in training if pd.api.types.is_numeric_dtype(training[name])]
        self.levels = {
            name: _common_levels(training[name], rare_share)
            for name in training
            if name not in self.quantities
        }
        numbers = self._numbers(training)
        self.flagged = np.isnan(numbers).any(axis=0)
        self.numeric = SeriesImputer(numbers[:, None], mice_rounds) if self.quantities else None

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        start = len(self.quantities) + int(self.flagged.sum())
        encoded = np.zeros((len(table), start + sum(map(len, self.levels.values()))), dtype=np.float32)
        if self.numeric:
            numbers = self._numbers(table)
            imputed = self.numeric.transform(numbers[:, None])[:, 0]
            encoded[:, :start] = np.hstack([imputed, np.isnan(numbers[:, self.flagged])])
        for name, levels in self.levels.items():
            codes, distinct = pd.factorize(_as_levels(table[name]))
            level = levels.get_indexer(distinct)[codes]
            encoded[np.flatnonzero(level >= 0), start + level[level >= 0]] = 1
            start += len(levels)
        return encoded

    def _numbers(self, table: pd.DataFrame) -> np.ndarray:
        numbers = table[self.quantities].astype(np.float64).to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)


def _as_levels(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("")


def _common_levels(column: pd.Series, rare_share: float) -> pd.Index:
    counts = _as_levels(column).value_counts()
    return counts.index[counts >= min(rare_share * len(column), counts.max())].sort_values()
