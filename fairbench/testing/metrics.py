"""The contract of a metric."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from fairbench.contract.plugins import MetricPlugin, TaskKind
from fairbench.contract.settings import Settings
from fairbench.scoring import CountMetric, Gap, MeanMetric, Metric, MetricScore, Outcomes, Predictions, score
from fairbench.testing.made_up import made_up_cohort
from fairbench.testing.verdicts import close, difference, require

PATIENTS = 400
RESAMPLES = 20


class MetricChecks:
    def __init__(self, plugin: MetricPlugin, settings: Settings) -> None:
        self.plugin, self.settings = plugin, settings
        self.calls: list[tuple[tuple[Any, ...], Any]] = []
        """The formula's arguments as they arrived, and what it returned."""
        self.changed_arguments = False
        self.metric = plugin.factory(settings)
        require(
            isinstance(self.metric, Metric),
            "The factory must return a Gap, CountMetric, RankingMetric or MeanMetric from fairbench.scoring.",
        )
        self.field = "spread" if isinstance(self.metric, Gap) else "formula"
        self.formula = getattr(self.metric, self.field)
        self.result = self._score(replace(self.metric, **{self.field: self._watched}), plugin.kinds[0])

    def valid_output(self) -> None:
        require(self.result and self.result.value is not None, "It is undefined on an ordinary cohort.")
        if isinstance(self.metric, Gap):
            overall = np.array([0.3])
            require(
                close(self.formula(np.full(3, 0.3), overall), 0), "A gap must be 0 when the groups agree."
            )
            rates = np.array([[0.1, 0.3, 0.4], [0.5, 0.3, 0.2]])
            require((self.formula(rates, overall) >= 0).all(), "A gap must never be negative.")

    def inputs_unchanged(self) -> None:
        require(not self.changed_arguments, "The formula changed its arguments, which other metrics read.")

    def repeatable(self) -> None:
        again = self._score(self.plugin.factory(self.settings), self.plugin.kinds[0])
        require(
            again == self.result, "Scoring twice gave different results. A formula draws no random numbers."
        )

    def row_order(self) -> None:
        moved = self._score(self.metric, self.plugin.kinds[0], shuffled=True)
        require(close(_value(moved), _value(self.result)), "Reordering the rows changed its value.")
        if isinstance(self.metric, MeanMetric):
            return
        own_axes = 2 if isinstance(self.metric, CountMetric) else 1
        for arguments, returned in self.calls:
            batch = arguments[0].shape[:-own_axes]
            if batch and all(batch):
                alone = (np.broadcast_to(each, batch + each.shape[-own_axes:])[-1] for each in arguments)
                with np.errstate(divide="ignore", invalid="ignore"):
                    agrees = np.shape(returned) == batch and close(
                        self.formula(*map(np.copy, alone)), returned[-1]
                    )
                require(
                    agrees, "The formula mixes resamples. Work on the last axes only, as in sum(axis=-1)."
                )

    def declared_needs(self) -> None:
        """It scores every kind that it declares, and does not crash where no swapped scores exist."""
        for kind in self.plugin.kinds:
            require(
                not np.isnan(_value(self._score(self.metric, kind))),
                f"It is undefined for {kind} tasks. Leave that out of `kinds`, or handle three classes.",
            )
            self._score(self.metric, kind, swapped=False)

    def _watched(self, *arguments: Any) -> Any:
        before = deepcopy(arguments)
        returned = self.formula(*arguments)
        self.changed_arguments |= any(difference(a, b, "it") for a, b in zip(before, arguments, strict=True))
        self.calls.append((before, deepcopy(returned)))
        return returned

    def _score(
        self, metric: Metric, kind: TaskKind, *, shuffled: bool = False, swapped: bool = True
    ) -> MetricScore | None:
        cohort, random = made_up_cohort(kind, patients=PATIENTS), np.random.default_rng(0)
        size = len(cohort)
        decisions = np.where(
            random.random(size) < 0.6, cohort.labels, random.integers(cohort.classes, size=size)
        )
        scores = ((decisions == 1) + random.random(size)) / 2
        rows = random.permutation(size) if shuffled else np.arange(size)
        outcomes = Outcomes(
            labels=cohort.labels[rows],
            attributes=cohort.attributes.iloc[rows].reset_index(drop=True),
            patients=cohort.patients[rows],
            folds=cohort.patients[rows] % 2,
            classes=cohort.classes,
        )
        predictions = Predictions(
            scores=scores[rows], decisions=decisions[rows], swapped=scores[rows] ** 2 if swapped else None
        )
        return score(outcomes, predictions, {"metric": metric}, resamples=RESAMPLES).metrics.get("metric")


def _value(result: MetricScore | None) -> float:
    return np.nan if result is None or result.value is None else result.value
