"""Turns `run` and the ablations into commands that take every option of a study."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairbench.cli.options import Command, FormatOption, declared, parse_assignments, with_study_options
from fairbench.results.details import RUN_DETAILS, parse_details
from fairbench.study import OPTIONS, build_study
from fairbench.support.errors import RunError

if TYPE_CHECKING:
    from fairbench.results.report import Report


def study_command(action: Callable[..., "Report | None"], default_out: str) -> Command:
    """Make a command of `action(study, ...)`. Its other parameters come before the shared options."""
    own = list(inspect.signature(action).parameters.values())[1:]

    @with_study_options(*OPTIONS)
    def command(
        *,
        config: Annotated[
            Path | None, typer.Option(metavar="FILE.toml", help="A study; other options win over it.")
        ] = None,
        show: Annotated[
            str, typer.Option(metavar="A,B", help=f"More tables: {', '.join(RUN_DETAILS)}.")
        ] = "",
        format: FormatOption = "text",
        **given: Any,
    ) -> None:
        details = parse_details(show, RUN_DETAILS)
        arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
        study = build_study(config, set=parse_assignments(given.pop("set")), **given)
        report = action(study.model_copy(update={"out": study.out or Path(default_out)}), **arguments)
        if report:
            print(report.render(format, details))
            if report.failures:
                raise RunError(f"These did not finish: {'; '.join(report.failures)}.")

    command.__doc__ = action.__doc__
    return declared(command, [*own, *inspect.signature(command).parameters.values()])
