"""The one declaration of a run's options, for the command line, Python and TOML files."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from fairbench.contract.settings import Preset, Settings, SplitKind, as_typed, expand_home, validate
from fairbench.discovery.registry import installed
from fairbench.support.errors import UserError, unknown_name

LARGEST_CONFIG = 1 << 20
DEFAULT_MIN_COUNT: dict[Preset, int] = {"fast": 11, "paper": 1}
DEFAULT_OPERATING_POINT: dict[Preset, str] = {"fast": "prevalence", "paper": "f1"}
RULES = "prevalence, flagged=0.1, sensitivity=0.8, risk=0.2 or f1"
OPERATING_POINTS = f"Who is flagged: {RULES}.  [default: prevalence; paper: f1]"


@dataclass(frozen=True)
class Option:
    """How a field of `Study` appears on the command line."""

    metavar: str
    help: str
    echoed: bool = False
    """Whether it changes every row's figures, and so belongs in the command that reproduces one."""


class Study(Settings):
    method: Annotated[tuple[Any, ...], Option("A,B|all", "Methods to run.")] = ()
    dataset: Annotated[tuple[str, ...], Option("D,E", "Datasets; `list datasets` shows them.")] = ()
    task: Annotated[tuple[str, ...], Option("T,U|all", "Tasks; by default each dataset's first.")] = ()
    data: Annotated[Any, Option("PATH", "The dataset's folder or file.")] = None
    """One source, or a mapping from dataset name to source."""
    preset: Annotated[Preset, Option("fast|paper", "Model sizes.", echoed=True)] = "fast"
    split: Annotated[SplitKind, Option("folds|site|time|given", "Who is tested.", echoed=True)] = "folds"
    folds: Annotated[int, Option("N", "Number of folds.", echoed=True)] = Field(5, ge=2, le=100)
    repeats: Annotated[int, Option("N", "Runs with new seeds, reported as one row.", echoed=True)] = Field(
        1, ge=1, le=100
    )
    operating_point: Annotated[str | None, Option("RULE", OPERATING_POINTS, echoed=True)] = None
    seed: Annotated[int, Option("N", "Seed of folds and training.", echoed=True)] = Field(0, ge=0, lt=2**31)
    set: Annotated[dict[str, Any], Option("OWNER.KEY=VALUE", "Change a setting; `describe` lists them.")] = (
        Field(default_factory=dict)
    )
    tune: Annotated[int, Option("TRIALS", "Tuning trials for each method and fold.", echoed=True)] = Field(
        0, ge=0, le=10_000
    )
    generator: Annotated[tuple[str, ...], Option("A,B", "Replace the preset's generators.")] = ()
    metric: Annotated[tuple[str, ...], Option("A,B", "Columns to show; files hold every metric.")] = ()
    min_count: Annotated[
        int | None, Option("N", "Fewest rows behind a rate in a gap.  [default: 11; paper: 1]", echoed=True)
    ] = Field(None, ge=1)
    intersect: Annotated[tuple[str, ...], Option("A*B", "Also score these intersections.", echoed=True)] = ()
    reference: Annotated[
        str | None, Option("METHOD", "The method to set others against.  [default: erm or compose]")
    ] = None
    jobs: Annotated[int | None, Option("N", "Cells at a time.  [default: one per core]")] = Field(
        None, ge=1, le=10_000
    )
    device: Annotated[Literal["auto", "cpu", "cuda"], Option("cpu|cuda", "Where to train.")] = "auto"
    executor: Annotated[Literal["local", "slurm"], Option("local|slurm", "Where cells run.")] = "local"
    out: Annotated[Path | None, Option("DIR", "Folder for results, which are safe to commit.")] = None
    report: Annotated[Path | None, Option("FILE.html", "Write one page that is safe to publish.")] = None
    figures: Annotated[Path | None, Option("DIR", "Write the report's figures as SVG and PDF.")] = None
    export: Annotated[Path | None, Option("DIR", "Folder for patient-level files.")] = None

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

    @field_validator("operating_point", mode="before")
    @classmethod
    def _one_spelling(cls, text: Any) -> str | None:
        from fairbench.protocol.operating_points import OperatingPoint

        return None if text is None else str(OperatingPoint.parse(text))

    @property
    def rule(self) -> str:
        """The operating point, given or the preset's."""
        return self.operating_point or DEFAULT_OPERATING_POINT[self.preset]

    @property
    def seeds(self) -> range:
        """One for each repeat."""
        return range(self.seed, self.seed + self.repeats)

    @property
    def smallest_group(self) -> int:
        return self.min_count or DEFAULT_MIN_COUNT[self.preset]

    def echo(self) -> list[str]:
        """The words of a command for each echoed option that is not at its default."""
        return [
            word
            for name, option in OPTIONS.items()
            if option.echoed and (value := getattr(self, name)) != Study.model_fields[name].default
            for word in (flag(name), as_typed(value))
        ]

    def overrides(self, *owners: str) -> dict[str, Any]:
        """The settings given for these owners; a later owner wins."""
        return {
            name.partition(".")[2]: value
            for owner in owners
            for name, value in self.set.items()
            if name.partition(".")[0] == owner
        }

    def require_owners(self, in_use: Sequence[str]) -> None:
        """Refuse a setting that nothing in this run reads, since it is most likely a mistake."""
        owners = dict.fromkeys(["dataset", *self.dataset, *in_use])
        for name in self.set:
            if (owner := name.partition(".")[0]) not in owners:
                raise unknown_name("owner of a setting (it must be part of this run)", owner, owners)


OPTIONS: dict[str, Option] = {
    name: note
    for name, field in Study.model_fields.items()
    for note in field.metadata
    if isinstance(note, Option)
}


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def build_study(config: Path | str | None = None, **options: Any) -> Study:
    """Validate a config file and options together. Options that are not None win over the file's."""
    stored = {} if config is None else _read_config(expand_home(config))
    given = {name: value for name, value in options.items() if value is not None}
    settings = overridden(flatten_settings(stored.get("set", {})), flatten_settings(given.get("set", {})))
    study = validate("", Study, stored | given | {"set": settings})
    if not study.dataset:
        raise UserError("Name a dataset, such as --dataset mimic4. `fairbench list datasets` shows them.")
    return study


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply changes to settings. One under `dataset.` also replaces what was set for a named dataset."""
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


def flatten_settings(settings: Any) -> dict[str, Any]:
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
