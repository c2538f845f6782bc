from pathlib import Path
from typing import Annotated

import typer

from fairbench.cli.options import SetOption, parse_assignments
from fairbench.contract.plugins import OpenAccess, Restricted
from fairbench.discovery.registry import load_plugins
from fairbench.study import build_study
from fairbench.support.errors import UserError
from fairbench.support.progress import announce

Name = Annotated[str, typer.Argument(help="A dataset.")]


def register(app: typer.Typer) -> None:
    data = typer.Typer(help="Download an open dataset, or simulate a restricted one.", no_args_is_help=True)
    data.command()(get)
    data.command()(simulate)
    app.add_typer(data, name="data")


def get(name: Name) -> None:
    """Download an open dataset into the cache, or say how to apply for a restricted one."""
    plugin = load_plugins().dataset(name)
    if isinstance(plugin.access, Restricted):
        print(f"{name} is restricted. {plugin.access.how_to_apply}")
    elif isinstance(plugin.access, OpenAccess) and not plugin.access.downloads:
        raise UserError(f"{name} must be fetched by hand. `fairbench cohort --dataset {name}` says how.")
    elif isinstance(plugin.access, OpenAccess):
        from fairbench.cohorts.downloads import fetch

        print(fetch(plugin))
    else:
        raise UserError(f"{name} has nothing to download. See `fairbench describe {name}`.")


def simulate(
    name: Name,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    patients: Annotated[int | None, typer.Option(help="How many patients to simulate.")] = None,
    set: SetOption = None,
) -> None:
    """Write simulated patients in a restricted dataset's own layout."""
    from fairbench.cohorts.sources import write_simulation
    from fairbench.discovery.choice import choose

    registry = load_plugins()
    plugin = registry.dataset(name)
    if isinstance(plugin.access, Restricted) and plugin.access.stand_in:
        plugin = registry.dataset(plugin.access.stand_in)
    if not plugin.simulate:
        simulated = [other.name for other in registry.of_kind("dataset").values() if other.simulate]
        raise UserError(f"{name} has no simulator. Choose from: {', '.join(simulated)}.")
    study = build_study(dataset=name, set=parse_assignments(set))
    study.require_owners([plugin.name])
    overrides = study.overrides("dataset", name, plugin.name)
    if patients is not None:
        overrides["patients"] = patients
    write_simulation(choose(plugin, study.preset, overrides, "dataset"), folder)
    announce(f"Simulated files are in {folder}. Read them with --dataset {name} --data {folder}.")
