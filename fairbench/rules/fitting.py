"""Chooses offsets that maximise sensitivity less a weight times the gap, at a fixed share flagged."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from fairbench.protocol.operating_points import share_threshold
from fairbench.rules.bins import Bins
from fairbench.rules.offsets import Offsets
from fairbench.rules.risks import smooth_risks
from fairbench.rules.settings import Target

SOFTNESS = 0.1
"""The width of the sigmoid that stands in for the threshold, in standard deviations of the score."""
OWN_LABEL = 0.25
"""How much of a row's class is its own label. The rest is its smoothed risk, which is steadier but coarse."""
FEWEST_EVENTS = 5
"""A group that is expected to have fewer rows of either class than this gets no offset."""
SMALLEST_DOUBT = 0.003
RIDGE = 1e-3


class OffsetProblem:
    """The rates of every group as smooth functions of the offsets.

    `scores` are log-odds, or any scale on which adding makes sense, and were made without seeing these rows.
    """

    def __init__(
        self,
        scores: np.ndarray,
        labels: np.ndarray,
        attributes: pd.DataFrame,
        patients: np.ndarray,
        threshold: float,
        target: Target = "eo",
    ) -> None:
        self.scores, self.threshold, self.share = scores, threshold, float(np.mean(scores >= threshold))
        self.bins = bins = Bins(scores, labels, attributes, patients)
        self.solvable = 0 < self.share < 1 and 0 < np.mean(labels == 1) < 1
        if not self.solvable:
            return
        risks = smooth_risks(bins).clip(1e-9, 1 - 1e-9)[bins.of_row]
        positive = OWN_LABEL * (labels == 1) + (1 - OWN_LABEL) * risks
        classes = [positive, 1 - positive] if target == "eo" else [positive]
        self.masses = [np.bincount(bins.of_row, each) for each in classes]
        """The expected rows behind each rate, by bin. The first rate is sensitivity."""
        self.sizes = np.array([bins.by_group(mass) for mass in self.masses])
        self.free = np.minimum(self.sizes[0], bins.by_group(bins.rows) - self.sizes[0]) >= FEWEST_EVENTS
        spans = (span[self.free[span]] for span in bins.grouping.spans.values())
        self.spans = [span for span in spans if len(span) > 1]
        self.cut = (threshold - bins.centre) / bins.deviation
        flagged = self._flagged(np.zeros(len(self.free)))
        self.noise, self.doubt = np.transpose([self._noise(each, flagged) for each in classes], (1, 0, 2))

    def solve(self, weight: float) -> Offsets:
        if not (self.solvable and self.spans):
            return Offsets({})
        bins, rows = self.bins, self.bins.by_group(self.bins.rows)
        fitted = np.concatenate(self.spans)
        # In these units every group's offset bends the objective about as much, which speeds the search.
        unit = 1 / np.sqrt(rows[fitted] / bins.rows.sum() + weight / len(fitted))

        def spread_out(values: np.ndarray) -> np.ndarray:
            offsets = np.zeros(len(rows))
            offsets[fitted] = values * unit
            return offsets

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._loss(spread_out(values), weight)
            return value, gradient[fitted] * unit

        found = minimize(
            loss, np.zeros(len(fitted)), jac=True, method="L-BFGS-B", options={"ftol": 1e-8, "gtol": 1e-5}
        )
        offsets = spread_out(found.x) * bins.deviation
        by_attribute: dict[str, dict[str, float]] = {}
        for span in self.spans:
            offsets[span] = np.round(offsets[span] - np.average(offsets[span], weights=rows[span]), 4)
            for group in span:
                attribute, name = bins.grouping.names[group]
                by_attribute.setdefault(attribute, {})[name] = float(offsets[group])
        moved = self.scores + bins.by_bin(offsets)[bins.of_row]
        return Offsets(by_attribute, round(self.threshold - share_threshold(moved, self.share), 6))

    def _flagged(self, offsets: np.ndarray) -> np.ndarray:
        """The share of each bin that is flagged, once the threshold has moved to keep the workload."""
        bins = self.bins
        score, wanted = bins.score + bins.by_bin(offsets), self.share * bins.rows.sum()
        for _ in range(100):
            flagged = expit((score - self.cut) / SOFTNESS)
            step = (
                (bins.rows @ flagged - wanted) * SOFTNESS / max(bins.rows @ (flagged * (1 - flagged)), 1e-9)
            )
            if abs(step) < 1e-9:
                break
            self.cut += np.clip(step, -2 * SOFTNESS, 2 * SOFTNESS)
        return flagged

    def _noise(self, counted: np.ndarray, flagged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the rate in which each row is `counted` so much: how much of each group's departure from the
        others is likely to be chance, and the variance of what remains."""
        bins, mass = self.bins, np.bincount(self.bins.of_row, counted)
        sizes = bins.by_group(mass)
        rates, errors = (
            bins.by_group(mass * flagged) / sizes,
            counted * (flagged[bins.of_row] - mass @ flagged / mass.sum()),
        )
        squares = [
            bins.layout.summed_squares(errors, a.codes, len(a.groups)) for a in bins.grouping.attributes
        ]
        variances = np.concatenate(squares) / sizes**2
        noise, doubt = np.zeros((2, len(sizes)))
        for span in self.spans:
            departures, own = rates[span] - np.average(rates[span], weights=sizes[span]), variances[span]
            true = _true_variance(departures, own)
            noise[span], doubt[span] = departures * own / (true + own), true * own / (true + own)
        return noise, doubt

    def _loss(self, offsets: np.ndarray, weight: float) -> tuple[float, np.ndarray]:
        """The weighted gap less the sensitivity, and its gradient."""
        bins, flagged = self.bins, self._flagged(offsets)
        pull = -self.masses[0] / self.masses[0].sum()
        value = pull @ flagged + RIDGE * offsets @ offsets / len(offsets)
        for mass, sizes, noise, doubt in zip(self.masses, self.sizes, self.noise, self.doubt, strict=True):
            rates, slopes = bins.by_group(mass * flagged) / sizes - noise, np.zeros(len(sizes))
            for span in self.spans:
                share = weight / (len(self.masses) * len(self.spans) * len(span) * (len(span) - 1))
                differences = rates[span, None] - rates[span]
                distances = np.sqrt(differences**2 + doubt[span, None] + doubt[span] + SMALLEST_DOUBT**2)
                value += share * distances.sum()
                slopes[span] = 2 * share * np.sum(differences / distances, axis=1)
            pull = pull + mass * bins.by_bin(slopes / sizes)
        # Raising one group's scores raises the threshold for all, since the workload is fixed.
        density = flagged * (1 - flagged) / SOFTNESS
        moved = pull - bins.rows * (pull @ density) / max(bins.rows @ density, 1e-9)
        return float(value), bins.by_group(moved * density) + 2 * RIDGE * offsets / len(offsets)


def _true_variance(departures: np.ndarray, variances: np.ndarray) -> float:
    """The variance of the true departures that makes the observed ones likeliest."""
    options = np.append(0, np.geomspace(1e-6, 0.25, 60))[:, None] + variances + 1e-12
    return float(
        options[np.sum(np.log(options) + departures**2 / options, axis=1).argmin(), 0] - variances[0]
    )
