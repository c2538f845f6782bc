"""A gap's value, interval, chance level and p-value, by attribute and averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fairbench.scoring.chance import Null
from fairbench.scoring.counts import Counts
from fairbench.scoring.excess import Square, excess
from fairbench.scoring.family import Family
from fairbench.scoring.metrics import Gap, binary
from fairbench.scoring.resampling import (
    STORED,
    TAIL,
    bounds,
    defined,
    fold_sd,
    quantile,
    rounded,
)
from fairbench.scoring.scores import LEVEL, AttributeScore, Estimate, MetricScore

POWER = 0.8
SHRINKAGE = 4
"""Noise raises a gap most where groups are truly equal, and observed rates hide such ties. The lower limit
therefore measures the effect of noise on rates drawn this many times closer together."""
_PLANTED_SIZES = np.array([0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 6, 12])
"""In multiples of the chance level."""
_PLANTED_DRAWS = 250


@dataclass(frozen=True)
class Evidence:
    """A gap under each treatment of the rates. The mean over attributes is taken field by field."""

    value: np.ndarray
    by_fold: np.ndarray
    resampled: np.ndarray
    raised_by_noise: np.ndarray
    by_chance: np.ndarray
    planted: np.ndarray
    """`[sizes, draws]`: what is seen when a true gap of each of `_PLANTED_SIZES` is added to chance."""


def score_gap(gap: Gap, families: Sequence[Family], min_count: int) -> MetricScore:
    """The first family holds the attributes of the headline; each other one is an intersection."""
    by_attribute: dict[str, AttributeScore] = {}
    headline, headline_squares = [], []
    for family in families:
        counts, rates = family.counts, GapRates(gap, family.counts, family.null)
        # Chosen once from the observed counts, so that every resample compares the same groups.
        assessable = [counts.assessable(rate, min_count) for rate in gap.rates]
        for name, span in counts.grouping.spans.items():
            groups = [span[enough[span]] for enough in assessable]
            if min(map(len, groups)) < 2:
                by_attribute[name] = AttributeScore(value=None)
                continue
            evidence, squares = rates.evidence(groups), _squares(gap, family, groups)
            widest = max(np.ptp(rates.observed[index, kept]) for index, kept in enumerate(groups))
            by_attribute[name] = AttributeScore(
                **_estimate(evidence), excess=_excess(squares, counts), max_difference=float(widest)
            )
            if family is families[0]:
                headline.append(evidence)
                headline_squares += squares
    estimate = _estimate(_mean(headline)) if headline else {"value": None}
    return MetricScore(
        **estimate,
        excess=_excess(headline_squares, families[0].counts),
        label=gap.label,
        kind="gap",
        higher_is_better=False,
        by_attribute=by_attribute,
    )


def _squares(gap: Gap, family: Family, groups: Sequence[np.ndarray]) -> list[Square]:
    """One for each of the gap's rates, or none if any is undefined."""
    if not family.counts.resampler.resamples:
        return []
    squares = [
        family.fold_rates(rate).square(kept, gap.spread) for rate, kept in zip(gap.rates, groups, strict=True)
    ]
    return [square for square in squares if square] if all(squares) else []


def _excess(squares: Sequence[Square], counts: Counts) -> Estimate | None:
    if not counts.resampler.resamples:
        return None
    return excess(squares, STORED) if squares else Estimate(value=None)


class GapRates:
    """Arrays `[..., rates, groups + 1]`, of which the last entry is the overall rate."""

    def __init__(self, gap: Gap, counts: Counts, null: Null) -> None:
        self.gap = gap
        self.observed = np.stack([rate.of(counts.quadrants) for rate in gap.rates])
        self.by_fold = np.stack([rate.of(binary(counts.by_fold)) for rate in gap.rates], axis=1)
        self.resampled = self.by_chance = np.empty((0, *self.observed.shape))
        if counts.resampler.resamples and np.isfinite(self.observed[:, -1]).all():
            self.resampled = np.stack([counts.resampled_rates(rate) for rate in gap.rates], axis=1)
            self.by_chance = null.rates(tuple(gap.rates))

    def evidence(self, groups: Sequence[np.ndarray]) -> Evidence:
        overall = self.observed[:, -1:]
        # Only this attribute's groups are carried on, with the overall rate still last.
        columns = np.append(np.unique(np.concatenate(groups)), self.observed.shape[1] - 1)
        kept = [np.searchsorted(columns, some) for some in groups]
        observed, resampled, by_chance = (
            rates[..., columns] for rates in (self.observed, self.resampled, self.by_chance)
        )
        shrunk = overall + (observed - overall) / SHRINKAGE
        noisy = np.clip(shrunk + _noise(by_chance, resampled), 0, 1)
        chance_gaps = self._gap(by_chance, kept)
        return Evidence(
            value=self._gap(observed, kept),
            by_fold=np.array([self._fold_gap(fold[:, columns], kept) for fold in self.by_fold]),
            resampled=self._gap(resampled, kept),
            raised_by_noise=self._gap(noisy, kept) - self._gap(shrunk, kept),
            by_chance=chance_gaps,
            planted=self._gap(_plant(by_chance, chance_gaps, overall), kept),
        )

    def _gap(self, rates: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        spreads = (self.gap.spread(rates[..., i, kept], rates[..., i, -1:]) for i, kept in enumerate(groups))
        return np.asarray(sum(spreads) / len(groups))

    def _fold_gap(self, rates: np.ndarray, groups: Sequence[np.ndarray]) -> float:
        present = [kept[np.isfinite(rates[index, kept])] for index, kept in enumerate(groups)]
        return float(self._gap(rates, present)) if min(map(len, present)) > 1 else np.nan


def _noise(by_chance: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """The noise of the null, widened for any group whose resamples vary more.

    Resamples alone will not do: a small group whose rate is extreme by luck also looks less variable.
    """
    null, own = (rates - rates[..., -1:] for rates in (by_chance, resampled))
    return null * np.fmax(1, own.std(axis=0) / np.maximum(null.std(axis=0), 1e-9)) if len(null) else null


def _plant(by_chance: np.ndarray, gaps: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """Chance draws plus true gaps of known sizes, whose patterns are borrowed from other draws."""
    noise = by_chance[:_PLANTED_DRAWS]
    uneven = np.flatnonzero(gaps > 1e-12)
    if not len(uneven):
        return np.broadcast_to(noise, (len(_PLANTED_SIZES), *noise.shape))
    donors = np.resize(uneven[::-1], len(noise))
    patterns = (by_chance[donors] - overall) * (gaps.mean() / gaps[donors])[:, None, None]
    return noise + _PLANTED_SIZES[:, None, None, None] * patterns


def _mean(attributes: Sequence[Evidence]) -> Evidence:
    names = [field.name for field in fields(Evidence)]
    return Evidence(*(np.mean([getattr(each, name) for each in attributes], axis=0) for name in names))


def _estimate(evidence: Evidence) -> dict[str, Any]:
    value, by_chance = defined(evidence.value), evidence.by_chance
    estimate = {"value": value, "fold_sd": fold_sd(evidence.by_fold)}
    if value is None or not len(by_chance):
        return estimate
    # An undefined draw counts against a finding.
    p_value = (1 + np.sum(~(by_chance < value - 1e-12))) / (1 + len(by_chance))
    low = 0 if p_value > LEVEL else max(0, value - quantile(evidence.raised_by_noise, 1 - TAIL))
    return estimate | {
        **bounds(value, low, quantile(evidence.resampled, 1 - TAIL)),
        "chance": rounded(by_chance.mean()),
        "p_value": rounded(p_value),
        "detectable": _detectable(evidence),
    }


def _detectable(evidence: Evidence) -> float | None:
    power = np.maximum.accumulate(
        (evidence.planted > quantile(evidence.by_chance, 1 - LEVEL) + 1e-12).mean(1)
    )
    if power[-1] < POWER:
        return None
    return rounded(np.interp(POWER, power, _PLANTED_SIZES) * evidence.by_chance.mean())
