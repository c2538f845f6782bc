"""Modalities, components, sweeps and t-SNE."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stderr
from io import StringIO
from itertools import combinations
from pathlib import Path
from typing import Any

from fairbench.errors import UserError, unknown_name
from fairbench.progress import announce
from fairbench.registry import installed
from fairbench.runner.api import carry_out
from fairbench.runner.plan import Plan, Variant
from fairbench.runner.run_report import RunReport
from fairbench.runner.study import Study, build_study
from fairbench.settings import as_typed
from fairbench.writing import file_stem

DEFAULT_METHOD = "fairehr_clp"
DEFAULT_SWEEPS = {"outcome": f"{DEFAULT_METHOD}.alpha", "matching": "fairpm.weight"}
DEFAULT_VALUES = {
    DEFAULT_SWEEPS["outcome"]: ("0", "0.2", "0.4", "0.6", "0.8", "1"),
    DEFAULT_SWEEPS["matching"]: ("0", "0.5", "1", "2", "4", "8"),
}
SWITCHES = ("contrastive", "dynamic_relevance")
COMPONENTS = {
    "no CL, no DR": (False, False),
    "no CL": (False, True),
    "no DR": (True, False),
    "full": (True, True),
}
LETTERS = {"demographics": "D", "static": "S", "series": "L", "notes": "N", "codes": "C"}


def ablate(
    experiment: str, setting: str | None = None, values: Sequence[Any] | None = None, **options: Any
) -> RunReport | list[Path]:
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


def modalities(study: Study) -> RunReport:
    """Demographics with every subset of the other inputs."""
    study = _with_method(study)
    present = {name for board in Plan(study).boards for name in board.cohort.records.modalities}
    others = [name for name in LETTERS if name in present - {"demographics"}]
    subsets = [
        ("demographics", *some) for size in range(len(others) + 1) for some in combinations(others, size)
    ]
    variants = [
        Variant("+".join(LETTERS[name] for name in kept), {"prepare.modalities": kept}) for kept in subsets
    ]
    with _unannounced():
        plans = [Plan(study, variant) for variant in variants]
    report = carry_out(plans)
    report.notes.append("Inputs: " + ", ".join(f"{LETTERS[name]} {name}" for name in subsets[-1]) + ".")
    return report


def components(study: Study) -> RunReport:
    study = _with_method(study)
    report = carry_out(_plans(study, [_component_variant(study, name) for name in COMPONENTS]))
    report.notes.append(
        "CL: the contrastive loss. DR: Dynamic Relevance. Without CL, counterparts are examples."
    )
    return report


def sweep(study: Study, setting: str | None, values: Sequence[Any] | None) -> RunReport:
    setting = setting or DEFAULT_SWEEPS[installed().dataset(study.dataset[0]).kind]
    owner, _, key = setting.partition(".")
    values = values or DEFAULT_VALUES.get(setting)
    if not key or not values:
        raise UserError("Name a setting and its values, as in: fairbench ablate sweep erm.dropout 0,0.1,0.3")
    study = _with_method(study, owner if owner in installed().of_kind("method") else DEFAULT_METHOD)
    variants = {as_typed(value): Variant(f"{key}={as_typed(value)}", {setting: value}) for value in values}
    report = carry_out(_plans(study, list(variants.values())))
    if study.out:
        from fairbench.ablation.trade_off import draw_trade_offs

        for path in draw_trade_offs(report.results, key, study.metric, study.out):
            announce(f"The trade-off plot is {path}.")
    if owner in ("dataset", *study.dataset):
        # Different cohorts are never ranked in one table.
        report.results = [
            row.model_copy(update={"task": f"{row.task}, {row.label}"}) for row in report.results
        ]
    return report


def tsne(study: Study, attribute: str | None) -> list[Path]:
    """The first fold's test patients. With no method named: FairEHR-CLP without CL and DR, and in full."""
    from fairbench.ablation.projection import draw_projection

    folder = study.export
    if not folder:
        raise UserError("A t-SNE has one point per patient, so it is an export. Add --export DIR.")
    if study.method:
        plans = [Plan(study)]
    else:
        study = _with_method(study)
        plans = _plans(study, [_component_variant(study, name) for name in ("no CL, no DR", "full")])
    paths = []
    for boards in zip(*(plan.boards for plan in plans), strict=True):
        paths.append(folder / f"tsne-{file_stem(boards[0].name)}.png")
        draw_projection(list(zip(plans, boards, strict=True)), attribute, paths[-1])
        announce(f"The t-SNE is {paths[-1]}. It has one point per patient: do not publish it.")
    return paths


def _with_method(study: Study, default: str = DEFAULT_METHOD) -> Study:
    return study.model_copy(update={"method": study.method or (default,)})


def _component_variant(study: Study, name: str) -> Variant:
    switches = dict(zip(SWITCHES, COMPONENTS[name], strict=True))
    return Variant(name, {f"{method}.{key}": on for method in study.method for key, on in switches.items()})


def _plans(study: Study, variants: Sequence[Variant]) -> list[Plan]:
    first = Plan(study, variants[0])
    with _unannounced():
        return [first, *(Plan(study, variant) for variant in variants[1:])]


def _unannounced() -> AbstractContextManager[object]:
    """Further plans of one study would only repeat what the first has announced."""
    return redirect_stderr(StringIO())
