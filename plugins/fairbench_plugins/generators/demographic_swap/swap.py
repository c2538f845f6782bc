"""Draws another group uniformly, then the value of a training patient in that group."""

import numpy as np
import pandas as pd

QUARTILES = (0.25, 0.5, 0.75)


class DemographicSwap:
    def __init__(self, age_band: int) -> None:
        self.age_band = age_band
        self.columns: dict[str, _Column] = {}

    def fit(self, values: pd.DataFrame, *, seed: int, device: str) -> None:
        self.columns = {
            name: _Column(column.dropna(), self._band_edges(column)) for name, column in values.items()
        }

    def generate(self, values: pd.DataFrame, *, seed: int, device: str) -> pd.DataFrame:
        random = np.random.default_rng(seed)
        swapped = values.copy()
        for name, column in values.items():
            swapped[name] = self.columns[name].swap(column, random)
        return swapped

    def _band_edges(self, column: pd.Series) -> np.ndarray | None:
        """Where a quantity is cut into groups; None for a category."""
        if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
            return None
        known = column.dropna().to_numpy(dtype=float)
        distinct = np.unique(known)
        if column.name == "age":
            starts = np.unique(distinct // self.age_band) * self.age_band
            # A cohort inside one band, such as infants, is cut like any other quantity.
            if len(starts) > 1:
                return starts[1:]
        if len(distinct) <= len(QUARTILES) + 1:
            return distinct[1:]
        return np.quantile(known[known > distinct[0]], QUARTILES, method="lower")


class _Column:
    """The known training values of one attribute, sorted by group."""

    def __init__(self, known: pd.Series, edges: np.ndarray | None) -> None:
        self.edges = edges
        keys = self._keys(known)
        self.groups = pd.Index(sorted(set(keys), key=str))
        group = self.groups.get_indexer(keys)
        self.donors = known.iloc[np.argsort(group, kind="stable")]
        self.sizes = np.bincount(group, minlength=len(self.groups))
        self.starts = np.cumsum(self.sizes) - self.sizes

    def _keys(self, column: pd.Series) -> np.ndarray:
        if self.edges is None:
            return column.to_numpy(dtype=object)
        return np.searchsorted(self.edges, column.to_numpy(dtype=float, na_value=np.nan), side="right")

    def swap(self, column: pd.Series, random: np.random.Generator) -> pd.Series:
        count = len(self.groups)
        if count == 0:
            return column
        own = np.where(column.isna(), -1, self.groups.get_indexer(self._keys(column)))
        # A missing or unseen value belongs to no group, so every group is another one.
        other = (own + random.integers(1, max(count, 2), len(own))) % count
        group = np.where(own < 0, random.integers(0, count, len(own)), other)
        donor = self.starts[group] + random.integers(0, self.sizes[group])
        return self.donors.iloc[donor].set_axis(column.index)
