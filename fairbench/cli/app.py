"""Assembles the commands, and turns failures into one message and an exit status."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import NoReturn

import typer

from fairbench.cli import commands
from fairbench.support.errors import OUT_OF_SPACE, RunError, UserError, describe_os_error
from fairbench.support.progress import announce


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A benchmark for fair clinical prediction.",
        no_args_is_help=True,
        add_completion=False,
        # Rich tracebacks can print local variables, which here hold patient data.
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Groups can have any name, which the locale's encoding may not hold.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="fairbench")
    except UserError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(describe_os_error(error), 2 if error.filename and error.errno not in OUT_OF_SPACE else 1)


def _fail(message: str, status: int) -> NoReturn:
    announce(f"Error: {message}")
    sys.exit(status)
