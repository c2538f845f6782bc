import shutil
from pathlib import Path
from typing import Annotated

import typer

from fairbench.cli.options import FormatOption
from fairbench.support.errors import unknown_name
from fairbench.support.progress import announce
from fairbench.support.tables import Entry, Table, render

HOLDS = {
    "cohorts": "extracted patient rows and notes",
    "notes": "scrubbed notes",
    "paraphrases": "paraphrased notes",
    "embeddings": "note vectors, by cohort",
    "texts": "vectors and paraphrases, by text",
    "splits": "who is trained on and who is tested",
    "series": "imputed series",
    "counterparts": "generated series",
    "predictions": "each patient's scores",
    "cross-fitted": "out-of-sample scores of training patients",
    "combinations": "scores made from other methods' scores",
    "scores": "metrics, with exact counts",
    "downloads": "open datasets",
    "scratch": "what running jobs spill",
    "logs": "tracebacks of failed cells",
    "slurm": "job descriptions and logs",
}


def register(app: typer.Typer) -> None:
    commands = typer.Typer(invoke_without_command=True)
    commands.callback()(overview)
    commands.command()(show)
    commands.command()(clear)
    app.add_typer(commands, name="cache")


def overview(context: typer.Context, format: FormatOption = "text") -> None:
    """Show or clear the cache, which holds patient data."""
    if context.invoked_subcommand is None:
        show(format)


def show(format: FormatOption = "text") -> None:
    """Show what each stage has stored."""
    from fairbench.support.cache import root

    rows: list[list[Entry]] = [
        [stage.name, _megabytes(stage), HOLDS.get(stage.name, "")] for stage in sorted(root().glob("*/"))
    ]
    note = "It holds patient data. `fairbench cache clear [STAGE...]` deletes it." if rows else "It is empty."
    print(render([Table(f"Cache in {root()}", ["Stage", "MB", "Holds"], rows, [note])], format))


def clear(stages: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None) -> None:
    """Delete stored stages. Whatever is needed again is rebuilt."""
    from fairbench.support.cache import root

    stored = {stage.name: stage for stage in root().glob("*/")}
    for name in set(stages or ()) - {*stored, *HOLDS}:
        raise unknown_name("stage", name, HOLDS)
    chosen = [stage for name, stage in stored.items() if not stages or name in stages]
    freed = sum(map(_megabytes, chosen))
    for stage in chosen:
        shutil.rmtree(stage)
    announce(f"Deleted {freed:.1f} MB from {root()}.")


def _megabytes(folder: Path) -> float:
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6, 1)
