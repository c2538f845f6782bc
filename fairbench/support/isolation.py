"""Keeps a plugin from changing what a command prints, where it writes, or whether it ends."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

from fairbench.support.errors import RunError

STDOUT, STDERR = 1, 2


@contextmanager
def isolated(who: str) -> Iterator[None]:
    """Send what is printed to standard error, come back to this folder, and turn an exit into a failure."""
    try:
        # Output and folder belong to the whole process, and threads would restore them out of turn.
        if threading.current_thread() is threading.main_thread():
            with chdir(Path.cwd()), _printing_to_stderr():
                yield
        else:
            yield
    except SystemExit as stop:
        raise RunError(
            f"{who} called sys.exit({stop.code!r}). A plugin must raise an error instead."
        ) from None


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    sys.stdout.flush()
    # The descriptor is what compiled libraries and child processes write to.
    stdout = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, STDOUT)
        os.close(stdout)
