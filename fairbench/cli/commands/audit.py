"""`fairbench audit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairbench.cli.audits import File, audit_command

if TYPE_CHECKING:
    from fairbench.results.report import Report


def register(app: typer.Typer) -> None:
    app.command("audit")(audit_command(audit))


def audit(
    file: File,
    *,
    reference: Annotated[
        str | None, typer.Option(metavar="COL", help="The score to set others against.  [default: the first]")
    ] = None,
    **options: Any,
) -> "Report":
    """Score any model's predictions, and tell real gaps from noise."""
    import fairbench

    return fairbench.audit(file, reference=reference, **options)
