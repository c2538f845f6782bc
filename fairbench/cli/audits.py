"""Turns `audit` and `mitigate` into commands that take every option of a request."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from fairbench.cli.options import Command, FormatOption, declared, parse_assignments
from fairbench.operations.audits.request import Request
from fairbench.results.details import AUDIT_DETAILS, parse_details
from fairbench.study import flag
from fairbench.support.isolation import isolated

if TYPE_CHECKING:
    from fairbench.results.report import Report

File = Annotated[str, typer.Argument(metavar="FILE", help="Predictions: CSV, Parquet, JSON or Excel.")]


def audit_command(action: Callable[..., "Report"]) -> Command:
    """Make a command of `action(file, *, ..., **options)`."""

    def command(
        *,
        show: Annotated[
            str, typer.Option(metavar="A,B", help=f"More tables: {', '.join(AUDIT_DETAILS)}.")
        ] = "",
        format: FormatOption = "text",
        **given: Any,
    ) -> None:
        details = parse_details(show, AUDIT_DETAILS)
        with isolated("A metric"):
            report = action(**given | {"set": parse_assignments(given["set"])})
        print(report.render(format, details))

    file, *own, _ = inspect.signature(action).parameters.values()
    *last, _ = inspect.signature(command).parameters.values()
    command.__doc__ = action.__doc__
    return declared(command, [file, *map(_parameter, fields(Request)), *own, *last])


def _parameter(field: Field[Any]) -> Parameter:
    _, described = get_args(field.type)
    option = typer.Option(flag(described.name or field.name), metavar=described.metavar, help=described.help)
    kind = described.typed_as | None
    return Parameter(
        field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=Annotated[kind, option]
    )
