"""Writes the user's files whole or not at all."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairbench.support.errors import UserError


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.+=-]+", "-", name)


def require_writable(folder: Path) -> None:
    """Find out before the long work, and not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UserError(f"Cannot write to {folder}: {nearest} is not a writable folder. Name another.")


def require_output(path: Path, option: str, suffixes: Sequence[str], inputs: Iterable[object] = ()) -> None:
    """Refuse a file that has the wrong ending, cannot be written, or would replace one of the inputs."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(
            f"{option} takes the name of a file that ends in {' or '.join(suffixes)} (got {path})."
        )
    if any(
        isinstance(each, str | Path) and Path(each).expanduser().resolve() == path.resolve()
        for each in inputs
    ):
        raise UserError(f"{option} {path} would replace the file that is being read. Name another.")
    require_writable(path.parent)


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
