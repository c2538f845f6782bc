"""The excess: the gap that the fitted models would show on unlimited new patients.

Pooling folds hides what each fold's model got wrong, so differences between groups are squared within folds,
and their sampling variance is taken off (Lum, Zhang and Bower 2022). The root of what is left is brought to
the gap's own scale by the shape of the pooled rates.

The noise of small groups can swamp that figure. So where two groups clearly differ in the pool, the least gap
that their difference implies is a floor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fairbench.scoring.counts import Counts
from fairbench.scoring.metrics import Rate, binary
from fairbench.scoring.resampling import bounds, listed, pack, rounded
from fairbench.scoring.scores import Estimate

DRAWS = 500
# Further out than 2.5%, since the interval takes the shape of the gap as known.
TAIL = 0.015
FLOOR_TAIL = 0.005
# A fold's rate is used if it rests on more than about one patient.
MOST_LEVERAGE = 0.75
_PATH = np.linspace(-8, 8, 33)
"""The true gaps that an interval tries, in standard errors from each estimate."""


@dataclass(frozen=True)
class Square:
    """The mean squared difference between groups in one rate, free of noise, and how its estimate varies."""

    by_fold: np.ndarray
    weights: np.ndarray
    scale: float
    """The gap for each unit of this figure's root."""
    along: np.ndarray
    """By draw: the noise in the direction of the groups' differences."""
    around: np.ndarray
    """By draw: the noise's own square, less its mean."""
    pairs: np.ndarray
    """`[2, pairs]`: the least gap that each pair's pooled difference implies, and its standard error."""

    def floor(self, squares: int = 1) -> tuple[float, float]:
        """The gap that clearly differing pairs imply, and its lower limit as one of this many `squares`."""
        least, errors = self.pairs
        limits = least + errors * ndtri(FLOOR_TAIL / (len(least) * squares))
        return float(least[limits > 0].max(initial=0)), float(limits.max(initial=0))

    @property
    def value(self) -> float:
        return float(self.weights @ self.by_fold)

    def drawn(self, root: np.ndarray | float) -> np.ndarray:
        """The estimates `[..., draws]` that a true root of this size would give."""
        root = np.asarray(root)[..., None]
        return root**2 + 2 * root * self.along + self.around

    def without_each_fold(self) -> np.ndarray:
        rest = 1 - self.weights
        return np.where(rest > 1e-9, (self.value - self.weights * self.by_fold) / rest, self.value)


class FoldRates:
    """One rate in each fold and group, with draws of its sampling noise."""

    def __init__(self, counts: Counts, rate: Rate) -> None:
        events, rows = rate.counts(binary(counts.by_fold))
        drawn_events, drawn_rows = rate.counts(binary(counts.draws[:DRAWS]))
        self.pooled, self.rows = events.sum(axis=0) / rows.sum(axis=0), rows
        self.rates, size = np.nan_to_num(events / rows), np.maximum(rows, 1)
        # Noise is measured about the pooled rate, since a fold's few rows may all agree.
        noise = np.nan_to_num(drawn_events - events - self.pooled * (drawn_rows - rows)) / size
        if counts.independent:
            leverage, variance = 1 / size, self.rates * (1 - self.rates) / size
        else:
            leverage = np.var(drawn_rows, axis=0) / size**2
            variance = np.mean(noise**2, axis=0) - leverage * np.nan_to_num(self.rates - self.pooled) ** 2
        self.present = (rows > 1) & (leverage < MOST_LEVERAGE)
        self.variance = np.where(self.present, variance / (1 - leverage), 0)
        # A group whose rate is extreme by luck looks less variable than it is.
        smoothed = (events.sum(axis=0) + 1) / (rows.sum(axis=0) + 2)
        plausible = np.maximum(smoothed * (1 - smoothed), self.pooled[-1] * (1 - self.pooled[-1]))
        lacking = np.nan_to_num(plausible - self.pooled * (1 - self.pooled)).clip(0) * leverage
        random = counts.resampler.random(f"excess {rate.name}")
        self.noise = noise + np.sqrt(lacking) * random.standard_normal(noise.shape)

    def square(
        self, groups: np.ndarray, spread: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> Square | None:
        """Among these groups; None if no fold holds two of them."""
        present = self.present[:, groups]
        count = present.sum(axis=1)
        if count.max() < 2:
            return None
        weights = np.where(count > 1, self.rows[:, -1], 0)
        weights, per_pair = weights / weights.sum(), 2 / np.maximum(count - 1, 1)

        def centred(values: np.ndarray) -> np.ndarray:
            kept = values[..., groups] * present
            return kept - present * (kept.sum(axis=-1) / np.maximum(count, 1))[..., None]

        def inner(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return np.sum(one * other, axis=-1) * per_pair

        differences, noise = centred(self.rates), centred(self.noise)
        seen = inner(differences, differences)
        around = inner(noise, noise) @ weights
        # Equal rates point nowhere, so a draw of noise lends them a direction and a shape.
        direction = differences if seen @ weights > 1e-18 else noise[around.argmax()]
        pooled, overall = self.pooled[groups], self.pooled[-1:]
        shape = pooled if np.ptp(pooled) > 1e-9 else overall + np.linspace(-0.01, 0.01, len(groups))
        errors = np.einsum("dfg,fg->dg", self.noise[..., groups], self.rows[:, groups]).std(
            axis=0
        ) / self.rows[:, groups].sum(axis=0)
        first, second = np.triu_indices(len(groups), 1)
        # A gap is least when all other groups lie halfway between the two.
        apart = spread(overall + 0.01 * np.append([-0.5, 0.5], np.zeros(len(groups) - 2)), overall) / 0.01
        return Square(
            pairs=apart
            * np.array([np.abs(pooled[first] - pooled[second]), np.hypot(errors[first], errors[second])]),
            by_fold=seen - 2 * self.variance[:, groups].sum(axis=1) / np.maximum(count, 1),
            weights=weights,
            scale=float(spread(shape, overall) / np.sqrt(2 * shape.var(ddof=1))),
            along=inner(direction, noise)
            @ weights
            / np.sqrt(max(inner(direction, direction) @ weights, 1e-30)),
            around=around - around.mean(),
        )


def excess(squares: Sequence[Square], keep: int) -> Estimate:
    """The mean gap over these rates and attributes, with the first `keep` of its replicates."""
    scales = np.array([square.scale for square in squares]) / len(squares)
    floors = np.array([square.floor()[0] / square.scale if square.scale else 0 for square in squares])
    roots = np.maximum(floors, _root(np.array([square.value for square in squares])))
    low, high = _interval(squares, scales, roots)
    low = max(low, float(np.mean([square.floor(len(squares))[1] for square in squares])))
    value, folds = float(scales @ roots), len(squares[0].by_fold)
    replicates = scales @ _root(np.array([s.drawn(root) for s, root in zip(squares, roots, strict=True)]))
    # Jackknife values, which vary between folds as each fold's own figure would if the root were linear.
    # The floor comes from the pool, and would hide that variation.
    whole, partial = (
        _root(np.array(each))
        for each in ([s.value for s in squares], [s.without_each_fold() for s in squares])
    )
    by_fold = value + (folds - 1) * scales @ (whole[:, None] - partial)
    return Estimate(
        value=rounded(value),
        **bounds(round(value, 6), low, high),
        by_fold=listed(by_fold),
        replicates=pack(replicates, keep),
    )


def _interval(squares: Sequence[Square], scales: np.ndarray, roots: np.ndarray) -> tuple[float, float]:
    """The true gaps under which the estimate would be unremarkable.

    Each part of the gap is moved in proportion to its own doubt, so that the noisiest carry the most.
    """
    errors = [np.std(_signed_root(s.drawn(root))) for s, root in zip(squares, roots, strict=True)]
    truths = np.array(
        [np.append(0, root + error * _PATH).clip(0) for root, error in zip(roots, errors, strict=True)]
    )
    drawn = np.tensordot(
        scales, [_signed_root(s.drawn(truth)) for s, truth in zip(squares, truths, strict=True)], 1
    )
    least, middle, most = np.maximum.accumulate(np.quantile(drawn, [TAIL, 0.5, 1 - TAIL], axis=1), axis=1)
    seen, gaps = scales @ _signed_root(np.array([square.value for square in squares])), scales @ truths
    # Groups that agree more closely than chance allows are no proof of a smaller gap.
    hopeful = max(seen, np.interp(np.mean([square.floor()[0] for square in squares]), gaps, middle))
    return float(np.interp(seen, most, gaps)), min(float(np.interp(hopeful, least, gaps)), 1)


def _root(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(squares.clip(0))


def _signed_root(squares: np.ndarray) -> np.ndarray:
    return np.sign(squares) * np.sqrt(np.abs(squares))
