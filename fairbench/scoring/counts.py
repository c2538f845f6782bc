"""Confusion counts by group: as observed, by fold, and in each resample."""

from functools import cached_property

import numpy as np
from scipy import sparse

from fairbench.scoring.layout import Grouping
from fairbench.scoring.metrics import QUADRANTS, Rate, binary, quadrant_of_entry
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.scoring.resampling import Resampler

FEWEST_PATIENTS = 3
"""However many rows they have, fewer patients than this say nothing about their group."""


class Counts:
    """Confusion matrices `[..., groups + 1, label, decision]`. The last entry is the whole cohort's."""

    def __init__(
        self, grouping: Grouping, outcomes: Outcomes, predictions: Predictions, resampler: Resampler
    ) -> None:
        self.grouping, self.resampler, self._classes = grouping, resampler, outcomes.classes
        self._entry = outcomes.labels * self._classes + predictions.decisions
        layout, size = outcomes.layout, grouping.strata * self._classes**2
        bins = grouping.stratum * self._classes**2 + self._entry
        sums = np.bincount(bins * layout.folds + layout.fold, minlength=size * layout.folds)
        self.by_fold = self._gather(sums.reshape(size, -1))
        self.observed = self.by_fold.sum(axis=0)
        self.by_stratum = binary(sums.reshape(grouping.strata, self._classes, self._classes, -1).sum(axis=-1))
        self._tally = resampler.tally(bins, size, self._gather) if resampler.resamples else None
        self._smoothed: dict[Rate, np.ndarray] = {}

    def _gather(self, sums: np.ndarray) -> np.ndarray:
        by_stratum = sums.reshape(self.grouping.strata, self._classes, self._classes, -1)
        by_group = np.concatenate([self.grouping.by_group(by_stratum), by_stratum.sum(axis=0, keepdims=True)])
        return np.moveaxis(by_group, -1, 0)

    @cached_property
    def resampled(self) -> np.ndarray:
        return self.by_fold[:0] if self._tally is None else self._tally.replicates

    @cached_property
    def quadrants(self) -> np.ndarray:
        return binary(self.observed)

    @cached_property
    def row_quadrants(self) -> np.ndarray:
        """The position in `QUADRANTS` of each row."""
        return quadrant_of_entry(self._classes)[self._entry]

    def assessable(self, rate: Rate, min_count: int) -> np.ndarray:
        """Whether each group has enough rows behind this rate, from enough patients."""
        layout, fewest = self.resampler.layout, min(FEWEST_PATIENTS, min_count)
        rows = rate.counts(self.quadrants)[1][:-1]
        enough = rows >= min_count * layout.repeats
        doubtful = enough & (rows <= (fewest - 1) * layout.most_rows_of_patient)
        if doubtful.any():
            membership, stratum = self.grouping.membership, self.grouping.stratum
            counted = (doubtful @ membership > 0)[stratum] & np.isin(QUADRANTS, rate.among)[
                self.row_quadrants
            ]
            shape = (self.grouping.strata, len(layout.rows_of_patient))
            held = sparse.csr_array(
                (np.ones(counted.sum()), (stratum[counted], layout.patient[counted])), shape
            )
            enough[doubtful] = ((membership @ held) > 0).sum(axis=1)[doubtful] >= fewest
        return enough

    def resampled_rates(self, rate: Rate) -> np.ndarray:
        """`[resamples, groups + 1]`.

        Half an event and half a non-event join each group, with random weights of their own. Otherwise a
        group with no event would have a rate of exactly 0 in every resample, and seem certain.
        """
        if rate not in self._smoothed:
            events, rows = rate.counts(binary(self.resampled))
            prior = self.resampler.random(f"prior {rate.name}").standard_gamma(0.5, (*events.shape, 2))
            self._smoothed[rate] = (events + prior[..., 0]) / (rows + prior[..., 0] + prior[..., 1])
        return self._smoothed[rate]
