"""What a result says about how it was made. Nothing here holds a local path."""

import shlex
from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Any

from fairbench.contract.attributes import ALL
from fairbench.contract.plugins import MethodPlugin, Plugin
from fairbench.contract.settings import AttributeSettings, as_typed
from fairbench.discovery.choice import HIDDEN_PATH, Choice, changed_settings, publishable
from fairbench.prepare.settings import PRESETS
from fairbench.results.schema import PluginUse, Provenance
from fairbench.runner.planning.plan import Plan
from fairbench.runner.planning.rows import DEFAULT_GENERATORS, Row
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.study import Study


def row_label(plan: Plan, row: Row) -> str:
    """The method's name, with its attribute and whatever else tells it from the preset's."""
    method, variant = row.methods[0], plan.variant
    unlisted, parts = {*(variant.set if variant else ())}, []
    if isinstance(method.settings, AttributeSettings):
        if not method.settings.attribute == method.defaults["attribute"] == ALL:
            parts.append(method.settings.attribute)
        unlisted.add(f"{row.method}.attribute")
    parts += filter(None, [plan.parameters.get(row.method)])
    parts += _named_generators(row, plan.study)
    parts += [
        assignment.removeprefix(f"{row.method}.")
        for choice in (*row.methods, *row.generators)
        for assignment in _assignments(choice.plugin.name, choice.told_apart(_chosen(choice, plan.study)))
        if assignment.partition("=")[0] not in unlisted
    ]
    parts += [variant.name] if variant else []
    return row.method + (f" ({', '.join(parts)})" if parts else "")


def provenance(plan: Plan, planned: TaskPlan, row: Row, details: Sequence[dict[str, Any]]) -> Provenance:
    """Record how a row was made, given the details that its cells stored."""
    study = plan.study
    choices: list[Choice[Any]] = [planned.source.choice, *row.methods, *row.generators]
    choices += [metric for metric in plan.metrics if metric.changed]
    settings = {choice.plugin.name: publishable(choice.settings) for choice in choices}
    # A metric's settings tell boards apart, as a method's label tells rows apart.
    settings |= {each.plugin.name: each.told_apart(publishable(each.settings)) for each in plan.metrics}
    settings[planned.source.name] |= planned.source.shared.typed()
    return Provenance(
        command=_command(plan, planned, row),
        preset=study.preset,
        seed=study.seed,
        split=study.split,
        folds=len(planned.split),
        repeats=study.repeats,
        min_count=study.smallest_group,
        intersect=list(study.intersect),
        trials=study.tune,
        tuned=[cell["tuned"] for cell in details] if study.tune else [],
        device=",".join(sorted({cell["device"] for cell in details})),
        prepare=publishable(plan.planner.prepare),
        plugins={choice.plugin.name: _use(choice.plugin, settings[choice.plugin.name]) for choice in choices},
        quality=_mean_quality(details),
        libraries=plan.planner.libraries
        | {name: version(name) for m in row.methods for name in m.plugin.requires},
    )


def _use(plugin: Plugin, settings: dict[str, Any]) -> PluginUse:
    use = PluginUse(version=plugin.version.partition("+")[0], summary=plugin.summary, settings=settings)
    if isinstance(plugin, MethodPlugin):
        return use.model_copy(update={"caveat": plugin.caveat, "colour": plugin.colour})
    return use


def _mean_quality(details: Sequence[dict[str, Any]]) -> dict[str, dict[str, float]]:
    reports = [cell["quality"] for cell in details]
    return {
        name: {
            figure: round(fmean(report[name][figure] for report in reports if figure in report[name]), 4)
            for figure in first
        }
        for name, first in reports[0].items()
    }


def _command(plan: Plan, planned: TaskPlan, row: Row) -> str:
    study, source = plan.study, planned.source
    words = ["fairbench", "run", "--method", row.method, "--dataset", source.name]
    words += ["--task", planned.task.name]
    if source.data is not None and not source.simulated:
        words += ["--data", HIDDEN_PATH]
    words += study.echo()
    if generators := _named_generators(row, study):
        words += ["--generator", as_typed(generators)]
    assignments = _assignments("dataset", source.choice.changed | source.shared.typed())
    if source.shared.open:
        assignments.append("dataset.open=true")
    assignments += _assignments(
        "prepare", changed_settings(plan.planner.prepare, PRESETS.get(study.preset, {}))
    )
    for choice in (*row.methods, *row.generators, *plan.metrics):
        assignments += _assignments(choice.plugin.name, _chosen(choice, study))
    return shlex.join([*words, *(word for assignment in assignments for word in ("--set", assignment))])


def _chosen(choice: Choice[Any], study: Study) -> dict[str, Any]:
    """The settings that matter. One given at its default does under tuning, which then leaves it alone."""
    pinned = study.overrides(choice.plugin.name) if study.tune else {}
    return choice.changed | {
        key: value for key, value in publishable(choice.settings).items() if key in pinned
    }


def _named_generators(row: Row, study: Study) -> list[str]:
    names = (choice.plugin.name for choice in row.generators)
    return [name for name in names if name not in DEFAULT_GENERATORS[study.preset].values()]


def _assignments(owner: str, settings: dict[str, Any]) -> list[str]:
    return [f"{owner}.{key}={as_typed(value)}" for key, value in settings.items()]
