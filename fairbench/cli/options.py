"""Options that several commands share."""

from collections.abc import Iterable
from typing import Annotated

import typer

from fairbench.errors import UserError
from fairbench.tables import Format

FormatOption = Annotated[Format, typer.Option("--format", help="How to print tables.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="OWNER.KEY=VALUE", help="Change a setting; `describe` lists them."),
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
