"""Joins a row's cells into one set of predictions, and scores them."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from fairbench.cohorts.summary import summarise
from fairbench.contract.outputs import FRONTIER
from fairbench.contract.records import Cohort
from fairbench.discovery.source_digest import source_digest
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.protocol.storage import read_split
from fairbench.results.schema import CohortSummary, Decisions, Result
from fairbench.runner.decisions import Decided, cross_fitting_for, decide
from fairbench.runner.planning.plan import Plan
from fairbench.runner.planning.provenance import provenance, row_label
from fairbench.runner.planning.rows import Row
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.runner.training.cell import Use
from fairbench.runner.training.stored import stored_details
from fairbench.scoring import Estimate, Gap, Metric, Outcomes, Predictions, Scores, build_metrics, score
from fairbench.scoring.frontier import with_frontier
from fairbench.scoring.matching import levels
from fairbench.support import cache


class Collector:
    """For one task. Its arrays list the tested examples fold after fold, and repeat after repeat."""

    def __init__(self, plan: Plan, task: TaskPlan) -> None:
        self.plan, self.task, self.study = plan, task, plan.study
        self.point = OperatingPoint.parse(self.study.rule)
        suited = [metric for metric in plan.metrics if task.cohort.kind in metric.plugin.kinds]
        self.metrics = build_metrics([(each.plugin, each.settings) for each in suited], task.cohort.classes)
        tested = [read_split(place["split_folder"]).fold(place["fold"]).test for place in task.folds]
        self.examples = np.concatenate(tested)
        self.folds = np.repeat(np.arange(len(tested)), list(map(len, tested)))
        """Numbered on from one repeat to the next."""

    @cached_property
    def tested(self) -> Cohort:
        return self.task.cohort.take(self.examples)

    @cached_property
    def summary(self) -> CohortSummary:
        task = self.task
        summary = summarise(task.cohort, task.task, task.fingerprint, simulated=task.source.simulated)
        return summary.model_copy(update={"left_out": task.split.left_out, "task": task.task.summary})

    @cached_property
    def outcomes(self) -> Outcomes:
        tested, sites = self.tested, self.tested.records.sites
        return Outcomes(
            labels=tested.labels,
            attributes=tested.attributes,
            patients=tested.patients,
            folds=self.folds,
            repeats=self.study.repeats,
            sites=sites[tested.record] if sites is not None and self.study.split == "site" else None,
            classes=tested.classes,
        )

    @cached_property
    def scoring_key(self) -> str:
        study = self.study
        metrics = [
            Use.of(metric).model_dump() for metric in self.plan.metrics if metric.plugin.name in self.metrics
        ]
        return cache.digest(
            metrics,
            self.task.open,
            study.split,
            study.rule,
            study.smallest_group,
            study.intersect,
            source_digest(__name__),
        )

    def predictions(self, row: Row) -> dict[str, np.ndarray]:
        """The `scores` and `decisions` of the tested examples, and `swapped` scores if there are any."""
        return _joined(self._decide(row))

    def results(self, row: Row) -> Iterator[Result]:
        """One for each level."""
        key = cache.digest([cell.key for cell in row.cells], self.scoring_key)
        stored = cache.entry("scores", key, lambda folder: self._score(row, folder)) / "scores.json"
        run = provenance(self.plan, self.task, row, [stored_details(cell) for cell in row.cells])
        for scored in json.loads(stored.read_bytes()):
            yield Result(
                dataset=self.task.source.name,
                task=self.task.task.name,
                method=row.method,
                label=row_label(self.plan, row),
                open=self.task.open,
                cohort=self.summary,
                run=run,
                **scored,
            )

    def _decide(self, row: Row, cut: str = "adjusted") -> list[Decided]:
        return [decide(cell, self.point, len(row.cells), cut) for cell in row.cells]

    def _score(self, row: Row, folder: Path) -> None:
        decided = self._decide(row)
        arrays, decisions = _joined(decided), self._decisions(row, decided).model_dump(mode="json")
        scored: dict[str | None, Scores]
        if self.tested.kind == "matching":
            observed = levels(self.tested, self.outcomes, arrays["scores"], arrays["decisions"])
            scored = {level: self._scores(*pair, self.metrics) for level, pair in observed.items()}
        else:
            scores = self._scores(self.outcomes, Predictions(**arrays), self.metrics)
            scored = {None: with_frontier(scores, self._frontier(row, decided[0]))}
        stored = [
            {"level": level, "decisions": decisions, "scores": scores.model_dump(mode="json")}
            for level, scores in scored.items()
        ]
        (folder / "scores.json").write_text(json.dumps(stored))

    def _frontier(self, row: Row, first: Decided) -> dict[float, Scores]:
        gaps = {name: metric for name, metric in self.metrics.items() if isinstance(metric, Gap)}
        return {
            float(cut.removeprefix(FRONTIER)): self._scores(
                self.outcomes, Predictions(**_joined(self._decide(row, cut))), gaps
            )
            for cut in first.arrays
            if cut.startswith(FRONTIER)
        }

    def _scores(self, outcomes: Outcomes, predictions: Predictions, metrics: Mapping[str, Metric]) -> Scores:
        study, at_risk = self.study, self.point.rule == "risk" and self.tested.kind == "outcome"
        return score(
            outcomes,
            predictions,
            metrics,
            min_count=study.smallest_group,
            seed=study.seed,
            intersections=study.intersect,
            risk_threshold=self.point.target if at_risk else None,
            private=not self.task.open,
        )

    def _decisions(self, row: Row, decided: list[Decided]) -> Decisions:
        carried = None
        counts = [fold.carried for fold in decided if fold.carried is not None]
        if self.study.split != "folds" and counts:
            low, value, high = np.sum(counts, axis=0) / len(self.examples)
            carried = Estimate(value=value, low=low, high=high)
        return Decisions(
            operating_point=str(self.point) if self.tested.kind == "outcome" else None,
            own=decided[0].own,
            cross_fitted=any(cross_fitting_for(cell, self.point) for cell in row.cells),
            carried=carried,
        )


def _joined(decided: list[Decided]) -> dict[str, np.ndarray]:
    names = [name for name in ("scores", "decisions", "swapped") if name in decided[0].arrays]
    return {name: np.concatenate([fold.arrays[name] for fold in decided]) for name in names}
