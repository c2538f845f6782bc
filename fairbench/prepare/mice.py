"""Imputation by chained equations (van Buuren and Groothuis-Oudshoorn 2011), as one deterministic fill.

Each variable is regressed in turn on the others at the same step, and on its own nearest observations in
the same record where it has any. A laboratory value drawn twice a day is far better told by those than by
the other variables.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairbench.prepare.scaling import MOST_DEVIATIONS

# These bound the cost on long and on wide data; the regressions gain little beyond them.
MOST_FITTED_ROWS = 120_000
MOST_PREDICTORS = 32
RIDGE = 1.0
# Past this many variables, reading an equation's own predictors is quicker than multiplying them all.
WIDE = 128
MOST_PAIRS_AT_ONCE = 2**25


@dataclass(frozen=True)
class _Equation:
    variable: int
    predictors: np.ndarray
    alone: np.ndarray
    """Weights of the predictors and the intercept, for a record with no observation of the variable."""
    with_neighbours: np.ndarray
    """The same, and last the weight of the neighbouring observations."""


class Mice:
    """Fills standardised `[records, steps, variables]`."""

    def __init__(self, training: np.ndarray, rounds: int) -> None:
        stride = -(-training.shape[0] * training.shape[1] // MOST_FITTED_ROWS)
        chain = _Chain(training[::stride])
        # A variable with no gap in training has no equation: a later gap gets its mean.
        incomplete = [variable for variable, gaps in enumerate(chain.gaps) if len(gaps)]
        predictors = list(_predictors(chain.filled)) if incomplete else []
        self.equations: list[_Equation] = []
        related = [variable for variable in incomplete if len(predictors[variable])]
        for variable in incomplete + related * (rounds - 1):
            self.equations.append(chain.fit(variable, predictors[variable]))
            chain.apply(self.equations[-1])

    def transform(self, values: np.ndarray) -> np.ndarray:
        chain = _Chain(values)
        for equation in self.equations:
            chain.apply(equation)
        return np.ascontiguousarray(chain.filled.T).reshape(values.shape)


def _predictors(filled: np.ndarray) -> Iterator[np.ndarray]:
    """For each variable, the others that are most related to it."""
    count, rows = filled.shape
    lengths = np.linalg.norm(filled, axis=1)
    # Among thousands of unrelated variables, the closest would only add their noise.
    by_chance = np.sqrt(2 * np.log(count) / rows)
    most, block = min(MOST_PREDICTORS, count - 1), max(MOST_PAIRS_AT_ONCE // count, 1)
    for start in range(0, count, block):
        for variable, related in enumerate(filled[start : start + block] @ filled.T, start):
            np.abs(related, out=related)
            related[variable] = -1
            closest = np.flatnonzero(related >= np.partition(related, -most)[-most])
            closest = closest[np.argsort(-related[closest], kind="stable")[:most]]
            if count > WIDE:
                closest = closest[related[closest] > by_chance * lengths[variable] * lengths[closest]]
            yield closest


class _Chain:
    """Data being filled, as `[variables, rows]` so that each variable is contiguous."""

    def __init__(self, values: np.ndarray) -> None:
        by_variable = np.ascontiguousarray(values.transpose(2, 0, 1), dtype=np.float32)
        flat = by_variable.reshape(len(by_variable), -1)
        self.neighbours = np.full_like(flat, np.nan)
        if values.shape[1] > 1:
            for variable, series in enumerate(by_variable):
                self.neighbours[variable] = _neighbours(series).ravel()
        self.missing = np.isnan(flat)
        self.gaps = [np.flatnonzero(missing) for missing in self.missing]
        self.filled = np.where(self.missing, np.nan_to_num(self.neighbours), flat)

    def fit(self, variable: int, predictors: np.ndarray) -> _Equation:
        seen = np.flatnonzero(~self.missing[variable])
        design = np.vstack([self._cells(predictors, seen), np.ones(len(seen))])
        target, neighbours = self.filled[variable, seen], self.neighbours[variable, seen]
        near = ~np.isnan(neighbours)
        departure = np.zeros(len(design) + 1, dtype=np.float32)
        if near.any():
            # Fitting the departure from the neighbours makes carrying them over the answer when data are few.
            departure = _ridge(np.vstack([design, neighbours])[:, near], (target - neighbours)[near])
        departure[-1] += 1
        return _Equation(variable, predictors, _ridge(design, target), departure)

    def apply(self, equation: _Equation) -> None:
        gaps = self.gaps[equation.variable]
        if not len(gaps):
            return
        own = np.array([equation.alone[:-1], equation.with_neighbours[:-2]])
        if len(self.filled) > WIDE:
            alone, beside = own @ self._cells(equation.predictors, gaps)
        else:
            weights = np.zeros((2, len(self.filled)), dtype=np.float32)
            weights[:, equation.predictors] = own
            alone, beside = (weights @ self.filled).take(gaps, axis=1)
        neighbours = self.neighbours[equation.variable, gaps]
        beside += equation.with_neighbours[-2] + equation.with_neighbours[-1] * neighbours
        estimate = np.where(np.isnan(neighbours), alone + equation.alone[-1], beside)
        self.filled[equation.variable, gaps] = estimate.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def _cells(self, variables: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.filled[variables].take(rows, axis=1)


def _ridge(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    weights = np.linalg.solve(design @ design.T + RIDGE * np.eye(len(design)), design @ target)
    return weights.astype(np.float32)


def _neighbours(values: np.ndarray) -> np.ndarray:
    """For `[records, steps]`: the mean of the nearest earlier and nearest later observations, or NaN."""
    before, after = _last_seen(values), _last_seen(values[:, ::-1])[:, ::-1]
    return (np.fmin(before, after) + np.fmax(before, after)) / 2


def _last_seen(values: np.ndarray) -> np.ndarray:
    seen = np.full_like(values, np.nan)
    for step in range(1, values.shape[1]):
        seen[:, step] = np.where(np.isnan(values[:, step - 1]), seen[:, step - 1], values[:, step - 1])
    return seen
