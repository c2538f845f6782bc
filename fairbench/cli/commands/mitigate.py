"""`fairbench mitigate` and `fairbench apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fairbench
from fairbench.cli.audits import File, audit_command
from fairbench.rules.settings import DEFAULT_WEIGHT, OffsetSettings
from fairbench.support.errors import UserError
from fairbench.support.progress import announce

if TYPE_CHECKING:
    from fairbench.results.report import Report

RULE, DECISIONS = "rule.json", "decisions.csv"
HELP = {name: field.description for name, field in OffsetSettings.model_fields.items()}


def register(app: typer.Typer) -> None:
    app.command("mitigate")(audit_command(mitigate))
    app.command()(apply)


def mitigate(
    file: File,
    *,
    target: Annotated[str, typer.Option(metavar="eo|equal_opportunity", help=HELP["target"])] = "eo",
    weight: Annotated[float, typer.Option(metavar="W", help=HELP["weight"])] = DEFAULT_WEIGHT,
    out: Annotated[
        str | None, typer.Option(metavar="FILE.json", help=f"The rule's file.  [default: {RULE}]")
    ] = None,
    **options: Any,
) -> "Report":
    """Fit a rule that narrows a model's gaps, and test it on patients held out from the fit."""
    out = out or _unused(RULE)
    report = fairbench.mitigate(file, target=target, weight=weight, out=out, **options)
    announce(f"The rule is in {out}. Give it to `fairbench apply` with new patients' scores.")
    return report


def apply(
    rule: Annotated[str, typer.Argument(metavar="RULE.json", help="What `fairbench mitigate` wrote.")],
    file: File,
    score: Annotated[
        str | None, typer.Option(metavar="COL", help="The scores.  [default: as in the rule]")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"CSV or Parquet.  [default: {DECISIONS}]")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Give new patients their decisions under a rule."""
    fairbench.apply(rule, file, score=score, out=out or _unused(DECISIONS), sheet=sheet)


def _unused(default: str) -> str:
    if Path(default).exists():
        raise UserError(
            f"{default} exists. Name another file with --out, or replace it with --out {default}."
        )
    return default
