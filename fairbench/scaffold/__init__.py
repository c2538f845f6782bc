"""Writes a small installable package that holds one working plugin."""

from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from fairbench.discovery.registry import KINDS, NAME, RESERVED, installed
from fairbench.support.errors import UserError, unknown_name

TEMPLATES = Path(__file__).parent / "templates"
TRIALS = {
    "dataset": "fairbench run --method logistic --dataset {name}",
    "generator": "fairbench run --method fairehr_clp --dataset mimic4 --generator {name}",
    "method": "fairbench run --method {name},logistic --dataset mimic4",
    "metric": "fairbench run --method logistic --dataset mimic4 --metric auroc,{name}",
}


def write_package(kind: str, name: str, parent: Path) -> Path:
    """Create the folder `name` in `parent`, whole or not at all."""
    if kind not in KINDS:
        raise unknown_name("kind of plugin", kind, KINDS)
    module = f"fairbench_{name.replace('-', '_')}"
    _refuse_bad_name(name, module)
    folder = parent / name
    if folder.exists() or folder.is_symlink():
        raise UserError(
            f"{folder} already exists, and nothing is overwritten. Choose another name or move it."
        )
    words = {
        "kind": kind,
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "trial": TRIALS[kind].format(name=name),
    }
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"src/{module}/__init__.py": kind,
        f"tests/test_{module}.py": "test",
    }
    with TemporaryDirectory(dir=parent, prefix=".") as staging:
        for target, template in files.items():
            path = Path(staging, name, target)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = (TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
            path.write_text(Template(text).substitute(words), encoding="utf-8")
        Path(staging, name).rename(folder)
    return folder


def _refuse_bad_name(name: str, module: str) -> None:
    if not NAME.fullmatch(name) or not name[-1].isalnum():
        raise UserError(
            f"{name!r} cannot name a plugin. Use up to 64 of a-z, 0-9, _ and -, starting with a letter and "
            "ending with a letter or digit, such as my_method."
        )
    registry = installed()
    if name in (*RESERVED, *registry.plugins, *registry.broken):
        raise UserError(f"The name {name!r} is taken; `fairbench list` shows those in use. Choose another.")
    if find_spec(module) or any(distributions(name=module)):
        raise UserError(
            f"The package {module} is already installed, and this would replace it. Choose another name."
        )
