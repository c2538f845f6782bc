"""Assembles the commands, and turns failures into one message and an exit status."""

import errno
import pkgutil
import sys
from importlib import import_module
from typing import NoReturn

import typer

from fairbench.cli import commands
from fairbench.errors import RunError, UserError
from fairbench.progress import announce

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
    try:
        build_app()(arguments, prog_name="fairbench")
    except UserError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        if error.errno in OUT_OF_SPACE:
            _fail("The disk is full. Free some space or move FAIRBENCH_CACHE, then repeat the command.", 1)
        if error.filename:
            _fail(f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions.", 2)
        _fail(str(error), 1)


def _fail(message: str, status: int) -> NoReturn:
    announce(f"Error: {message}")
    sys.exit(status)
