"""`fairbench check`: does a plugin keep the contract?"""

from pathlib import Path
from typing import Annotated

import typer

from fairbench.cli.options import FormatOption, SetOption, parse_assignments
from fairbench.discovery.registry import installed, kind_of
from fairbench.support.errors import RunError, UserError
from fairbench.support.tables import Table, render


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    name: Annotated[str, typer.Argument(help="A dataset, generator, method or metric.")],
    data: Annotated[
        Path | None, typer.Option(help="A dataset's file or folder; by default its simulator writes one.")
    ] = None,
    assignments: SetOption = None,
    format: FormatOption = "text",
) -> None:
    """Test that a plugin keeps the contract."""
    plugin = installed().find(name)
    settings = {}
    for key, value in parse_assignments(assignments).items():
        owner, _, setting = key.partition(".")
        if not setting or owner not in (name, kind_of(plugin)):
            raise UserError(f"--set {key} is not a setting of {name}. Write it like --set {name}.KEY=VALUE.")
        settings[setting] = value

    from fairbench.testing import check_plugin

    verdicts = check_plugin(plugin, settings, data=data)
    rows = [(verdict.check, verdict.status, verdict.detail) for verdict in verdicts]
    print(render([Table(f"The {kind_of(plugin)} {name}", ("Check", "Result", "Detail"), rows)], format))
    if failed := [verdict.check for verdict in verdicts if verdict.status == "failed"]:
        raise RunError(f"{name} failed {', '.join(failed)}.")
