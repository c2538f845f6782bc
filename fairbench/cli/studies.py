"""Lets `run` and the ablations share one declaration of their options."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairbench.cli import options
from fairbench.study import build_study
from fairbench.support.errors import RunError, unknown_name

if TYPE_CHECKING:
    from fairbench.results.run_report import RunReport

DETAILS = ("attributes", "groups", "comparisons", "criteria", "generators")
SHARED = {
    "method": options.MethodOption,
    "dataset": options.DatasetOption,
    "task": options.TaskOption,
    "data": options.DataOption,
    "preset": options.PresetOption,
    "folds": options.FoldsOption,
    "seed": options.SeedOption,
    "set": options.SetOption,
    "config": options.ConfigOption,
    "tune": options.TuneOption,
    "generator": options.GeneratorOption,
    "metric": options.MetricOption,
    "min_count": options.MinCountOption,
    "intersect": options.IntersectOption,
    "reference": options.ReferenceOption,
    "jobs": options.JobsOption,
    "device": options.DeviceOption,
    "executor": options.ExecutorOption,
    "out": options.OutOption,
    "export": options.ExportOption,
    "show": Annotated[str | None, typer.Option(metavar="A,B", help=f"More tables: {', '.join(DETAILS)}.")],
}


def study_command(action: Callable[..., "RunReport | None"], default_out: str) -> Callable[..., None]:
    """Make a command of `action(study, ...)`. Its other parameters are added to the shared options."""
    own = list(inspect.signature(action).parameters.values())[1:]

    def command(show: str | None, format: Any, **given: Any) -> None:
        details = [name.strip() for name in show.split(",")] if show else []
        for name in set(details) - set(DETAILS):
            raise unknown_name("table for --show", name, DETAILS)
        arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
        study = build_study(set=options.parse_assignments(given.pop("set")), **given)
        report = action(study.model_copy(update={"out": study.out or Path(default_out)}), **arguments)
        if report:
            print(report.render(format, details))
            if report.failures:
                raise RunError(f"These did not finish: {'; '.join(report.failures)}.")

    keyword = inspect.Parameter.KEYWORD_ONLY
    shared = [
        inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in SHARED.items()
    ]
    shared.append(inspect.Parameter("format", keyword, default="text", annotation=options.FormatOption))
    signature = inspect.Signature([*own, *shared])
    vars(command)["__signature__"], command.__doc__ = signature, action.__doc__
    command.__annotations__ = {name: found.annotation for name, found in signature.parameters.items()}
    return command
