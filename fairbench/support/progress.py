"""Progress and remarks, on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_silent = ContextVar("silent", default=False)


@contextmanager
def without_bars() -> Iterator[None]:
    """For workers, whose run shows one bar for them all."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate under a progress bar; in a log, under one line."""
    if _silent.get():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        announce(f"{description} ...")
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=escape(description))
