"""Describes a cohort: its flow, prevalence by group, and coverage by variable."""

import numpy as np
import pandas as pd

from fairbench.data import Cohort, Records
from fairbench.errors import UserError
from fairbench.plugin import Task
from fairbench.results import CohortSummary, GroupSize
from fairbench.scoring.layout import reading_order
from fairbench.tables import Cell, Table


def require_examples(name: str, cohort: Cohort) -> None:
    if not len(cohort):
        emptied = next((step.description for step in cohort.flow if not step.remaining), None)
        raise UserError(
            f"{name} is empty" + (f": nobody is left at the step {emptied!r}" if emptied else "") + ". "
            "Widen the cohort (`fairbench describe` lists the dataset's settings) or choose another task."
        )


def summarise(cohort: Cohort, task: Task, fingerprint: str, *, simulated: bool) -> CohortSummary:
    examples = pd.DataFrame({"positive": cohort.labels == 1, "patient": pd.factorize(cohort.patients)[0]})
    sizes = {
        "examples": ("positive", "size"),
        "positives": ("positive", "sum"),
        "patients": ("patient", "nunique"),
    }
    groups = [
        GroupSize(attribute=name, group=group, **counts)
        for name, values in cohort.attributes.items()
        for group, counts in sorted(
            examples.groupby(values).agg(**sizes).to_dict("index").items(),
            key=lambda row: reading_order(row[0]),
        )
    ]
    return CohortSummary(
        kind=cohort.kind,
        simulated=simulated,
        release=cohort.release,
        fingerprint=fingerprint,
        patients=examples["patient"].nunique(),
        examples=len(cohort),
        positives=int(examples["positive"].sum()),
        modalities=list(cohort.records.modalities),
        flow=[(step.description, step.remaining) for step in cohort.flow],
        counts=dict(cohort.counts),
        groups=groups,
        remarks=[*filter(None, [task.caveat]), *cohort.remarks],
    )


def cohort_tables(name: str, summary: CohortSummary, records: Records) -> list[Table]:
    """Exact counts, for the holder of the data."""
    title = f"{name} ({summary.release})" if summary.release else name
    totals = [
        summary.patients,
        summary.examples,
        summary.positives,
        _percent(summary.positives, summary.examples),
    ]
    groups = [
        [size.attribute, size.group, size.examples, size.positives, _percent(size.positives, size.examples)]
        for size in summary.groups
    ]
    tables = [
        Table(title, ["Patients", "Examples", "Positives", "Prevalence %"], [totals], summary.remarks),
        Table("Cohort flow", ["Step", "Remaining"], summary.flow),
        Table("Also counted", ["What", "Count"], list(summary.counts.items())),
        Table("Prevalence by group", ["Attribute", "Group", "Examples", "Positives", "Prevalence %"], groups),
        Table("Coverage by variable", ["Input", "Variable", "Records %", "Steps %"], _coverage(records)),
    ]
    return [table for table in tables if table.rows]


def _coverage(records: Records) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    total = len(records)
    for kind, frame in (("demographics", records.demographics), ("static", records.static)):
        if frame is not None:
            rows += [[kind, name, _percent(known, total), ""] for name, known in frame.count().items()]
    if records.series:
        mask = records.series.mask
        for name, ever, steps in zip(
            records.series.variables, mask.any(axis=1).sum(axis=0), mask.sum(axis=(0, 1)), strict=True
        ):
            rows.append(["series", name, _percent(ever, total), _percent(steps, total * mask.shape[1])])
    if records.notes is not None:
        rows.append(["notes", "any note", _percent(sum(map(bool, records.notes)), total), ""])
    if records.codes is not None:
        rows.append(["codes", "any code", _percent(len(np.unique(records.codes["record"])), total), ""])
    return rows


def _percent(part: int | None, whole: int | None) -> float | None:
    return round(100 * float(part) / whole, 1) if whole and part is not None else None
