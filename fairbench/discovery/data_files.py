"""Finds the files that a module's code may read, such as queries and code lists, and tells their content."""

import ast
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from fairbench.support import cache

CODE_SUFFIXES = (".py", ".pyc", ".pyi")
# A larger file, such as a model's weights, is told by its size and time.
LARGEST_HASHED = 1 << 22
LONGEST_NAME = 200


def package_data(folder: Path) -> dict[str, str]:
    """Every file that is not code, here and in folders below, except those that hold modules of their own."""
    return {path.relative_to(folder).as_posix(): _content(path) for path in _below(folder)}


def named_data(module: Path) -> dict[str, object]:
    """For a module in no package, whose folder holds other things too: what its strings name there."""
    found: dict[str, object] = {}
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            for path in _named(module.parent, node.value):
                name = path.relative_to(module.parent).as_posix()
                found[name] = package_data(path) if path.is_dir() else _content(path)
    return found


def _named(folder: Path, text: str) -> list[Path]:
    name = text.strip("/")
    if not name.strip("./*") or len(name) > LONGEST_NAME or not name.isprintable() or ".." in name:
        return []
    # An ending such as ".sql" is what remains of a name that is put together or searched for.
    if name.lstrip("*").startswith(".") and name.lstrip("*.").isalnum():
        return [
            path for path in folder.glob(f"*{name.lstrip('*')}") if path.is_file() and _is_data(path.name)
        ]
    return [folder / name] if (folder / name).is_file() or (folder / name).is_dir() else []


def _below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        has_modules = any(name.endswith(".py") and name != "__init__.py" for name in files)
        is_foreign = "pyvenv.cfg" in files or Path(parent) == cache.root()
        if is_foreign or (has_modules and Path(parent) != folder):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        paths = (Path(parent, name) for name in files if _is_data(name))
        yield from filter(Path.is_file, paths)


def _is_data(name: str) -> bool:
    return not (name.startswith(".") or name.endswith((*CODE_SUFFIXES, "~")))


def _content(path: Path) -> str:
    state = path.stat()
    if state.st_size > LARGEST_HASHED:
        return f"{state.st_size} {state.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()
