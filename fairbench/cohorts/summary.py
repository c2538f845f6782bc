"""Counts who is in a cohort."""

import pandas as pd

from fairbench.contract.plugins import Task
from fairbench.contract.records import Cohort
from fairbench.results.schema import CohortSummary, GroupSize
from fairbench.scoring.layout import reading_order
from fairbench.support.errors import UserError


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
