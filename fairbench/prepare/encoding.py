"""One encoder per modality: built from training rows, then applied to any."""

from itertools import compress

import numpy as np
import pandas as pd

from fairbench.prepare.mice import Mice
from fairbench.prepare.scaling import Scaler
from fairbench.prepare.wild_values import Fences


class SeriesImputer:
    """Standardises and imputes `[records, steps, variables]`. A wild value is imputed too."""

    def __init__(self, training: np.ndarray, mice_rounds: int) -> None:
        self.fences = Fences(training)
        training = self.fences.transform(training)
        self.gaps = np.isnan(training).any(axis=(0, 1))
        """Which variables were ever imputed in training."""
        self.scaler = Scaler(training)
        self.mice = Mice(self.scaler.transform(training), mice_rounds)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self.mice.transform(self.scaler.transform(self.fences.transform(values)))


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
        numeric = training.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(dtype=bool)
        self.quantities = list(training.columns[numeric])
        self.levels = {
            name: _common_levels(training[name], rare_share) for name in training.columns[~numeric]
        }
        self.numeric = (
            SeriesImputer(self._numbers(training)[:, None], mice_rounds) if self.quantities else None
        )
        self.flagged = self.numeric.gaps if self.numeric else np.zeros(0, dtype=bool)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the encoded columns, such as `lactate`, `lactate missing` and `ward=east`."""
        flags = [f"{name} missing" for name in compress(self.quantities, self.flagged)]
        levels = [f"{name}={level}" for name, levels in self.levels.items() for level in levels]
        return (*self.quantities, *flags, *levels)

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        start = len(self.quantities) + int(self.flagged.sum())
        encoded = np.zeros((len(table), start + sum(map(len, self.levels.values()))), dtype=np.float32)
        if self.numeric:
            numbers = self.numeric.fences.transform(self._numbers(table))
            imputed = self.numeric.transform(numbers[:, None])[:, 0]
            encoded[:, :start] = np.hstack([imputed, np.isnan(numbers[:, self.flagged])])
        for name, levels in self.levels.items():
            codes, distinct = pd.factorize(_as_levels(table[name]))
            level = levels.get_indexer(distinct)[codes]
            encoded[np.flatnonzero(level >= 0), start + level[level >= 0]] = 1
            start += len(levels)
        return encoded

    def _numbers(self, table: pd.DataFrame) -> np.ndarray:
        numbers = table[self.quantities].to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)


def _as_levels(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("")


def _common_levels(column: pd.Series, rare_share: float) -> pd.Index:
    counts = _as_levels(column).value_counts()
    return counts.index[counts >= min(rare_share * len(column), counts.max())].sort_values()
