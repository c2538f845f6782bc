"""Counts in bands of ten, from which a private cohort's published figures are made.

For each group and label, the rows are banded, and so is each decision's share of them but the largest, which
takes the rest. Rows are then dropped, copied or given another decision until they match those counts. So
figures by fold and by resample, too, know nothing more of a count than its band.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fairbench.scoring.chance import Null
from fairbench.scoring.counts import Counts
from fairbench.scoring.family import Family
from fairbench.scoring.metrics import Rate, binary

WIDTH = 10
"""The first band holds the small counts, from 1 to 10. The next runs from 11 to 20, and so on."""
BAND_VARIANCE = (WIDTH**2 - 1) / 12


def band(counts: np.ndarray, repeats: int = 1) -> np.ndarray:
    """The middle of each count's band: 5, 15, 25 and so on. Zero stays zero."""
    bands = np.ceil(np.asarray(counts) / (WIDTH * repeats))
    return np.where(bands > 0, (bands * WIDTH - WIDTH // 2) * repeats, 0)


def banded(family: Family) -> Family:
    counts, calibration = BandedCounts(family.counts), family.calibration
    if calibration:
        rows = counts.quadrants.sum(axis=1) / counts.resampler.layout.repeats
        calibration = replace(calibration, variance=calibration.variance + BAND_VARIANCE / rows**2)
    return Family(counts, BandedNull(counts, family.null), calibration, family.curves)


def banded_matrices(matrices: np.ndarray, repeats: int) -> np.ndarray:
    """Band confusion matrices `[groups + 1, label, decision]`, of which the last is the whole cohort's."""
    totals, cells = band(matrices.sum(axis=-1), repeats), band(matrices, repeats)
    cells = _with_rest(cells, matrices, totals)
    # How a small count divides is not told at all, so it is divided as the whole cohort's is.
    small = (totals > 0) & (totals < WIDTH * repeats)
    usual = np.where(
        small[-1, :, None], np.eye(len(cells[-1])), cells[-1] / np.maximum(totals[-1, :, None], 1)
    )
    usual = np.broadcast_to(usual, cells.shape)
    stand_in = _with_rest(np.rint(totals[..., None] * usual), usual, totals)
    return np.where(small[..., None], stand_in, cells).astype(np.int64)


def _with_rest(cells: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The cells, with the one of the largest size changed so that they add up to the totals."""
    largest = np.arange(cells.shape[-1]) == sizes.argmax(axis=-1)[..., None]
    others = np.where(largest, 0, cells)
    return np.where(largest, (totals - others.sum(axis=-1))[..., None], cells)


class BandedCounts(Counts):
    def __init__(self, exact: Counts) -> None:
        self.exact, self.grouping, self.resampler = exact, exact.grouping, exact.resampler
        self.classes, self.entry, self._smoothed = exact.classes, exact.entry, {}
        layout, shape = self.resampler.layout, exact.by_fold.shape
        self.patients = self._patients()
        """The number of patients in each group."""
        rows, group, entry, signs = self._changes(banded_matrices(exact.observed, layout.repeats))
        bins = (layout.fold[rows] * shape[1] + group) * self.classes**2 + entry
        self.by_fold = exact.by_fold + np.bincount(bins, signs, exact.by_fold.size).reshape(shape)
        self._tally = None
        if self.resampler.resamples:
            size = exact.by_fold.size
            self._tally = self.resampler.tally(
                bins, size, lambda sums: sums.T.reshape(-1, *shape), signs, rows
            )

    @property
    def independent(self) -> bool:
        return False

    @cached_property
    def doubt(self) -> np.ndarray:
        """Draws `[resamples, ...]` of how far the true counts may lie from these."""
        random = self.resampler.random(f"doubt {self.observed.tobytes().hex()}")
        half, shape = (
            WIDTH / 2 * self.resampler.layout.repeats,
            (self.resampler.resamples, *self.observed.shape),
        )
        sizes = np.broadcast_to(self.observed, shape)
        moves = random.uniform(-half, half, shape)
        # Where an entry is rare, it is near 1 in every group, so its errors add up and do not cancel.
        moves = np.where(sizes < 2 * half, moves[:, -1:], moves) * (sizes > 0)
        return _with_rest(moves, sizes, random.uniform(-half, half, shape[:-1]) * sizes.any(axis=-1))

    @cached_property
    def draws(self) -> np.ndarray:
        if self._tally is None:
            return self.exact.draws
        rows = self.by_fold.sum(axis=-1, keepdims=True)
        doubt = self.doubt[:, None] * (rows / np.maximum(rows.sum(axis=0), 1))
        return (self.exact.draws + self._tally.replicates + doubt).astype(np.float32)

    @cached_property
    def resampled(self) -> np.ndarray:
        return self.draws.sum(axis=1, dtype=np.float64).clip(0)

    def assessable(self, rate: Rate, min_count: int) -> np.ndarray:
        return super().assessable(rate, min_count) & (self.patients > WIDTH)

    def _patients(self) -> np.ndarray:
        patient, counts = self.resampler.layout.patient, []
        for attribute in self.grouping.attributes:
            groups = len(attribute.groups)
            counts.append(
                np.bincount(np.unique(patient * groups + attribute.codes) % groups, minlength=groups)
            )
        return np.concatenate(counts) if counts else np.empty(0)

    def _changes(self, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        """What to add to the exact counts: rows, each with a group, an entry of the matrix, and a sign."""
        layout, classes = self.resampler.layout, self.classes
        # By patient and not by method, so that all methods drop and copy the same rows and stay comparable.
        luck = self.resampler.random("banding").random(len(layout.rows_of_patient))[layout.patient]
        shuffled = np.lexsort((self.entry, self.grouping.stratum, layout.fold, luck))
        labels, decisions = np.divmod(self.entry, classes)
        columns: list[tuple[np.ndarray, np.ndarray]] = [
            (a.codes, self.grouping.spans[a.name]) for a in self.grouping.attributes
        ]
        changes = []
        for codes, span in [*columns, (np.zeros(layout.rows, np.int64), np.array([len(targets) - 1]))]:
            keys = (codes * classes + labels)[shuffled]
            ends = np.bincount(keys, minlength=len(span) * classes).cumsum()
            for key, rows in enumerate(np.split(shuffled[np.argsort(keys, kind="stable")], ends[:-1])):
                group, label = span[key // classes], key % classes
                changes += [
                    (row, group, label * classes + decision, sign)
                    for row, decision, sign in _to_match(rows, decisions, targets[group, label])
                ]
        return tuple(np.array(changes, dtype=np.int64).reshape(-1, 4).T)


def _to_match(rows: np.ndarray, decisions: np.ndarray, target: np.ndarray) -> list[tuple[int, int, int]]:
    """The signed (row, decision) pairs that give these shuffled rows the target number of each decision."""
    kept = np.resize(rows, target.sum())
    changes = [(row, decisions[row], -1) for row in rows[len(kept) :]]
    changes += [(row, decisions[row], 1) for row in kept[len(rows) :]]
    surplus = np.bincount(decisions[kept], minlength=len(target)) - target
    moved = [
        row
        for decision, extra in enumerate(surplus)
        for row in kept[decisions[kept] == decision][: max(extra, 0)]
    ]
    for row, decision in zip(moved, np.repeat(np.arange(len(target)), (-surplus).clip(0)), strict=True):
        changes += [(row, decisions[row], -1), (row, decision, 1)]
    return changes


class BandedNull(Null):
    """The exact counts' null, moved to the banded overall rate and widened by the doubt of banding."""

    def __init__(self, counts: BandedCounts, exact: Null) -> None:
        super().__init__(counts)
        self._banded, self._exact = counts, exact

    def _draw(self, rates: tuple[Rate, ...]) -> np.ndarray:
        counts, exact = self._banded, self._exact.rates(rates)
        observed = np.stack([rate.of(counts.quadrants) for rate in rates])
        doubted = np.stack([rate.of(binary(counts.observed + counts.doubt)) for rate in rates], axis=1)
        return np.clip(exact - exact[..., -1:] + observed[:, -1:] + doubted - observed, 0, 1)
