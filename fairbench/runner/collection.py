"""Joins a row's cells into predictions for the whole cohort, and scores them."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from fairbench import cache
from fairbench.cohort_summary import summarise
from fairbench.errors import RunError
from fairbench.folds import patient_folds
from fairbench.matching import levels
from fairbench.results import CohortSummary, Result
from fairbench.runner.cell import Use
from fairbench.runner.fitting import ARRAYS, STAGE, read_details
from fairbench.runner.plan import Board, Plan
from fairbench.runner.provenance import provenance, row_label
from fairbench.runner.rows import Row
from fairbench.scoring import Outcomes, Predictions, build_metrics, score
from fairbench.source_digest import source_digest


class Collector:
    """For one board."""

    def __init__(self, plan: Plan, board: Board) -> None:
        self.plan, self.board, self.study, self.cohort = plan, board, plan.study, board.cohort
        suited = [metric for metric in plan.metrics if self.cohort.kind in metric.plugin.kinds]
        self.metrics = build_metrics([(each.plugin, each.settings) for each in suited], self.cohort.classes)

    @cached_property
    def folds(self) -> np.ndarray:
        return patient_folds(self.cohort.patients, self.cohort.labels, self.study.folds, self.study.seed)

    @cached_property
    def summary(self) -> CohortSummary:
        board = self.board
        return summarise(self.cohort, board.task, board.fingerprint, simulated=board.source.simulated)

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
        run = provenance(self.plan, self.board, row, [read_details(folder) for folder in cell_folders(row)])
        for level, scores in json.loads(stored.read_bytes()):
            yield Result(
                dataset=self.board.source.name,
                task=self.board.task.name,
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
