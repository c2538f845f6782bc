"""Who is treated differently: each group against the rest of its attribute, on counts pooled over folds.

A contrast's p-value is the share of null draws in which any contrast at all is as many standard errors from
zero (Westfall and Young 1993), so it is corrected for every group, rate and attribute at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairbench.scoring.family import Family
from fairbench.scoring.metrics import FPR, SELECTION_RATE, TPR, binary
from fairbench.scoring.resampling import DECIMALS, Z
from fairbench.scoring.scores import LEVEL, Finding

CLEAR_MAJORITY = 0.6


@dataclass(frozen=True)
class Contrasts:
    """One rate in the groups of one attribute."""

    family: Family
    rate: str
    span: np.ndarray
    """The groups' positions in the family. The other arrays follow it."""
    totals: np.ndarray
    """Each group's value times its size."""
    sizes: np.ndarray
    by_chance: np.ndarray
    """`[draws, groups]`: totals if every group had the same true value."""
    tested: np.ndarray

    def statistics(self, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many standard errors each group lies from the others `among`: as observed, and by chance."""

        def differences(totals: np.ndarray) -> np.ndarray:
            others = (np.sum(totals * among, axis=-1, keepdims=True) - totals) / (
                self.sizes @ among - self.sizes
            )
            return totals / self.sizes - others

        null = differences(self.by_chance)
        error = np.sqrt(np.mean(null**2, axis=0))
        usable = self.tested & among & (error > 1e-12) & np.isfinite(error)
        return np.where(usable, differences(self.totals) / error, 0), np.where(usable, null / error, 0)


def find(families: Sequence[Family], min_count: int) -> list[Finding]:
    """What stays significant after correction, the largest difference first."""
    contrasts = [each for family in families for each in _contrasts(family, min_count) if each.tested.any()]
    if not contrasts:
        return []
    largest = np.max([np.abs(each.statistics(each.sizes > 0)[1]).max(axis=1) for each in contrasts], axis=0)
    findings = [finding for each in contrasts for finding in _significant(each, largest)]
    return sorted(findings, key=lambda finding: -abs(finding.difference))


def _contrasts(family: Family, min_count: int) -> Iterator[Contrasts]:
    counts = family.counts
    fewest = min_count * counts.resampler.layout.repeats
    rates = (
        (TPR, FPR)
        if np.isfinite([TPR.of(counts.quadrants[-1]), FPR.of(counts.quadrants[-1])]).all()
        else None
    )
    assessable, measures = {}, []
    for index, rate in enumerate((TPR, FPR)):
        events, rows = rate.counts(counts.quadrants)
        assessable[rate] = counts.assessable(rate, min_count)
        if rows[-1]:
            drawn = family.null.rates(rates)[:, index] if rates else family.null.rates((rate,))[:, 0]
            measures.append((rate.name, events, rows, np.nan_to_num(drawn) * rows, assessable[rate]))
    if family.calibration:
        rows, errors, deviation = _calibration_errors(family)
        drawn = counts.resampler.random("null calibration").standard_normal(
            (counts.resampler.resamples, len(rows))
        )
        measures.append(
            ("calibration", errors * rows, rows, drawn * deviation * rows, assessable[TPR] & assessable[FPR])
        )
    for name, totals, sizes, by_chance, enough in measures:
        for span in counts.grouping.spans.values():
            # The others, too, must be enough to assess.
            tested = enough[span] & (sizes[span].sum() - sizes[span] >= fewest) & (enough[span].sum() > 1)
            yield Contrasts(family, name, span, totals[span], sizes[span], by_chance[:, span], tested)


def _calibration_errors(family: Family) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's rows, its mean score less its share of events, and that figure's standard error."""
    assert family.calibration
    quadrants = family.counts.quadrants
    rows = quadrants.sum(axis=1)
    observed = TPR.counts(quadrants)[1] / rows
    errors = family.calibration.mean_score - observed
    # A group with few events by luck looks less variable than it is, so the expected share sets a floor.
    expected = np.clip(family.calibration.mean_score - errors[-1], 0, 1)
    luck = np.nan_to_num(expected * (1 - expected) / (observed * (1 - observed)), posinf=1).clip(1)
    return rows, errors, np.sqrt(family.calibration.variance * luck)


def _significant(contrasts: Contrasts, largest: np.ndarray) -> Iterator[Finding]:
    """A group that differs makes the rest differ the other way. So each further group must also stand out
    once those found before it are set aside, and the majority is considered last."""

    def p_value(statistic: float) -> float:
        return float(1 + np.sum(largest >= abs(statistic) - 1e-9)) / (1 + len(largest))

    among = contrasts.sizes > 0
    statistics, majority = contrasts.statistics(among)[0], _majority(contrasts)
    candidates = [group for group in np.argsort(-np.abs(statistics)) if p_value(statistics[group]) <= LEVEL]
    found: list[int] = []
    for group in sorted(candidates, key=lambda group: group == majority):
        opposite = [other for other in found if statistics[other] * statistics[group] < 0]
        remaining = among & ~np.isin(np.arange(len(among)), opposite)
        alone = contrasts.statistics(remaining)[0][group] if opposite else statistics[group]
        if alone * statistics[group] > 0 and p_value(alone) <= LEVEL:
            found.append(group)
            yield _finding(contrasts, group, p_value(statistics[group]))


def _majority(contrasts: Contrasts) -> int:
    """The largest group; or, of two of similar size, the one whose events are more often flagged."""
    quadrants = contrasts.family.counts.quadrants[contrasts.span]
    rows = SELECTION_RATE.counts(quadrants)[1]
    if contrasts.tested.sum() == 2 and rows.max() < CLEAR_MAJORITY * rows.sum():
        return int(np.argmax(np.where(contrasts.tested, np.nan_to_num(TPR.of(quadrants)), -1)))
    return int(rows.argmax())


def _finding(contrasts: Contrasts, group: int, p_value: float) -> Finding:
    counts = contrasts.family.counts
    sides = np.array(
        [contrasts.span == contrasts.span[group], contrasts.span != contrasts.span[group]], float
    ).T
    sizes = contrasts.sizes @ sides
    values = contrasts.totals @ sides / sizes
    if contrasts.rate == "calibration":
        deviations = _calibration_errors(contrasts.family)[2][contrasts.span] * contrasts.sizes
        below = above = Z * np.sqrt(deviations**2 @ sides) / sizes
    else:
        drawn = (TPR if contrasts.rate == TPR.name else FPR).counts(
            binary(counts.resampled[:, contrasts.span])
        )
        low, high = counts.limits((values * sizes, sizes), tuple(each @ sides for each in drawn))
        below, above = values - low, high - values
    # Newcombe's interval for a difference, from each side's own limits.
    difference = values[0] - values[1]
    figures: dict[str, Any] = {
        "value": values[0],
        "others": values[1],
        "difference": difference,
        "low": round(difference - np.hypot(below[0], above[1]), DECIMALS),
        "high": round(difference + np.hypot(above[0], below[1]), DECIMALS),
        "p_value": round(p_value, DECIMALS),
        "rate": contrasts.rate,
    }
    attribute, name = counts.grouping.names[contrasts.span[group]]
    return Finding(attribute=attribute, group=name, **figures)
