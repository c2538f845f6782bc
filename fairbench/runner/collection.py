"""Joins a row's cells into predictions for the whole cohort, and scores them."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from fairbench.cohorts.summary import summarise
from fairbench.discovery.source_digest import source_digest
from fairbench.protocol.splits import patient_folds
from fairbench.results.schema import CohortSummary, Result
from fairbench.runner.planning.plan import Plan, TaskPlan
from fairbench.runner.planning.provenance import provenance, row_label
from fairbench.runner.planning.rows import Row
from fairbench.runner.training.cell import Use
from fairbench.runner.training.fitting import ARRAYS, STAGE, read_details
from fairbench.scoring import Outcomes, Predictions, build_metrics, score
from fairbench.scoring.matching import levels
from fairbench.support import cache
from fairbench.support.errors import RunError


class Collector:
    """For one task of one dataset."""

    def __init__(self, plan: Plan, planned: TaskPlan) -> None:
        self.plan, self.planned, self.study, self.cohort = plan, planned, plan.study, planned.cohort
        suited = [metric for metric in plan.metrics if self.cohort.kind in metric.plugin.kinds]
        self.metrics = build_metrics([(each.plugin, each.settings) for each in suited], self.cohort.classes)

    @cached_property
    def folds(self) -> np.ndarray:
        return patient_folds(self.cohort.patients, self.cohort.labels, self.study.folds, self.study.seed)

    @cached_property
    def summary(self) -> CohortSummary:
        planned = self.planned
        return summarise(self.cohort, planned.task, planned.fingerprint, simulated=planned.source.simulated)

    @cached_property
    def outcomes(self) -> Outcomes:
        cohort = self.cohort
        return Outcomes(
            labels=cohort.labels, attributes=cohort.attributes, patients=cohort.patients, folds=self.folds
        )

    @cached_property
    def scoring_key(self) -> str:
        metrics = [
            Use.of(metric).model_dump() for metric in self.plan.metrics if metric.plugin.name in self.metrics
        ]
        return cache.digest(metrics, self.study.smallest_group, self.study.intersect, source_digest(__name__))

    def predictions(self, row: Row) -> dict[str, np.ndarray]:
        """Each example's values, from the fold that tested it."""
        by_fold = []
        for folder in cell_folders(row):
            with np.load(folder / ARRAYS) as arrays:
                by_fold.append(dict(arrays))
        original_order = np.argsort(np.argsort(self.folds, kind="stable"))
        return {name: np.concatenate([fold[name] for fold in by_fold])[original_order] for name in by_fold[0]}

    def results(self, row: Row) -> Iterator[Result]:
        """One for each level."""
        key = cache.digest([cell.key for cell in row.cells], self.scoring_key)
        stored = cache.entry("scores", key, lambda folder: self._score(row, folder)) / "scores.json"
        run = provenance(self.plan, self.planned, row, [read_details(folder) for folder in cell_folders(row)])
        for level, scores in json.loads(stored.read_bytes()):
            yield Result(
                dataset=self.planned.source.name,
                task=self.planned.task.name,
                method=row.method,
                label=row_label(self.plan, row),
                level=level,
                scores=scores,
                cohort=self.summary,
                run=run,
            )

    def _score(self, row: Row, folder: Path) -> None:
        arrays, study = self.predictions(row), self.study
        observed = (
            levels(self.cohort, self.folds, arrays["scores"], arrays["decisions"]).items()
            if self.cohort.kind == "matching"
            else [(None, (self.outcomes, Predictions(**arrays)))]
        )
        scored = []
        for level, (outcomes, predictions) in observed:
            scores = score(
                outcomes,
                predictions,
                self.metrics,
                min_count=study.smallest_group,
                seed=study.seed,
                intersections=study.intersect,
            )
            scored.append((level, scores.model_dump(mode="json")))
        (folder / "scores.json").write_text(json.dumps(scored))


def cell_folders(row: Row) -> Iterator[Path]:
    for cell in row.cells:
        if not (folder := cache.find(STAGE, cell.key)):
            raise RunError(
                "Predictions are missing from the cache. Repeat the command; on a cluster, put "
                "FAIRBENCH_CACHE on a disk that all nodes share."
            )
        yield folder
