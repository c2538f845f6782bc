"""`fairbench.run`: plan, execute, score, report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.cohorts.exports import export_predictions, exporting
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.results.criteria import criterion_table
from fairbench.results.report import Report
from fairbench.results.storage import write_result
from fairbench.runner.collection import Collector
from fairbench.runner.decisions import cross_fitting_for
from fairbench.runner.executors.phases import execute
from fairbench.runner.notes import task_notes
from fairbench.runner.planning.plan import Plan
from fairbench.runner.planning.provenance import row_label
from fairbench.runner.planning.rows import Row
from fairbench.runner.training.stages import Stages
from fairbench.study import build_study
from fairbench.support.errors import RunError
from fairbench.support.isolation import isolated
from fairbench.support.progress import announce, track
from fairbench.support.writing import file_stem

PREDICTIONS, REVIEW = "predictions.parquet", "review.csv"


def run(method: Any = None, dataset: str | Sequence[str] | None = None, **options: Any) -> Report:
    """Cross-validate methods on datasets. The arguments are the options of `fairbench run`.

    `method` may also be, or list, a scikit-learn classifier or a `MethodPlugin`, and `data` may be a
    DataFrame for the dataset `table`. Result files are written only if `out` is given. A method that fails
    is listed in the report's `failures`; if all fail, `RunError` is raised.
    """
    return carry_out([Plan(build_study(method=method, dataset=dataset, **options))])


def carry_out(plans: Sequence[Plan], finish: Callable[[Report], None] = lambda report: None) -> Report:
    """Run the variants of one study together, so that their cells share the cores.

    `finish` may change the report before its page is written.
    """
    study = plans[0].study
    failed = _train([row for plan in plans for task in plan.tasks for row in plan.rows[task.name]], plans[0])
    notes = list(dict.fromkeys(note for plan in plans for note in plan.notes))
    report = Report([], reference=study.reference, shown=study.metric, notes=notes)
    for plan in plans:
        for task in plan.tasks:
            finished = {}
            for row in plan.rows[task.name]:
                if reason := next((failed[cell.key] for cell in row.cells if cell.key in failed), None):
                    report.failures[f"{row_label(plan, row)} on {task.name}"] = reason
                else:
                    finished[row_label(plan, row)] = row
            if finished:
                with isolated("A metric"):
                    collector = Collector(plan, task)
                _collect(collector, finished, report)
    if not report.results:
        reasons = [f"{name} failed: {reason}" for name, reason in report.failures.items()]
        raise RunError("\n".join([*reasons, *notes]))
    if study.out:
        announce(f"Result files are in {study.out}.")
    finish(report)
    report.deliver(study.report, study.figures)
    return report


def _train(rows: Sequence[Row], plan: Plan) -> dict[str, str]:
    """Store the rows' cells and any cross-fitting that their decisions need; return failures by cell key."""
    cells, point = [cell for row in rows for cell in row.cells], OperatingPoint.parse(plan.study.rule)
    failed = execute(cells, plan.study, plan.registry)
    inner = {cell.key: cross_fitting_for(cell, point) for cell in cells if cell.key not in failed}
    failed_inside = execute([cell for some in inner.values() for cell in some], plan.study, plan.registry)
    for key, some in inner.items():
        if reasons := [failed_inside[cell.key] for cell in some if cell.key in failed_inside]:
            failed[key] = reasons[0]
    return failed


def _collect(collector: Collector, rows: Mapping[str, Row], report: Report) -> None:
    plan, study, task = collector.plan, collector.study, collector.task
    for row in track(rows.values(), f"Scoring {task.name}"):
        with isolated("A metric"):
            results = list(collector.results(row))
        for result in results:
            report.results.append(result)
            if study.out:
                write_result(result, study.out)
    scores = {label: collector.predictions(row)["scores"] for label, row in rows.items()}
    for note in task_notes(task, rows, collector.tested.labels, scores):
        named = f"{task.name}: {note}" if len(plan.tasks) > 1 else note
        if named not in report.notes:
            report.notes.append(named)
    if task.cohort.kind == "matching":
        # Its tests count each patient once, so it reads the first repeat.
        first = np.flatnonzero(collector.folds < len(task.split))
        decisions = {label: collector.predictions(row)["decisions"][first] for label, row in rows.items()}
        report.criteria += criterion_table(collector.tested.take(first), decisions, study.smallest_group)
    if study.export:
        name = f"{task.name} {plan.variant.name}" if plan.variant else task.name
        folder = study.export / file_stem(name)
        with exporting(folder, (PREDICTIONS, REVIEW)) as staging:
            _export(collector, rows, staging)
        announce(f"Patient-level files are in {folder}. Do not publish them.")


def _export(collector: Collector, rows: Mapping[str, Row], folder: Path) -> None:
    repeat, fold = np.divmod(collector.folds, len(collector.task.split))
    columns = {"fold": fold} if collector.study.repeats == 1 else {"repeat": repeat, "fold": fold}
    for label, row in rows.items():
        arrays = collector.predictions(row)
        scores = arrays["scores"]
        columns |= {
            label: scores[:, 1] if scores.ndim == 2 else scores,
            f"{label} decision": arrays["decisions"],
        }
        if "notes" in row.cells[0].generators:
            from fairbench.text import write_review_sheet

            stages = Stages(row.cells[0], collector.plan.registry, "cpu")
            write_review_sheet(stages.notes(), stages.paraphrases(), folder / REVIEW, collector.study.seed)
    order = np.lexsort((collector.examples, repeat))
    columns = {name: values[order] for name, values in columns.items()}
    export_predictions(collector.tested.take(order), columns, folder / PREDICTIONS)
