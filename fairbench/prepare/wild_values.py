"""Finds values such as 9999 for "not measured", which would flatten all the others when scaled."""

import numpy as np

# A value is wild if the gap between it and the others is this many times their whole range.
GAP = 3.0
# The usual codes for an unknown value need a smaller gap.
CODE_GAP = 0.5
CODES = np.array([99, 999, 9999, 99999, 999999, 9999999, 888, 8888, 9998, 99.9, 999.9, 999.99, 9999.9])
# Wild values are rare, or else they are one or two codes.
MOST_WILD_SHARE, MOST_CODES = 0.01, 2
FEWEST_VALUES = 20


class Fences:
    """For each variable on the last axis, the limits outside which a value is taken as missing."""

    def __init__(self, training: np.ndarray) -> None:
        by_variable = training.reshape(-1, training.shape[-1]).T
        self.low, self.high = np.array([_limits(values) for values in by_variable]).T

    def wild(self, values: np.ndarray) -> np.ndarray:
        return (values < self.low) | (values > self.high)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.wild(values), np.nan, values)


def _limits(values: np.ndarray) -> tuple[float, float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() < FEWEST_VALUES or len(distinct) < 2:
        return -np.inf, np.inf
    distinct = distinct.astype(np.float64)
    # Wild values at the low end would hide those at the high end, so the few lowest are set aside at first.
    aside = max(MOST_CODES, int(np.searchsorted(counts.cumsum(), MOST_WILD_SHARE * counts.sum())))
    aside = min(aside, int(np.searchsorted(counts.cumsum(), counts.sum() / 4)))
    start = len(distinct) - _count_tame(-distinct[::-1], counts[::-1])
    if not start:
        end = aside + _count_tame(distinct[aside:], counts[aside:])
        start = end - _count_tame(-distinct[:end][::-1], counts[:end][::-1])
    end = start + _count_tame(distinct[start:], counts[start:])
    reach = GAP * (distinct[end - 1] - distinct[start])
    low, high = distinct[start] - reach, distinct[end - 1] + reach
    if start:
        low = max(low, (distinct[start - 1] + distinct[start]) / 2)
    if end < len(distinct):
        high = min(high, (distinct[end - 1] + distinct[end]) / 2)
    return low, high


def _count_tame(distinct: np.ndarray, counts: np.ndarray) -> int:
    """How many of these ascending values come before the first wild gap."""
    spans, gaps = distinct[:-1] - distinct[0], distinct[1:] - distinct[:-1]
    total = counts.sum()
    beyond = total - counts.cumsum()[:-1]
    few = beyond <= MOST_WILD_SHARE * total
    few[-MOST_CODES:] = True
    for last in np.flatnonzero(few & (gaps > CODE_GAP * spans) & (spans > 0)).tolist():
        far = gaps[last] > GAP * spans[last] or np.isclose(abs(distinct[last + 1]), CODES, 1e-7).any()
        # Where nearly all the others are one value, as doses of zero are, the far ones are the information.
        if far and beyond[last] < total - beyond[last] - counts[: last + 1].max():
            return last + 1
    return len(distinct)
