"""`fairbench.cohort`: what a dataset holds, before any model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairbench.cohorts.cautions import cautions
from fairbench.cohorts.exports import export_cohort
from fairbench.cohorts.sources import extract, resolve_source, select_tasks
from fairbench.cohorts.storage import read_cohort, read_fingerprint
from fairbench.cohorts.summary import require_examples, summarise
from fairbench.contract.records import Cohort
from fairbench.discovery.registry import load_plugins
from fairbench.results.cohort_tables import cohort_tables
from fairbench.study import build_study
from fairbench.support.progress import announce
from fairbench.support.tables import Table, render


@dataclass
class CohortReport:
    cohorts: dict[str, Cohort]
    """By `dataset/task`."""
    tables: list[Table]

    def __repr__(self) -> str:
        return render(self.tables)

    def _repr_html_(self) -> str:
        return render(self.tables, "html")


def cohort(
    dataset: str | Sequence[str] | None,
    *,
    task: str | Sequence[str] | None = None,
    data: Any = None,
    set: Mapping[str, Any] | None = None,
    export: str | Path | None = None,
) -> CohortReport:
    """Extract a cohort and describe it. The arguments are the options of `fairbench cohort`."""
    study = build_study(**locals())
    registry = load_plugins()
    sources = [resolve_source(name, study, registry) for name in study.dataset]
    study.require_owners([source.name for source in sources])
    tasks, report = select_tasks(sources, study.task), CohortReport({}, [])
    for source in sources:
        folder = extract(source)
        for chosen in tasks[source.name]:
            name, stored = f"{source.name}/{chosen.name}", folder / chosen.name
            found = report.cohorts[name] = read_cohort(stored)
            if "all" not in study.task:
                require_examples(name, found)
            summary = summarise(found, chosen, read_fingerprint(stored), simulated=source.simulated)
            summary = summary.model_copy(update={"remarks": [*summary.remarks, *cautions(found)]})
            report.tables += cohort_tables(name, summary, found.records)
    if study.export:
        for name, found in report.cohorts.items():
            several = len(report.cohorts) > 1
            export_cohort(found, study.export / name.replace("/", "-") if several else study.export)
        announce(f"Patient-level files are in {study.export}. Do not publish them.")
    return report
