"""A hash of the code that a stage runs, so that editing it never returns an old result.

Imports are followed by reading source, not by importing it, since the factories' imports are the slow ones.
"""

import ast
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.metadata import distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

from fairbench.contract.plugins import LOADED_AT
from fairbench.discovery.data_files import named_data, package_data
from fairbench.support.cache import digest
from fairbench.support.errors import RunError

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}

Imports = list[tuple[str, tuple[str, ...]]]
Stamps = dict[str, tuple[Path, float]]
"""Each module's file, and when it was last changed."""


def source_digest(module: str) -> str:
    """Hash a module, all that it imports from its own package, the core or uninstalled code, the data
    files of their packages, and the versions of the libraries that they import.

    A module that does not exist is an error, since its hash would never change.
    """
    if module not in sys.modules and _locate(module, {module.partition(".")[0]}) is None:
        raise ModuleNotFoundError(f"cannot hash the unknown module {module!r}")
    hashes, imported = {}, set()
    packages: dict[str, Path] = {}
    for name, path, content, imports in _walk(module):
        around = _packages_around(name, path)
        hashes[name] = (content, {} if around else named_data(path), _staleness(name, path))
        packages |= around
        imported |= {source.partition(".")[0] for source, _ in imports}
    data = {name: package_data(folder) for name, folder in packages.items()}
    return digest(hashes, data, {name: _versions(name) for name in imported - sys.stdlib_module_names})


def source_stamps(modules: Iterable[str]) -> Stamps:
    return {name: (path, path.stat().st_mtime) for module in modules for name, path, *_ in _walk(module)}


def require_unedited(stamps: Stamps) -> None:
    """Code edited during a run must not store its results under the keys of the code from before."""
    for name, (path, before) in stamps.items():
        changed = path.stat().st_mtime
        if changed != before and (name not in sys.modules or changed <= LOADED_AT):
            raise RunError(f"{path} was edited during the run. Repeat the command to use the new code.")


def _walk(module: str) -> Iterator[tuple[str, Path, str, Imports]]:
    """Each module's name, file, hash and imports."""
    own = {module.partition(".")[0], "fairbench"}
    seen, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name in seen or (path := _locate(name, own)) is None:
            continue
        seen.add(name)
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        content, imports = _parse(path.read_bytes(), package)
        yield name, path, content, imports
        for source, names in imports:
            pending.extend(_imported_modules(source, names, own))


@cache
def _versions(library: str) -> list[str]:
    """Empty for a library that is installed under another name than it is imported by."""
    return [found.version for found in distributions(name=library)]


def _locate(module: str, own: set[str]) -> Path | None:
    top, *inner = module.split(".")
    if top in sys.stdlib_module_names or top == "__main__" or (origin := _origin(top)) is None:
        return None
    if top not in own and LIBRARY_FOLDERS.intersection(origin.parts):
        return None
    stem = origin.with_suffix("").joinpath(*inner)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _origin(top: str) -> Path | None:
    spec = find_spec(top)
    location = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(location) if location else None


def _imported_modules(source: str, names: tuple[str, ...], own: set[str]) -> Iterator[str]:
    """The modules behind `from source import names`. A lazy package's stub says where each name lives."""
    path = _locate(source, own)
    if path is None:
        return
    yield source
    yield from (f"{source}.{name}" for name in names)
    if (stub := path.with_suffix(".pyi")).is_file():
        for home, exported in _parse(stub.read_bytes(), source)[1]:
            if not names or set(names) & set(exported):
                yield home


@lru_cache(maxsize=4096)
def _parse(content: bytes, package: str) -> tuple[str, Imports]:
    imports: Imports = []
    statements: list[ast.AST] = list(ast.parse(content).body)
    while statements:
        node = statements.pop()
        if isinstance(node, ast.Import):
            imports.extend((alias.name, ()) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            imports.append((source, tuple(alias.name for alias in node.names)))
        statements.extend(child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return hashlib.sha256(content).hexdigest(), imports


def _packages_around(module: str, path: Path) -> dict[str, Path]:
    """The folder of each package that holds the module, by name."""
    parts = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    return {".".join(parts[: len(parts) - depth]): path.parents[depth] for depth in range(len(parts))}


def _staleness(module: str, path: Path) -> object:
    """A notebook may still hold the code from before an edit, so its results get keys of their own."""
    if module in sys.modules and LOADED_AT < path.stat().st_mtime <= time.time():
        return (LOADED_AT, id(sys.modules[module].__spec__))
    return None
