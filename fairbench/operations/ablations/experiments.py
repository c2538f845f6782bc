"""Modalities, components, sweeps and t-SNE."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stderr
from io import StringIO
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from fairbench.contract.plugins import Ablations, MethodPlugin
from fairbench.contract.settings import as_typed
from fairbench.discovery.choice import HIDDEN_PATH, holds_local_path
from fairbench.discovery.registry import installed
from fairbench.operations.run import carry_out
from fairbench.results.report import Report
from fairbench.runner.planning.plan import Plan, Variant
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.study import Study, build_study
from fairbench.support.errors import UserError, unknown_name
from fairbench.support.progress import announce
from fairbench.support.writing import file_stem

DEFAULT_METHODS = {"outcome": "fairehr_clp", "matching": "fairpm"}
LETTERS = {"demographics": "D", "static": "S", "series": "L", "notes": "N", "codes": "C"}


def ablate(
    experiment: str, setting: str | None = None, values: Iterable[Any] | None = None, **options: Any
) -> Report | list[Path]:
    """Run `modalities`, `components`, `sweep` (of `setting` over `values`) or `tsne` (by the attribute
    `setting`). The options are those of `fairbench.run`. `tsne` returns its figures' paths."""
    study = build_study(**options)
    if experiment == "sweep":
        return sweep(study, setting, values)
    if experiment == "tsne":
        return tsne(study, setting)
    if experiment not in ("modalities", "components"):
        raise unknown_name("experiment", experiment, ("modalities", "components", "sweep", "tsne"))
    return modalities(study) if experiment == "modalities" else components(study)


def modalities(study: Study) -> Report:
    """Demographics with every subset of the other inputs."""
    study = _with_method(study)
    whole = Plan(study)
    subsets = {planned.name: _subsets(whole, planned) for planned in whole.tasks}
    plans = []
    for kept in dict.fromkeys(chain(*subsets.values())):
        name = "+".join(LETTERS[modality] for modality in kept)
        with _unannounced():
            plan = Plan(study, Variant(name, {"prepare.modalities": kept}, optional=True))
        plan.tasks = [planned for planned in plan.tasks if kept in subsets[planned.name]]
        plans.append(plan)
    report = carry_out(plans)
    used = {modality for plan in plans for modality in plan.planner.prepare.modalities}
    legend = [f"{letter} {modality}" for modality, letter in LETTERS.items() if modality in used]
    report.notes.append(f"Inputs: {', '.join(legend)}.")
    return report


def components(study: Study) -> Report:
    """A row for each combination of components that the method declares."""
    study = _with_method(study)
    report = carry_out(_plans(study, _component_variants(study)))
    report.notes += filter(None, [_ablations(study.method[0]).legend])
    return report


def sweep(study: Study, setting: str | None, values: Iterable[Any] | None) -> Report:
    """A row for each value of one setting. Both default to what the method declares."""
    from fairbench.operations.ablations.trade_off import draw_trade_offs, swept_value

    if not setting:
        method = _default_method(study)
        if method not in study.method:
            method = next((name for name in study.method if _ablations(name).sweeps), method)
        setting = f"{method}.{next(iter(_ablations(method).sweeps))}"
    owner, _, key = setting.partition(".")
    if isinstance(values, str):
        values = [value.strip() for value in values.split(",")]
    values = list(_ablations(owner).sweeps.get(key, ()) if values is None else values)
    if not key or not values:
        raise UserError("Name a setting and its values, as in: fairbench ablate sweep erm.dropout 0,0.1,0.3")
    study = _with_method(study, owner if owner in installed().of_kind("method") else None)
    variants = []
    for number, (text, value) in enumerate({as_typed(value): value for value in values}.items(), 1):
        shown = f"{HIDDEN_PATH}-{number}" if holds_local_path(value) else text
        variants.append(Variant(f"{key}={shown}", {setting: value}))

    def finish(report: Report) -> None:
        if study.out:
            for path in draw_trade_offs(report.results, key, study.metric, study.out):
                announce(f"The trade-off plot is {path}.")
        if owner in ("dataset", *installed().of_kind("dataset")):
            # Different cohorts are never ranked in one table.
            report.results = [
                row.model_copy(update={"task": f"{row.task}, {key}={swept_value(row.label, key)}"})
                for row in report.results
            ]

    return carry_out(_plans(study, variants), finish)


def tsne(study: Study, attribute: str | None) -> list[Path]:
    """Draw the first fold's test patients. With no method named, draw the default bare and in full."""
    from fairbench.operations.ablations.projection import draw_projection

    folder = study.export
    if not folder:
        raise UserError("A t-SNE has one point per patient, so it is an export. Add --export DIR.")
    if study.method:
        plans = [Plan(study)]
    else:
        study = _with_method(study)
        barest, *_, full = _component_variants(study)
        plans = _plans(study, [barest, full])
    paths = []
    for task_plans in zip(*(plan.tasks for plan in plans), strict=True):
        paths.append(folder / f"tsne-{file_stem(task_plans[0].name)}.png")
        draw_projection(list(zip(plans, task_plans, strict=True)), attribute, paths[-1])
        announce(f"The t-SNE is {paths[-1]}. It has one point per patient: do not publish it.")
    return paths


def _subsets(plan: Plan, planned: TaskPlan) -> list[tuple[str, ...]]:
    present = [name for name in planned.cohort.records.modalities if name in plan.planner.prepare.modalities]
    always = ("demographics",) if "demographics" in present else ()
    others = [name for name in present if name not in always]
    chosen = (always + some for size in range(len(others) + 1) for some in combinations(others, size))
    return list(filter(None, chosen))


def _default_method(study: Study) -> str:
    return DEFAULT_METHODS[installed().dataset(study.dataset[0]).kind]


def _with_method(study: Study, default: str | None = None) -> Study:
    return study.model_copy(update={"method": study.method or (default or _default_method(study),)})


def _ablations(method: Any) -> Ablations:
    """What a method, by name or as a record, declares. Anything else declares nothing."""
    plugin = installed().plugins.get(method) if isinstance(method, str) else method
    return plugin.ablations if isinstance(plugin, MethodPlugin) else Ablations()


def _component_variants(study: Study) -> list[Variant]:
    """The first method's rows, whose settings every method of the study must have."""
    components = _ablations(study.method[0]).components
    if not components:
        able = [name for name in installed().of_kind("method") if _ablations(name).components]
        raise UserError(f"{study.method[0]} declares no components. Choose from: {', '.join(able)}.")
    names = [getattr(method, "name", method) for method in study.method]
    return [
        Variant(row, {f"{name}.{key}": value for name in names for key, value in settings.items()})
        for row, settings in components.items()
    ]


def _plans(study: Study, variants: Sequence[Variant]) -> list[Plan]:
    first = Plan(study, variants[0])
    with _unannounced():
        return [first, *(Plan(study, variant) for variant in variants[1:])]


def _unannounced() -> AbstractContextManager[object]:
    """Silence planning, since further plans of one study would repeat what the first announced."""
    return redirect_stderr(StringIO())
