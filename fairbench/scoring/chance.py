"""The rates that groups would show by chance if their true rates were equal.

Dealing a rate's events out at random among its rows is an exact permutation test when rows are independent.
Where patients have several rows, the draws are then stretched to the covariance that those rows imply.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fairbench.scoring.counts import Counts
from fairbench.scoring.metrics import QUADRANTS, Rate

PATIENTS_FOR_HALF_TRUST = 30
"""With this many informative patients, a group's own correlation counts as much as the pooled one."""
FEWEST_DEGREES_OF_FREEDOM = 3
_DRAWN_AT_ONCE = 4_000_000
_EVENTS_PER_STRATUM_FOR_MARGINALS = 15


class Null:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._dealt: dict[Rate, np.ndarray] = {}
        self._drawn: dict[tuple[Rate, ...], np.ndarray] = {}

    def rates(self, rates: tuple[Rate, ...]) -> np.ndarray:
        """`[resamples, rates, groups + 1]`, jointly over the attributes, with the overall rate last."""
        if rates not in self._drawn:
            self._drawn[rates] = self._draw(rates)
        return self._drawn[rates]

    def _draw(self, rates: tuple[Rate, ...]) -> np.ndarray:
        counts = self._counts
        events, rows = np.stack([rate.counts(counts.quadrants) for rate in rates], axis=1)
        overall, sizes = events[:, -1:] / rows[:, -1:], rows[:, :-1]
        dealt = np.stack([self._deal(rate) for rate in rates], axis=1)
        if counts.resampler.layout.most_rows_of_patient > 1:
            excess = (dealt - overall * sizes).reshape(len(dealt), -1)
            within, correlation = _within_patients(counts, rates, events, rows)
            stretched = (excess @ _stretch(counts, rates, events, rows, within).T).reshape(dealt.shape)
            for index, rate in enumerate(rates):
                stretched[:, index] *= self._doubt(rate, correlation[index, index])[:, None]
            # Whole numbers keep the ties with the observed counts, which matter when events are few.
            dealt = np.clip(np.rint(stretched + overall * sizes), 0, sizes)
        return np.concatenate([dealt / sizes, np.broadcast_to(overall, (len(dealt), *overall.shape))], axis=2)

    def _doubt(self, rate: Rate, correlation: float) -> np.ndarray:
        """A scale for each draw. As in a t test, it allows for a variance estimated from few patients."""
        resampler, among = self._counts.resampler, np.isin(QUADRANTS, rate.among)[self._counts.row_quadrants]
        rows = np.bincount(resampler.layout.patient, among)
        variances = rows + max(correlation, 0) * rows * (rows - 1)
        freedom = max(variances.sum() ** 2 / max(np.sum(variances**2 - rows), 1), FEWEST_DEGREES_OF_FREEDOM)
        return np.sqrt(
            freedom / resampler.random(f"doubt {rate.name}").chisquare(freedom, resampler.resamples)
        )

    def _deal(self, rate: Rate) -> np.ndarray:
        """Events by group, `[resamples, groups]`."""
        if rate not in self._dealt:
            grouping, resampler = self._counts.grouping, self._counts.resampler
            events, rows = rate.counts(self._counts.by_stratum)
            total, random = int(events.sum()), resampler.random(f"null {rate.name}")
            # Both methods give the same distribution: one pays per event, the other per stratum.
            few = min(total, rows.sum() - total) < _EVENTS_PER_STRATUM_FOR_MARGINALS * len(rows)
            width = max(1, _DRAWN_AT_ONCE // len(rows))
            batches = (
                random.multivariate_hypergeometric(
                    rows, total, min(width, resampler.resamples - start), "count" if few else "marginals"
                )
                for start in range(0, resampler.resamples, width)
            )
            self._dealt[rate] = np.concatenate([grouping.by_group(batch.T).T for batch in batches])
        return self._dealt[rate]


def _stretch(
    counts: Counts, rates: Sequence[Rate], events: np.ndarray, rows: np.ndarray, within: np.ndarray
) -> np.ndarray:
    """The linear map that gives permuted counts of events the covariance of whole patients' counts.

    Its axes run over rates, then groups.
    """
    membership, spans = counts.grouping.membership, counts.grouping.spans.values()
    overall, sizes = events[:, -1] / rows[:, -1], rows[:, :-1]
    groups = sizes.shape[1]
    shared_rows = [(membership * rate.counts(counts.by_stratum)[1]) @ membership.T for rate in rates]
    independent = sparse.block_diag(shared_rows).toarray()
    clustered = independent + within

    # A permutation holds each rate's total fixed, and so must the target.
    centre = np.eye(sizes.size)
    for index in range(len(rates)):
        for span in spans:
            block = np.ix_(index * groups + span, index * groups + span)
            centre[block] -= sizes[index, span, None] / rows[index, -1]
    root_size = np.sqrt(np.maximum(sizes, 1)).ravel()
    centre /= root_size[:, None]
    stretch = _power(centre @ clustered @ centre.T, 0.5) @ _power(centre @ independent @ centre.T, -0.5)
    sd = root_size * np.repeat(np.sqrt(overall * (1 - overall)), groups)
    return sd[:, None] * stretch * _inverse(sd)


def _within_patients(
    counts: Counts, rates: Sequence[Rate], events: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each two groups, the summed correlation over pairs of one patient's rows, one row in each.

    Also returns the mean correlation of such a pair, `[rates, rates]`.
    """
    layout, groups = counts.resampler.layout, rows.shape[1] - 1
    overall, sizes = events[:, -1] / rows[:, -1], rows[:, :-1].ravel()
    repeated = layout.rows_of_patient[layout.patient] > 1
    # Rows of one stratum and confusion entry are alike, so they are counted per patient and handled once.
    kinds = counts.grouping.stratum[repeated] * len(QUADRANTS) + counts.row_quadrants[repeated]
    shape = (counts.grouping.strata * len(QUADRANTS), len(layout.rows_of_patient))
    held = sparse.csr_array((np.ones(len(kinds)), (kinds, layout.patient[repeated])), shape=shape)
    among, happened = (
        sparse.vstack(
            [sparse.kron(counts.grouping.membership, [np.isin(QUADRANTS, part)]) for part in parts]
        ).tocsr()
        for parts in ([rate.among for rate in rates], [rate.events for rate in rates])
    )
    # Residuals are taken from each group's own rate, so that a true gap is not read as correlation.
    own = (events[:, :-1].ravel() * _inverse(sizes))[:, None]
    residuals = ((happened - among * own) * _inverse(np.sqrt(own * (1 - own)))).tocsr()
    patient_rows, patient_residuals = among @ held, residuals @ held
    # A patient pulls the group's rate towards themselves, which hides part of their residual.
    leverage = (patient_rows * _inverse(sizes)[:, None]).tocsr()
    leverage.data = _inverse(np.sqrt(np.clip(1 - leverage.data, 0, None)))
    patient_residuals = patient_residuals * leverage

    def between_rows(by_patient: sparse.csr_array, by_kind: sparse.csr_array) -> np.ndarray:
        return (by_patient @ by_patient.T - (by_kind * held.sum(axis=1)) @ by_kind.T).toarray()

    measured, pairs = between_rows(patient_residuals, residuals), between_rows(patient_rows, among)
    blocks = (len(rates), groups, len(rates), groups)
    correlation = measured.reshape(blocks).sum(axis=(1, 3)) * _inverse(pairs.reshape(blocks).sum(axis=(1, 3)))
    pooled = pairs * np.kron(correlation, np.ones((groups, groups)))

    # A group with few repeated patients, or few events, borrows the correlation pooled over all groups.
    weight = patient_rows * (layout.rows_of_patient - 1)
    patients = weight.sum(axis=1) ** 2 * _inverse(weight.power(2).sum(axis=1))
    informative = patients * np.repeat(4 * overall * (1 - overall), groups)
    trust = np.sqrt(informative / (informative + PATIENTS_FOR_HALF_TRUST))
    return pooled + np.outer(trust, trust) * (measured - pooled), correlation


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 1e-7)


def _power(covariance: np.ndarray, exponent: float) -> np.ndarray:
    """A symmetric power that leaves out the directions with no variance."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > 1e-9
    return (directions[:, kept] * variances[kept] ** exponent) @ directions[:, kept].T
