"""Turns a study into rows of cells, refusing what cannot run before anything slow starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairbench.cohorts.sources import Source, extract, resolve_source, select_tasks
from fairbench.contract.attributes import intersection_parts
from fairbench.contract.plugins import MetricPlugin, Task
from fairbench.discovery.choice import Choice, choose
from fairbench.discovery.estimators import register_objects
from fairbench.discovery.registry import installed, load_plugins
from fairbench.results.report import require_report_places
from fairbench.runner.planning.rows import Row, RowPlanner, Unsuited
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.runner.training.compute import resolve_device
from fairbench.study import Study, overridden
from fairbench.support.errors import UserError, unknown_name
from fairbench.support.writing import require_writable


@dataclass(frozen=True)
class Variant:
    """The changes that an ablation makes to a study, and their name in its rows."""

    name: str
    set: Mapping[str, Any]
    optional: bool = False
    """Whether a method that it does not suit is passed over."""


class Plan:
    def __init__(self, study: Study, variant: Variant | None = None) -> None:
        self.variant = variant
        if variant:
            study = study.model_copy(update={"set": overridden(study.set, variant.set)})
        methods, registry = register_objects(study.method, load_plugins())
        self.study, self.registry = study, registry
        self.parameters = methods
        """Those of each method that was passed as a scikit-learn object."""
        self.named = [name for name in methods if name != "all"]
        self.methods = list(
            dict.fromkeys([*self.named, *(registry.of_kind("method") if "all" in methods else ())])
        )
        self.notes: list[str] = []
        self.planner = RowPlanner(study, registry)
        self.metrics: list[Choice[MetricPlugin]] = [
            choose(plugin, study.preset, study.overrides(name))
            for name, plugin in registry.of_kind("metric").items()
        ]
        sources = [resolve_source(name, study, registry) for name in study.dataset]
        self._check_names(sources)
        self._check_places()
        tasks = select_tasks(sources, study.task)
        self.tasks = [
            planned for source in sources for planned in self._task_plans(source, tasks[source.name])
        ]
        if not self.tasks:
            raise UserError(" ".join(self.notes))
        self.rows: dict[str, list[Row]] = {planned.name: [] for planned in self.tasks}
        """The rows that are compared on each task, by its name."""
        for planned in self.tasks:
            self._add_rows(planned)

    def _add_rows(self, planned: TaskPlan) -> None:
        skipped: dict[str, list[str]] = {}
        for name in self.methods:
            try:
                self.rows[planned.name].append(self.planner.row(name, planned))
            except Unsuited as reason:
                if name in self.named and not (self.variant and self.variant.optional):
                    raise UserError(f"{name} cannot run on {planned.source.name}: {reason}") from None
                skipped.setdefault(str(reason), []).append(name)
        for why, names in skipped.items():
            note = (
                f"Skipped {'each of ' if len(names) > 1 else ''}{', '.join(names)} on "
                f"{planned.source.name}: {why}"
            )
            if note not in self.notes:
                self.notes.append(note)

    def _fits(self, kind: str) -> str:
        datasets = sorted(self.registry.of_kind("dataset").items())
        return ", ".join(name for name, plugin in datasets if plugin.kind == kind and not plugin.simulate)

    def _check_names(self, sources: Sequence[Source]) -> None:
        study = self.study
        if not self.methods:
            raise UserError(
                "Name a method, such as --method fairehr_clp. `fairbench list methods` shows them."
            )
        for name in study.metric:
            self.registry.metric(name)
        choices = [choice for name in self.methods for choice in self.planner.methods(name)]
        for plugin in map(self.registry.method, self.named):
            for source in sources:
                if plugin.needs.kind != source.choice.plugin.kind:
                    raise UserError(
                        f"{plugin.name} is for {plugin.needs.kind} tasks, and {source.name} is not one. "
                        f"Datasets that fit: {self._fits(plugin.needs.kind)}."
                    )
        if study.reference and study.reference not in self.methods:
            raise unknown_name(
                "reference (it must be one of this run's methods)", study.reference, self.methods
            )
        in_use = [*choices, *self.planner.generators.values(), *self.metrics, *(s.choice for s in sources)]
        study.require_owners(["prepare", "slurm", *(choice.plugin.name for choice in in_use)])

    def _check_places(self) -> None:
        study = self.study
        require_report_places(study.report, study.figures)
        for folder in filter(None, (study.out, study.export)):
            require_writable(folder)
        if study.out and study.export and study.export.resolve().is_relative_to(study.out.resolve()):
            raise UserError(
                f"--export would put patient-level files in {study.out}, which is for results that are "
                "safe to commit. Name a folder outside it, or another --out."
            )
        if study.device == "cuda" and study.executor == "local":
            resolve_device(study.device)
        if study.executor == "slurm" and set(self.methods) - installed().plugins.keys():
            raise UserError(
                "A method passed as an object cannot be sent to a cluster. Run it locally, or install it as "
                "a plugin (`fairbench new method`)."
            )

    def _task_plans(self, source: Source, tasks: Sequence[Task]) -> Iterator[TaskPlan]:
        folder = extract(source)
        for task in tasks:
            try:
                planned = TaskPlan(source, task, folder / task.name, self.study)
            except UserError as error:
                if "all" not in self.study.task:
                    raise
                self.notes.append(f"Skipped: {error}")
                continue
            for intersection in self.study.intersect:
                intersection_parts(intersection, planned.cohort.records.attributes.columns)
            yield planned
