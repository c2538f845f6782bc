"""The Poisson bootstrap: each resample gives every patient a weight with mean and variance 1."""

import base64
import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtr, stdtrit

from fairbench.scoring.observed import Outcomes

TAIL = 0.025
Z = 1.959963984540054
DECIMALS = 6
STORED = 200
STORED_FOR_PARTS = 64
"""How many replicates a result file keeps for a headline figure, and for an attribute or a group."""

DOMINANT_SHARE, DOMINANT_ROWS = 0.25, 20

MOST_PATIENTS_ALONE, BUCKETS = 20_000, 2048
"""A larger cohort is dealt at random into buckets, whose patients share a weight (Chamandy et al. 2012). That
moves a standard error by under 2%, which is less than the luck of 1,000 resamples does."""
_DENSE_SPEED_UP = 32
"""About how many times faster a dense product handles each entry than a sparse one."""

# The Poisson(1) distribution in 256ths, so that one random byte makes one weight.
_WEIGHT_OF_BYTE = bytes(np.repeat(range(6), (94, 95, 46, 16, 4, 1)).tolist())
_WEIGHTS_PER_BATCH = 2_000_000
_WIDEST_BATCH = 250


@dataclass
class Tally:
    """Weighted sums of rows by bin, reduced batch by batch so that memory does not grow with resamples."""

    design: sparse.csc_array | np.ndarray
    reduce: Callable[[np.ndarray], np.ndarray]
    batches: list[np.ndarray] = field(default_factory=list)

    @property
    def replicates(self) -> np.ndarray:
        return np.concatenate(self.batches)


class Resampler:
    """Collects tallies, then fills them in one pass. Weights depend on the seed and the patients alone."""

    def __init__(self, outcomes: Outcomes, seed: int, resamples: int) -> None:
        self.layout, self.seed, self.resamples = outcomes.layout, seed, resamples
        self._labels = outcomes.labels
        self._tallies: list[Tally] = []

    def random(self, purpose: str) -> np.random.Generator:
        """A random stream for this purpose alone, so that adding one metric changes nothing in another."""
        return np.random.default_rng(int.from_bytes(self._derive(purpose)))

    @cached_property
    def _classes(self) -> np.ndarray:
        """Each patient's negative and positive rows, `[2, patients]`."""
        events = np.bincount(self.layout.patient, self._labels == 1)
        return np.array([self.layout.rows_of_patient - events, events], dtype="<i8")

    @cached_property
    def _key(self) -> bytes:
        """The seed, mixed with what only the data's holder knows.

        Stored replicates are weighted sums over patients. Anyone who could repeat the weights could solve
        them for the patients of a small cohort.
        """
        stratum = self.layout.grouping.stratum
        rows_alike = np.bincount(self.layout.patient, np.bincount(stratum)[stratum]).astype("<i8")
        return hashlib.sha256(
            f"{self.seed} ".encode() + self._classes.tobytes() + rows_alike.tobytes()
        ).digest()

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self._key, purpose.encode(), "sha256")

    @property
    def pairing(self) -> str | None:
        return self._derive("pairing").hex()[:16] if self.resamples else None

    @cached_property
    def rarer_class(self) -> float:
        """The patients behind the rarer class, counting as fewer where some hold most of its rows."""
        rows = self._classes[self._classes.any(axis=1)].astype(float)
        return float(np.min(rows.sum(axis=1) ** 2 / (rows**2).sum(axis=1)))

    @cached_property
    def tail(self) -> float:
        """Where to cut a percentile interval: further out, as with t, if few patients carry a class."""
        if not self.resamples:
            return TAIL
        weights = self._classes[self._classes.any(axis=1)].astype(float) ** 2
        patients = np.min(weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1))
        return float(ndtr(stdtrit(patients, TAIL)))

    @property
    def dominated(self) -> bool:
        """Whether one patient holds so much of a class that resampling patients says nothing."""
        if self.layout.most_rows_of_patient <= DOMINANT_ROWS * self.layout.repeats:
            return False
        most, total = self._classes.max(axis=1), self._classes.sum(axis=1)
        return bool(np.any((most > DOMINANT_SHARE * total) & (most > DOMINANT_ROWS * self.layout.repeats)))

    def tally(
        self,
        bins: np.ndarray,
        size: int,
        reduce: Callable[[np.ndarray], np.ndarray],
        values: np.ndarray | None = None,
        rows: np.ndarray | None = None,
    ) -> Tally:
        """Book weighted sums of `values`, or counts, over all rows or the given ones.

        `reduce` maps the sums `[size, batch]` to `[batch, ...]`.
        """
        units = self._units if rows is None else self._units[rows]
        design: sparse.csc_array | np.ndarray
        if self._unit_count == BUCKETS and size * BUCKETS <= _DENSE_SPEED_UP * len(bins):
            sums = np.bincount(bins * BUCKETS + units, values, size * BUCKETS).reshape(size, BUCKETS)
            # Sums of whole numbers are exact in float32, whatever order a library adds them in.
            design = sums.astype(np.float32) if values is None else sums
        else:
            values = np.ones(len(bins), np.float32) if values is None else values
            design = sparse.csc_array((values, (bins, units)), (size, self._unit_count)).astype(np.float32)
        self._tallies.append(Tally(design, reduce))
        return self._tallies[-1]

    @property
    def _unit_count(self) -> int:
        patients = len(self.layout.rows_of_patient)
        return patients if patients <= MOST_PATIENTS_ALONE else BUCKETS

    @cached_property
    def _units(self) -> np.ndarray:
        """Whose weight each row takes: its patient's, or that of its patient's bucket."""
        patients = len(self.layout.rows_of_patient)
        if patients == self._unit_count:
            return self.layout.patient
        return self.random("buckets").integers(BUCKETS, size=patients)[self.layout.patient]

    @cached_property
    def all_rows(self) -> Tally:
        return self.tally(np.zeros(self.layout.rows, np.int64), 1, np.ravel)

    def run(self) -> None:
        width = min(_WEIGHTS_PER_BATCH // self._unit_count, _WIDEST_BATCH)
        source = self.random("weights").bit_generator
        weights = np.empty((self._unit_count, width), np.float32)
        for start in range(0, self.resamples, width):
            raw = source.random_raw(-(-weights.size // 8)).tobytes().translate(_WEIGHT_OF_BYTE)
            weights[:] = np.frombuffer(raw, np.uint8, weights.size).reshape(weights.shape)
            for tally in self._tallies:
                sums = (tally.design @ weights)[:, : self.resamples - start]
                tally.batches.append(tally.reduce(sums.astype(np.float64)))


def defined(value: float | np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None


def rounded(value: float | np.ndarray) -> float | None:
    return defined(round(float(value), DECIMALS) + 0.0)


def quantile(replicates: np.ndarray, level: float) -> float:
    """Over the replicates that are defined."""
    ordered = np.sort(replicates[np.isfinite(replicates)])
    if not len(ordered):
        return np.nan
    return float(np.interp(level * (len(ordered) - 1), np.arange(len(ordered)), ordered))


def bounds(value: float, low: float, high: float) -> dict[str, float | None]:
    """The fields of an interval, which always holds its value."""
    rounded_low, rounded_high = rounded(low), rounded(high)
    if rounded_low is None or rounded_high is None:
        return {}
    return {"low": min(rounded_low, value), "high": max(rounded_high, value)}


def wilson(share: np.ndarray, size: np.ndarray, z: float = Z) -> tuple[np.ndarray, np.ndarray]:
    """The limits of Wilson's interval for a share of `size` independent rows."""
    pull = z * z / size
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return np.clip((centre - margin) / (1 + pull), 0, share), np.clip(
        (centre + margin) / (1 + pull), share, 1
    )


def listed(by_fold: np.ndarray) -> list[float | None] | None:
    """Figures by fold in their stored form; None for a single test part."""
    return list(map(rounded, by_fold)) if len(by_fold) > 1 else None


def fold_sd(by_fold: np.ndarray) -> float | None:
    values = by_fold[np.isfinite(by_fold)]
    return rounded(values.std(ddof=1)) if len(values) > 1 else None


def pack(replicates: np.ndarray, keep: int) -> str | None:
    """The first replicates in their stored form. An undefined one counts as no movement."""
    kept = replicates[:keep]
    known = np.isfinite(kept)
    if known.sum() < 2:
        return None
    movements = np.where(known, kept - kept[known].mean(), 0).round(12)
    step = np.abs(movements).max() / 127
    steps = np.rint(movements / (step or 1)).astype(np.int8)
    return f"{step:.3e} {base64.b64encode(steps.tobytes()).decode()}"


def unpack(stored: str) -> np.ndarray:
    step, steps = stored.split()
    return np.frombuffer(base64.b64decode(steps), np.int8) * float(step)
