"""Options that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import Annotated, Any

import typer

from fairbench.study import OPTIONS, Study, flag
from fairbench.support.errors import UserError
from fairbench.support.tables import Format

Command = Callable[..., None]

FormatOption = Annotated[Format, typer.Option("--format", help="How to print tables.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar=OPTIONS["set"].metavar, help=OPTIONS["set"].help)
]


def parse_assignments(assignments: Iterable[str] | None) -> dict[str, str]:
    """`--set` values as a mapping from `owner.key` to text."""
    parsed = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it like --set dataset.min_age=18.")
        parsed[key.strip()] = value
    return parsed


def with_study_options(*names: str) -> Callable[[Command], Command]:
    """Give a command these options of a run. They reach its `**` parameter as text, for `Study` to check."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters.values()
        first = [parameter for parameter in own if parameter.kind == Parameter.POSITIONAL_OR_KEYWORD]
        last = [parameter for parameter in own if parameter.kind == Parameter.KEYWORD_ONLY]
        return declared(command, [*first, *map(_parameter, names), *last])

    return decorate


def declared(command: Command, parameters: list[Parameter]) -> Command:
    """Replace the parameters that Typer sees."""
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _parameter(name: str) -> Parameter:
    option, default = OPTIONS[name], Study.model_fields[name].default
    help = f"{option.help}  [default: {default}]" if isinstance(default, int | str) else option.help
    text: Any = Annotated[str | None, typer.Option(flag(name), metavar=option.metavar, help=help)]
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=SetOption if name == "set" else text
    )
