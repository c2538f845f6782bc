"""What to run: the options of `fairbench run`, from the command line, Python or a TOML file."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from fairbench.contract.settings import Preset, Settings, expand_home, validate
from fairbench.discovery.registry import installed
from fairbench.support.errors import UserError, unknown_name

LARGEST_CONFIG = 1 << 20
DEFAULT_MIN_COUNT: dict[Preset, int] = {"fast": 11, "paper": 1}


class Study(Settings):
    method: tuple[Any, ...] = ()
    dataset: tuple[str, ...] = ()
    task: tuple[str, ...] = ()
    data: Any = None
    """One source, or a mapping from dataset name to source."""
    preset: Preset = "fast"
    folds: int = Field(5, ge=2, le=100)
    seed: int = Field(0, ge=0, lt=2**31)
    set: dict[str, Any] = Field(default_factory=dict)
    """Values by `owner.key`."""
    tune: int = Field(0, ge=0, le=10_000)
    generator: tuple[str, ...] = ()
    metric: tuple[str, ...] = ()
    min_count: int | None = Field(None, ge=1)
    intersect: tuple[str, ...] = ()
    reference: str | None = None
    jobs: int | None = Field(None, ge=1, le=10_000)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    executor: Literal["local", "slurm"] = "local"
    out: Path | None = None
    export: Path | None = None

    @field_validator("method", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, str | list | tuple) else (value,)

    @field_validator("dataset", mode="before")
    @classmethod
    def _not_a_table(cls, value: Any) -> Any:
        if hasattr(value, "shape"):
            raise UserError('`dataset` takes a name. For your own table, pass dataset="table", data=frame.')
        return value

    @field_validator("dataset", "task", "generator", "metric", "intersect")
    @classmethod
    def _once_each(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @property
    def smallest_group(self) -> int:
        return self.min_count or DEFAULT_MIN_COUNT[self.preset]

    def overrides(self, *owners: str) -> dict[str, Any]:
        """The settings given for these owners; a later owner wins."""
        return {
            name.partition(".")[2]: value
            for owner in owners
            for name, value in self.set.items()
            if name.partition(".")[0] == owner
        }

    def require_owners(self, in_use: Sequence[str]) -> None:
        """A setting that nothing reads is a mistake, and must not pass in silence."""
        owners = dict.fromkeys(["dataset", *self.dataset, *in_use])
        for name in self.set:
            if (owner := name.partition(".")[0]) not in owners:
                raise unknown_name("owner of a setting (it must be part of this run)", owner, owners)


def build_study(config: Path | str | None = None, **options: Any) -> Study:
    """Options that are not None win over the file's."""
    stored = {} if config is None else _read_config(expand_home(config))
    given = {name: value for name, value in options.items() if value is not None}
    settings = overridden(_flatten(stored.get("set", {})), _flatten(given.get("set", {})))
    study = validate("", Study, stored | given | {"set": settings})
    if not study.dataset:
        raise UserError("Name a dataset, such as --dataset mimic4. `fairbench list datasets` shows them.")
    return study


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to every dataset also replaces what was set for one of them."""
    keys = [name.removeprefix("dataset.") for name in changes if name.startswith("dataset.")]
    replaced = {f"{dataset}.{key}" for key in keys for dataset in installed().of_kind("dataset")}
    return {name: value for name, value in settings.items() if name not in replaced} | dict(changes)


def _read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"The config {path} is not a file. Check the path.")
    if path.stat().st_size > LARGEST_CONFIG:
        raise UserError(f"The config {path} is over 1 MB. Give a TOML file of run options.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"The config {path} is not valid UTF-8 TOML: {error}. Mend that line.") from None


def _flatten(settings: Any) -> dict[str, Any]:
    """Accept `{"a.b": 1}` and `{"a": {"b": 1}}`, which is how TOML reads `a.b = 1`."""
    if not isinstance(settings, Mapping) or not all(isinstance(name, str) for name in settings):
        raise UserError('`set` must map settings to values, such as {"dataset.min_age": 18}.')
    flat = {}
    for name, value in settings.items():
        if "." in name:
            flat[name] = value
        elif isinstance(value, Mapping):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            raise UserError(
                f"The setting {name!r} has no owner. Write dataset.{name}, or a plugin's name before the dot."
            )
    return flat
