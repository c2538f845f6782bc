"""The tables of `fairbench cohort`: flow, prevalence by group and coverage by variable."""

import numpy as np

from fairbench.contract.records import Records
from fairbench.results.schema import CohortSummary
from fairbench.support.tables import Entry, Table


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


def _coverage(records: Records) -> list[list[Entry]]:
    rows: list[list[Entry]] = []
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
