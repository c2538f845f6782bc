"""`fairbench.run`: plan, execute, score, report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairbench.cohorts.exports import export_predictions
from fairbench.results.criteria import criterion_table
from fairbench.results.report import Report
from fairbench.results.storage import write_result
from fairbench.runner.collection import Collector
from fairbench.runner.executors.phases import execute
from fairbench.runner.planning.plan import Plan, TaskPlan
from fairbench.runner.planning.provenance import row_label
from fairbench.runner.planning.rows import Row
from fairbench.runner.training.stages import Stages
from fairbench.study import build_study
from fairbench.support.errors import RunError
from fairbench.support.progress import announce, track
from fairbench.support.writing import file_stem


def run(method: Any = None, dataset: str | Sequence[str] | None = None, **options: Any) -> Report:
    """Cross-validate methods on datasets. The arguments are the options of `fairbench run`.

    `method` may also be, or list, a scikit-learn classifier or a `MethodPlugin`, and `data` may be a
    DataFrame for the dataset `table`. Result files are written only if `out` is given. A method that fails
    is listed in the report's `failures`; if all fail, `RunError` is raised.
    """
    return carry_out([Plan(build_study(method=method, dataset=dataset, **options))])


def carry_out(plans: Sequence[Plan]) -> Report:
    """Run the variants of one study together, so that their cells share the cores."""
    study = plans[0].study
    task_plans = [(plan, planned) for plan in plans for planned in plan.tasks]
    cells = [cell for _, planned in task_plans for row in planned.rows for cell in row.cells]
    failed = execute(cells, study, plans[0].registry)
    notes = list(dict.fromkeys(note for plan in plans for note in plan.notes))
    report = Report([], reference=study.reference, shown=study.metric, notes=notes)
    for plan, planned in task_plans:
        finished = {}
        for row in planned.rows:
            if reason := next((failed[cell.key] for cell in row.cells if cell.key in failed), None):
                report.failures[f"{row_label(plan, row)} on {planned.name}"] = reason
            else:
                finished[row_label(plan, row)] = row
        if finished:
            _collect(plan, planned, finished, report)
    if not report.results:
        reasons = [f"{name} failed: {reason}" for name, reason in report.failures.items()]
        raise RunError("\n".join([*reasons, *notes]))
    if study.out:
        announce(f"Result files are in {study.out}.")
    return report


def _collect(plan: Plan, planned: TaskPlan, rows: Mapping[str, Row], report: Report) -> None:
    collector, study = Collector(plan, planned), plan.study
    for row in track(rows.values(), f"Scoring {planned.name}"):
        for result in collector.results(row):
            report.results.append(result)
            if study.out:
                write_result(result, study.out)
    if planned.cohort.kind == "matching":
        decisions = {label: collector.predictions(row)["decisions"] for label, row in rows.items()}
        report.criteria += criterion_table(planned.cohort, decisions, study.smallest_group)
    if study.export:
        name = f"{planned.name} {plan.variant.name}" if plan.variant else planned.name
        _export(collector, rows, study.export / file_stem(name))


def _export(collector: Collector, rows: Mapping[str, Row], folder: Path) -> None:
    columns = {"fold": collector.folds}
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
            write_review_sheet(
                stages.notes(), stages.paraphrases(), folder / "review.csv", collector.study.seed
            )
    export_predictions(collector.cohort, columns, folder / "predictions.parquet")
    announce(f"Patient-level files are in {folder}. Do not publish them.")
