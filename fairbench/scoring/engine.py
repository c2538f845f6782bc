"""Scores one method's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairbench.scoring import banding, curves, utility
from fairbench.scoring.calibration import calibrate
from fairbench.scoring.chance import Null
from fairbench.scoring.counts import Counts
from fairbench.scoring.family import Family
from fairbench.scoring.findings import find
from fairbench.scoring.gaps import score_gap
from fairbench.scoring.groups import score_groups
from fairbench.scoring.layout import Grouping
from fairbench.scoring.metrics import TPR, CountMetric, Gap, MeanMetric, Metric, RankingMetric
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.scoring.ranking import Curves, Ranked
from fairbench.scoring.resampling import Resampler
from fairbench.scoring.rounding import rounded_for_publication
from fairbench.scoring.scores import MetricScore, Scores

NEAR_CONSTANT = 0.1
"""Decisions are near-constant when they leave their commonest class under a tenth as often as labels do."""


@np.errstate(divide="ignore", invalid="ignore")
def score(
    outcomes: Outcomes,
    predictions: Predictions,
    metrics: Mapping[str, Metric],
    *,
    min_count: int = 11,
    seed: int = 0,
    resamples: int = 1000,
    intersections: Sequence[str] = (),
    risk_threshold: float | None = None,
    private: bool = False,
) -> Scores:
    """Every metric that applies, the table by group, and the findings. With no resamples, the values alone.

    Net benefit is taken at `risk_threshold`; by default at the prevalence, which every method shares. The
    scores of a `private` cohort also carry the form in which they may be published.
    """
    for name, metric in metrics.items():
        if not isinstance(metric, Metric):
            raise TypeError(f"metric {name!r} is not a Gap, CountMetric, RankingMetric or MeanMetric")
    scorer = _Scorer(outcomes, _checked(outcomes, predictions), metrics, seed, resamples, intersections)
    banded = [banding.banded(family) for family in scorer.families] if private else []
    if scorer.resampler.resamples:
        scorer.resampler.run()
    exact = scorer.scores(scorer.families, min_count, risk_threshold, lambda counts: counts)
    if not private:
        return exact
    fewest, repeats = max(min_count, banding.WIDTH + 1), outcomes.repeats
    coarse = scorer.scores(banded, fewest, risk_threshold, lambda counts: banding.band(counts, repeats))
    published = rounded_for_publication(coarse, metrics, banded, scorer.predictions)
    return exact.model_copy(update={"for_publication": published})


class _Scorer:
    """Books every tally, so that one pass over the resamples serves all the figures."""

    def __init__(
        self,
        outcomes: Outcomes,
        predictions: Predictions,
        metrics: Mapping[str, Metric],
        seed: int,
        resamples: int,
        intersections: Sequence[str],
    ) -> None:
        self.outcomes, self.predictions, self.metrics, layout = (
            outcomes,
            predictions,
            metrics,
            outcomes.layout,
        )
        self.dominated = bool(resamples) and Resampler(outcomes, seed, resamples).dominated
        self.resampler = Resampler(outcomes, seed, 0 if self.dominated else resamples)
        rankings = {name: metric for name, metric in metrics.items() if isinstance(metric, RankingMetric)}
        self.by_group = {name: each for name, each in rankings.items() if each.by_group or each.worst_group}
        groupings = [layout.grouping, *map(layout.intersection, dict.fromkeys(intersections))]
        self.families = [self._family(grouping, by_site=False) for grouping in groupings]
        """The attributes, each intersection, and then the sites if they are wanted."""
        if outcomes.sites is not None:
            self.families.append(self._family(layout.by_site(outcomes.sites), by_site=True))
        if overall := {name: metric for name, metric in rankings.items() if not metric.worst_group}:
            self.overall = Curves(overall, self.ranked, np.zeros(layout.rows, np.uint8), 1, self.resampler)
        self.means = {
            name: utility.book_mean(metric, values, self.resampler)
            for name, metric in metrics.items()
            if isinstance(metric, MeanMetric)
            and (values := metric.formula(outcomes, predictions)) is not None
        }

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked(self.predictions.scores, self.outcomes.labels, self.outcomes.layout.fold)

    def _family(self, grouping: Grouping, *, by_site: bool) -> Family:
        outcomes, resampler, layout = self.outcomes, self.resampler, self.outcomes.layout
        counts, by_attribute = Counts(grouping, outcomes, self.predictions, resampler), []
        if self.by_group:
            ranked = self.ranked
            if by_site:
                # One fold of each repeat tests a site, so its folds need not be told apart.
                ranked = Ranked(
                    self.predictions.scores, outcomes.labels, layout.fold * layout.repeats // layout.folds
                )
            by_attribute = [
                Curves(self.by_group, ranked, a.codes, len(a.groups), resampler) for a in grouping.attributes
            ]
        risks = self.predictions.risks
        errors = bool(resampler.resamples)
        calibration = calibrate(risks, outcomes.labels, grouping, layout, errors=errors) if risks else None
        return Family(counts, Null(counts), calibration, by_attribute)

    def scores(
        self, families: list[Family], min_count: int, risk: float | None, shown: curves.Shown
    ) -> Scores:
        outcomes, resampler, counts = self.outcomes, self.resampler, families[0].counts
        attributes = families if outcomes.sites is None else families[:-1]
        if risk is None:
            prevalence = float(f"{TPR.counts(counts.quadrants[-1])[1] / counts.quadrants[-1].sum():.2g}")
            risk = prevalence if 0 < prevalence < 1 else None
        tables = [score_groups(family, risk, min_count) for family in families]
        scored = {name: self._metric(name, attributes, min_count) for name in self.metrics}
        risks = self.predictions.risks
        return Scores(
            metrics={name: found for name, found in scored.items() if found},
            groups=[group for table in tables[: len(attributes)] for group in table[:-1]],
            overall=tables[0][-1],
            sites=[] if outcomes.sites is None else tables[-1][:-1],
            findings=find(attributes, min_count) if resampler.resamples else None,
            calibration_curve=curves.calibration_curve(risks, outcomes.labels, outcomes.layout, shown)
            if risks
            else [],
            decision_curve=curves.decision_curve(self.predictions.scores, outcomes.labels, shown)
            if risks
            else [],
            near_constant=_near_constant(counts.by_fold[:, -1]),
            dominated=self.dominated,
            net_benefit_threshold=risk,
            min_count=min_count,
            repeats=outcomes.repeats,
            resamples=resampler.resamples,
            pairing=resampler.pairing,
        )

    def _metric(self, name: str, families: list[Family], min_count: int) -> MetricScore | None:
        metric, first = self.metrics[name], families[0]
        if isinstance(metric, Gap):
            return score_gap(metric, families, min_count)
        if isinstance(metric, CountMetric):
            return utility.score_count(metric, first.counts)
        if isinstance(metric, MeanMetric):
            return self.means[name]() if name in self.means else None
        if metric.worst_group:
            return utility.score_worst(name, metric, first.curves, first.counts, min_count)
        return utility.score_ranking(name, self.overall, self.resampler)


def _checked(outcomes: Outcomes, predictions: Predictions) -> Predictions:
    rows = len(outcomes.labels)
    for name, column in (vars(outcomes) | vars(predictions)).items():
        if hasattr(column, "shape") and (len(column) != rows or not rows):
            raise ValueError(f"{name} has {len(column)} rows for {rows} labels")
    for name, column in {"labels": outcomes.labels, "decisions": predictions.decisions}.items():
        if column.dtype.kind not in "biu" or column.min() < 0 or column.max() >= outcomes.classes:
            raise ValueError(f"{name} must be whole numbers from 0 to {outcomes.classes - 1}")
    if predictions.scores.ndim != 1 or not np.isfinite(predictions.scores).all():
        raise ValueError("scores must be one finite number per row")
    return replace(predictions, scores=np.asarray(predictions.scores, np.float64))


def _near_constant(by_fold: np.ndarray) -> bool:
    """Whether decisions hardly vary inside any fold, since a constant one may change class in the next."""
    labels, decisions = (np.sum(by_fold.sum((1, 2)) - by_fold.sum(axis).max(1)) for axis in (2, 1))
    return bool(decisions == 0 or decisions < NEAR_CONSTANT * labels)
