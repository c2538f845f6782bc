"""Confusion counts by group: as observed, by fold, and in each resample."""

from functools import cached_property

import numpy as np
from scipy import sparse

from fairbench.scoring.layout import Grouping
from fairbench.scoring.metrics import QUADRANTS, Rate, binary, quadrant_of_entry
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.scoring.resampling import Resampler, wilson

FEWEST_PATIENTS = 2.5
"""However many rows they have, one or two patients say nothing about their group. Nor do more, if one or two
of them hold nearly all of its rows."""


class Counts:
    """Confusion matrices `[..., groups + 1, label, decision]`. The last entry is the whole cohort's.

    With repeats, each example is counted once in every repeat.
    """

    def __init__(
        self, grouping: Grouping, outcomes: Outcomes, predictions: Predictions, resampler: Resampler
    ) -> None:
        self.grouping, self.resampler, self.classes = grouping, resampler, outcomes.classes
        self.entry = outcomes.labels * self.classes + predictions.decisions
        """Each row's position in a flattened matrix."""
        layout = outcomes.layout
        size = grouping.strata * layout.folds * self.classes**2
        bins = (grouping.stratum * layout.folds + layout.fold) * self.classes**2 + self.entry
        sums = np.bincount(bins, minlength=size)
        self.by_fold = self._gather(sums[:, None])[0]
        self.by_stratum = binary(sums.reshape(grouping.strata, -1, self.classes, self.classes).sum(axis=1))
        self._tally = resampler.tally(bins, size, self._gather) if resampler.resamples else None
        self._smoothed: dict[Rate, np.ndarray] = {}

    def _gather(self, sums: np.ndarray) -> np.ndarray:
        """From sums `[bins, batch]` to matrices `[batch, folds, groups + 1, label, decision]`."""
        by_stratum = sums.reshape(self.grouping.strata, -1, self.classes, self.classes, sums.shape[-1])
        by_group = np.concatenate([self.grouping.by_group(by_stratum), by_stratum.sum(axis=0, keepdims=True)])
        return by_group.transpose(4, 1, 0, 2, 3).astype(np.float32 if sums.shape[-1] > 1 else np.float64)

    @cached_property
    def observed(self) -> np.ndarray:
        return self.by_fold.sum(axis=0)

    @cached_property
    def draws(self) -> np.ndarray:
        """The resampled matrices, `[resamples, folds, ...]`."""
        return self.by_fold[None][:0] if self._tally is None else self._tally.replicates

    @cached_property
    def resampled(self) -> np.ndarray:
        return self.draws.sum(axis=1, dtype=np.float64)

    @cached_property
    def quadrants(self) -> np.ndarray:
        return binary(self.observed)

    @cached_property
    def row_quadrants(self) -> np.ndarray:
        """The position in `QUADRANTS` of each row."""
        return quadrant_of_entry(self.classes)[self.entry]

    @property
    def independent(self) -> bool:
        """Whether the counts vary only as those of independent rows do."""
        return self.resampler.layout.most_rows_of_patient == 1

    def assessable(self, rate: Rate, min_count: int) -> np.ndarray:
        """Whether each group has enough rows behind this rate, from enough patients."""
        layout, fewest = self.resampler.layout, min(FEWEST_PATIENTS, min_count)
        rows = rate.counts(self.quadrants)[1][:-1]
        enough = rows >= min_count * layout.repeats
        doubtful = enough & (rows < fewest * layout.most_rows_of_patient)
        if doubtful.any():
            membership, stratum = self.grouping.membership, self.grouping.stratum
            among = np.isin(QUADRANTS, rate.among)[self.row_quadrants]
            counted = (doubtful @ membership > 0)[stratum] & among
            shape = (self.grouping.strata, len(layout.rows_of_patient))
            held = sparse.csr_array(
                (np.ones(counted.sum()), (stratum[counted], layout.patient[counted])), shape
            )
            by_patient = membership @ held
            enough[doubtful] = (by_patient.sum(axis=1) ** 2 >= fewest * by_patient.power(2).sum(axis=1))[
                doubtful
            ]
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

    def limits(self, observed: tuple[np.ndarray, ...], resampled: tuple[np.ndarray, ...]) -> np.ndarray:
        """Wilson's limits `[2, ...]` for shares, given their events and rows as observed and as resampled.

        Where rows are not independent, they count as the smaller number that would vary as much.
        """
        (events, rows), (drawn_events, drawn_rows) = observed, resampled
        share, inflation = events / rows, 1.0
        if not self.independent:
            # A share of 0 or 1 never varies, so the variance of its rows stands in.
            measured = np.var(drawn_events - share * drawn_rows, axis=0) / (share * (1 - share))
            inflation = np.fmax(
                1, np.where(np.isfinite(measured), measured, np.var(drawn_rows, axis=0)) / rows
            )
        return np.array(wilson(share, rows / inflation))
