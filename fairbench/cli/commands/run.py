from typing import TYPE_CHECKING

import typer

from fairbench.cli.studies import study_command
from fairbench.runner.study import Study

if TYPE_CHECKING:
    from fairbench.runner.run_report import RunReport


def register(app: typer.Typer) -> None:
    app.command("run")(study_command(run, default_out="results"))


def run(study: Study) -> "RunReport":
    """Cross-validate methods on datasets, and score their utility and fairness.

    Result files go to ./results unless --out names another folder.
    """
    from fairbench.runner.api import carry_out
    from fairbench.runner.plan import Plan

    return carry_out([Plan(study)])
