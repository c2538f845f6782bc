import typer

from fairbench.cli import options
from fairbench.support.tables import render


def register(app: typer.Typer) -> None:
    app.command("cohort")(show_cohort)


def show_cohort(
    dataset: options.DatasetOption = None,
    task: options.TaskOption = None,
    data: options.DataOption = None,
    set: options.SetOption = None,
    export: options.ExportOption = None,
    format: options.FormatOption = "text",
) -> None:
    """Show a cohort's flow, prevalence by group and coverage by variable."""
    from fairbench.operations.cohort import cohort

    report = cohort(dataset, task=task, data=data, set=options.parse_assignments(set), export=export)
    print(render(report.tables, format))
