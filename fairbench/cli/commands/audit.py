"""`fairbench audit`."""

from typing import Annotated

import typer

from fairbench.cli.options import FormatOption, IntersectOption, SetOption, parse_assignments


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Predictions: CSV, Parquet, JSON or Excel.")],
    label: Annotated[str, typer.Option(metavar="COL", help="The true outcome.")],
    score: Annotated[list[str], typer.Option(metavar="A,B", help="Scores; several are compared as methods.")],
    attributes: Annotated[list[str], typer.Option(metavar="A,B", help="The columns that define groups.")],
    patient: Annotated[
        str | None, typer.Option(metavar="COL", help="Patient id, if patients repeat.")
    ] = None,
    threshold: Annotated[float, typer.Option(metavar="T", help="A score at or above it is positive.")] = 0.5,
    positive: Annotated[str | None, typer.Option(metavar="V", help="The label that is the event.")] = None,
    intersect: IntersectOption = None,
    min_count: Annotated[int, typer.Option(metavar="N", help="Fewest rows behind a rate in a gap.")] = 11,
    metric: Annotated[str, typer.Option(metavar="A,B", help="Columns to show; JSON and CSV hold all.")] = "",
    reference: Annotated[
        str | None, typer.Option(metavar="COL", help="The score to set others against.  [default: the first]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the resamples.")] = 0,
    resamples: Annotated[int, typer.Option(metavar="N", help="0 gives values alone, with no tests.")] = 1000,
    show: Annotated[
        str, typer.Option(metavar="A,B", help="More tables: attributes, groups, comparisons.")
    ] = "",
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    assignments: SetOption = None,
    format: FormatOption = "text",
) -> None:
    """Score any model's predictions, and tell real gaps from noise."""
    from fairbench.operations import audit as auditing
    from fairbench.results.report import check_details

    details = check_details(show)
    report = auditing.audit(
        file,
        label=label,
        score=score,
        attributes=attributes,
        patient=patient,
        threshold=threshold,
        positive=positive,
        intersect=intersect,
        min_count=min_count,
        metric=metric,
        reference=reference,
        seed=seed,
        resamples=resamples,
        set=parse_assignments(assignments),
        sheet=sheet,
    )
    print(report.render(format, details))
