"""Writes the user's files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success. Patient-level files must be `private`."""
    path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    partial.touch(mode=0o600 if private else 0o666)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
