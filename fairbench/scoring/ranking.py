"""Ranking metrics: exact for the value, and on merged steps for its movement between resamples."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from fairbench.scoring.metrics import RankingMetric
from fairbench.scoring.resampling import Resampler

STEPS_OVERALL, STEPS_IN_GROUP = 256, 48


class Ranked:
    """The rows from the highest score to the lowest."""

    def __init__(self, scores: np.ndarray, labels: np.ndarray, fold: np.ndarray) -> None:
        self.order = np.argsort(-scores)
        self.rising = -scores[self.order]
        self.folds = int(fold.max()) + 1
        self.fold_and_label = (2 * fold + (labels == 1))[self.order]


class Curves:
    """Some metrics in each group and fold. Arrays are `[..., metrics, groups]`."""

    def __init__(
        self,
        metrics: Mapping[str, RankingMetric],
        ranked: Ranked,
        codes: np.ndarray,
        groups: int,
        resampler: Resampler,
    ) -> None:
        self.metrics, self._shape = metrics, (groups, ranked.folds)
        parts = 2 * groups * ranked.folds
        # A stable sort of small integers is a radix sort, and leaves each part in order of score.
        small = np.min_scalar_type(parts)
        part = codes.astype(small)[ranked.order] * (2 * ranked.folds) + ranked.fold_and_label.astype(small)
        order = np.argsort(part, kind="stable")
        runs = np.split(ranked.rising[order], np.searchsorted(part[order], np.arange(1, parts, dtype=small)))
        curves = [_curve(*runs[index : index + 2]) for index in range(0, parts, 2)]
        exact = np.array([self._apply(curve) for curve in curves]).T
        self.by_fold = np.moveaxis(exact.reshape(len(metrics), *self._shape), -1, 0)
        self.value = _defined_mean(self.by_fold, axis=0)
        self.smaller_class = np.array([len(run) for run in runs]).reshape(groups, -1, 2).sum(1).min(1)
        self._tally = None
        if resampler.resamples:
            steps = min(max(c.shape[1] for c in curves), STEPS_OVERALL if groups == 1 else STEPS_IN_GROUP)
            bins = np.empty(len(order), np.int64)
            bins[ranked.order[order]] = np.concatenate(
                [_merged(counts, steps) + index * steps for index, counts in enumerate(_classes(curves))]
            )
            merged = self._by_fold(np.bincount(bins, minlength=parts * steps)[:, None].astype(float))
            self._correction = np.moveaxis(self.by_fold, 0, -1) - merged
            self._tally = resampler.tally(bins, parts * steps, self._reduce)

    @cached_property
    def resampled(self) -> np.ndarray:
        return np.empty((0, *self.value.shape)) if self._tally is None else self._tally.replicates

    def _apply(self, curves: np.ndarray) -> np.ndarray:
        """From negatives and positives `[2, ..., steps]` to `[metrics, ...]`."""
        return np.array([metric.formula(curves[1], curves[0]) for metric in self.metrics.values()])

    def _by_fold(self, sums: np.ndarray) -> np.ndarray:
        curves = sums.reshape(*self._shape, 2, -1, sums.shape[-1]).transpose(2, 4, 0, 1, 3)
        return self._apply(curves).swapaxes(0, 1)

    def _reduce(self, sums: np.ndarray) -> np.ndarray:
        return _defined_mean(self._by_fold(sums) + self._correction, axis=-1)


def _curve(negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Counts `[2, steps]` from two sorted runs: a step for each positive's score, and for each gap."""
    starts = np.flatnonzero(np.diff(positives, prepend=-np.inf))
    edges = np.empty(2 * len(starts) + 2, np.int64)
    edges[0], edges[-1] = 0, len(negatives)
    levels = positives[starts]
    edges[1:-1:2] = edges[2:-1:2] = first = np.searchsorted(negatives, levels)
    tied = np.append(negatives, np.inf)[first] == levels
    edges[2:-1:2][tied] = np.searchsorted(negatives, levels[tied], side="right")
    curve = np.zeros((2, len(edges) - 1))
    curve[0], curve[1, 1::2] = np.diff(edges), np.diff(starts, append=len(positives))
    return curve


def _classes(curves: list[np.ndarray]) -> list[np.ndarray]:
    return [counts for curve in curves for counts in curve.astype(np.int64)]


def _merged(counts: np.ndarray, steps: int) -> np.ndarray:
    """The step of each row, once neighbouring steps are merged into at most `steps`."""
    return np.repeat(np.arange(len(counts)) * steps // len(counts), counts)


def _defined_mean(values: np.ndarray, axis: int) -> np.ndarray:
    return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)
