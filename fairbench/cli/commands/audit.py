"""`fairbench audit`."""

from typing import Annotated

import typer

from fairbench.cli.options import FormatOption, SetOption, parse_assignments
from fairbench.results.details import AUDIT_DETAILS, parse_details
from fairbench.study import RULES
from fairbench.support.isolation import isolated


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Predictions: CSV, Parquet, JSON or Excel.")],
    label: Annotated[str | None, typer.Option(metavar="COL", help="The true outcome.")] = None,
    score: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Scores; several are compared as methods.")
    ] = None,
    attributes: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The columns that define groups.")
    ] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="COL", help="Patient id, if patients repeat.")
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take the groups and the columns' names from this dataset."),
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="That dataset's folder.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="A score at or above it is flagged.  [default: 0.5]")
    ] = None,
    operating_point: Annotated[
        str | None, typer.Option(metavar="RULE", help=f"In place of --threshold: {RULES}.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="V", help="The label that is the event.")] = None,
    intersect: Annotated[
        str | None, typer.Option(metavar="A*B", help="Also score these intersections.")
    ] = None,
    age_bands: Annotated[
        str | None, typer.Option(metavar="18,45,65", help="Ages at which a new band starts.")
    ] = None,
    groups: Annotated[
        str | None, typer.Option(metavar="COL:OLD=NEW,OLD=NEW", help="Rename and merge groups.")
    ] = None,
    min_count: Annotated[int, typer.Option(metavar="N", help="Fewest rows behind a rate in a gap.")] = 11,
    metric: Annotated[str, typer.Option(metavar="A,B", help="Columns to show; JSON and CSV hold all.")] = "",
    reference: Annotated[
        str | None, typer.Option(metavar="COL", help="The score to set others against.  [default: the first]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the resamples.")] = 0,
    resamples: Annotated[int, typer.Option(metavar="N", help="0 gives values alone, with no tests.")] = 1000,
    show: Annotated[str, typer.Option(metavar="A,B", help=f"More tables: {', '.join(AUDIT_DETAILS)}.")] = "",
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    assignments: SetOption = None,
    format: FormatOption = "text",
) -> None:
    """Score any model's predictions, and tell real gaps from noise."""
    from fairbench.operations import audit as auditing

    details = parse_details(show, AUDIT_DETAILS)
    with isolated("A metric"):
        report = auditing.audit(
            file,
            label=label,
            score=score,
            attributes=attributes,
            patient=patient,
            dataset=dataset,
            source=data,
            threshold=threshold,
            operating_point=operating_point,
            positive=positive,
            intersect=intersect,
            age_bands=age_bands,
            groups=groups,
            min_count=min_count,
            metric=metric,
            reference=reference,
            seed=seed,
            resamples=resamples,
            set=parse_assignments(assignments),
            sheet=sheet,
        )
    print(report.render(format, details))
