"""`fairbench leaderboard`: pages, tables and figures from result files."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(leaderboard)


def leaderboard(
    results: Annotated[
        list[Path] | None,
        typer.Argument(help="Result files or folders; by default leaderboards/results, or else results."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder of the pages.")] = Path("leaderboards"),
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if the pages differ from the results.")
    ] = False,
) -> None:
    """Build leaderboards from result files."""
    from fairbench.leaderboard.build import build_leaderboard

    index = build_leaderboard(results or (), out=out, check=check)
    print(f"{out} matches the results." if check else f"Wrote {index} and {out / 'index.html'}.")
