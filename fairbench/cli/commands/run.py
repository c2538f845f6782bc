from typing import TYPE_CHECKING

import typer

from fairbench.cli.studies import study_command
from fairbench.study import Study

if TYPE_CHECKING:
    from fairbench.results.report import Report


def register(app: typer.Typer) -> None:
    app.command("run")(study_command(run, default_out="results"))


def run(study: Study) -> "Report":
    """Cross-validate methods on datasets, and score their utility and fairness.

    Result files go to ./results unless --out names another folder.
    """
    from fairbench.operations.run import carry_out
    from fairbench.runner.planning.plan import Plan

    return carry_out([Plan(study)])
