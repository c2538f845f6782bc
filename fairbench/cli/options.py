"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from fairbench.support.errors import UserError
from fairbench.support.tables import Format

FormatOption = Annotated[Format, typer.Option("--format", help="How to print tables.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="OWNER.KEY=VALUE", help="Change a setting; `describe` lists them."),
]


def parse_assignments(assignments: Iterable[str] | None) -> dict[str, str]:
    """`--set` values as a mapping from `owner.key` to text."""
    parsed = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it like --set dataset.min_age=18.")
        parsed[key.strip()] = value
    return parsed


def _text(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


MethodOption = Annotated[str | None, _text("--method", "A,B|all", "Methods to run.")]
DatasetOption = Annotated[str | None, _text("--dataset", "D,E", "Datasets; `list datasets` shows them.")]
TaskOption = Annotated[str | None, _text("--task", "T,U|all", "Tasks; by default each dataset's first.")]
DataOption = Annotated[str | None, _text("--data", "PATH", "The dataset's folder or file.")]
PresetOption = Annotated[str | None, _text("--preset", "fast|paper", "Model sizes.  [default: fast]")]
FoldsOption = Annotated[int | None, _text("--folds", "N", "Folds by patient.  [default: 5]")]
SeedOption = Annotated[int | None, _text("--seed", "N", "Seed of folds and training.  [default: 0]")]
ConfigOption = Annotated[Path | None, _text("--config", "FILE.toml", "A study; other options win over it.")]
TuneOption = Annotated[int | None, _text("--tune", "TRIALS", "Tuning trials for each method and fold.")]
GeneratorOption = Annotated[str | None, _text("--generator", "A,B", "Replace the preset's generators.")]
MetricOption = Annotated[str | None, _text("--metric", "A,B", "Columns to show; files hold every metric.")]
MinCountOption = Annotated[
    int | None, _text("--min-count", "N", "Fewest rows behind a rate in a gap.  [default: 11; paper: 1]")
]
IntersectOption = Annotated[str | None, _text("--intersect", "A*B", "Also score these intersections.")]
ReferenceOption = Annotated[
    str | None, _text("--reference", "METHOD", "Baseline of levelling down.  [default: erm or compose]")
]
JobsOption = Annotated[int | None, _text("--jobs", "N", "Cells at a time.  [default: one per core]")]
DeviceOption = Annotated[str | None, _text("--device", "cpu|cuda", "[default: the best present]")]
ExecutorOption = Annotated[str | None, _text("--executor", "local|slurm", "[default: local]")]
OutOption = Annotated[Path | None, _text("--out", "DIR", "Folder for results, which are safe to commit.")]
ExportOption = Annotated[Path | None, _text("--export", "DIR", "Folder for patient-level files.")]
