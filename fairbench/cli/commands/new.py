"""`fairbench new`: start a plugin."""

from pathlib import Path
from typing import Annotated

import typer

from fairbench.scaffold import write_package


def register(app: typer.Typer) -> None:
    app.command()(new)


def new(
    kind: Annotated[str, typer.Argument(help="method, dataset, generator or metric.")],
    name: Annotated[str, typer.Argument(help="The plugin's name, and that of its folder.")],
) -> None:
    """Write a small package with a working plugin and its test."""
    write_package(kind, name, Path())
    print(f"Wrote the folder {name}. Next:\n\n  pip install -e ./{name}\n  fairbench check {name}")
