from typing import TYPE_CHECKING, Annotated

import typer

from fairbench.cli.studies import study_command
from fairbench.study import Study

if TYPE_CHECKING:
    from fairbench.results.run_report import RunReport


def register(app: typer.Typer) -> None:
    ablate = typer.Typer(help="The papers' experiments. Files go to ./ablations.", no_args_is_help=True)
    for action in (modalities, components, sweep, tsne):
        ablate.command(action.__name__)(study_command(action, default_out="ablations"))
    app.add_typer(ablate, name="ablate")


def modalities(study: Study) -> "RunReport":
    """Demographics with every subset of the other inputs."""
    from fairbench.operations.ablations import experiments

    return experiments.modalities(study)


def components(study: Study) -> "RunReport":
    """With and without the contrastive loss and Dynamic Relevance."""
    from fairbench.operations.ablations import experiments

    return experiments.components(study)


def sweep(
    study: Study,
    setting: Annotated[
        str | None, typer.Argument(help="By default fairehr_clp.alpha or fairpm.weight.")
    ] = None,
    values: Annotated[str | None, typer.Argument(help="Comma-separated, such as 0,0.5,1.")] = None,
) -> "RunReport":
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
