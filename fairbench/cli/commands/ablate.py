from typing import TYPE_CHECKING, Annotated

import typer

from fairbench.cli.studies import study_command
from fairbench.study import Study

if TYPE_CHECKING:
    from fairbench.results.report import Report


def register(app: typer.Typer) -> None:
    ablate = typer.Typer(help="The papers' experiments. Files go to ./ablations.", no_args_is_help=True)
    for action in (modalities, components, sweep, tsne):
        ablate.command(action.__name__)(study_command(action, default_out="ablations"))
    app.add_typer(ablate, name="ablate")


def modalities(study: Study) -> "Report":
    """Demographics with every subset of the other inputs."""
    from fairbench.operations.ablations import experiments

    return experiments.modalities(study)


def components(study: Study) -> "Report":
    """A method with and without each of its components."""
    from fairbench.operations.ablations import experiments

    return experiments.components(study)


def sweep(
    study: Study,
    setting: Annotated[
        str | None, typer.Argument(help="Such as erm.dropout; by default the method's own.")
    ] = None,
    values: Annotated[str | None, typer.Argument(help="Comma-separated, such as 0,0.5,1.")] = None,
) -> "Report":
    """Vary one setting, and plot utility against the gaps."""
    from fairbench.operations.ablations import experiments

    return experiments.sweep(study, setting, values)


def tsne(
    study: Study,
    attribute: Annotated[str | None, typer.Option(help="Colour by this; by default race.")] = None,
) -> None:
    """Project test patients' representations. Needs --export."""
    from fairbench.operations.ablations import experiments

    experiments.tsne(study, attribute)
