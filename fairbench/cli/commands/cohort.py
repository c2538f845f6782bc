from typing import Any

import typer

from fairbench.cli.options import FormatOption, parse_assignments, with_study_options
from fairbench.support.tables import render


def register(app: typer.Typer) -> None:
    app.command("cohort")(show_cohort)


@with_study_options("dataset", "task", "data", "set", "export")
def show_cohort(*, format: FormatOption = "text", **given: Any) -> None:
    """Show a cohort's flow, prevalence by group and coverage by variable."""
    from fairbench.operations.cohort import cohort

    print(render(cohort(set=parse_assignments(given.pop("set")), **given).tables, format))
