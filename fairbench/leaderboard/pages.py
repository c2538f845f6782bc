"""What goes on a board's page and on the index."""

import re
import shlex
from collections.abc import Iterator, Sequence

from fairbench.leaderboard.board import SIMULATED_SUFFIX, Board, flat_conditions
from fairbench.leaderboard.overview import overview
from fairbench.results import presentation, terms
from fairbench.results.pages.blocks import (
    Block,
    Commands,
    Definitions,
    Folded,
    Heading,
    Link,
    Links,
    Page,
    Paragraph,
)
from fairbench.results.supplement import cohort_blocks
from fairbench.support.tables import Table

INDEX = "README"
SIMULATED = (
    "These patients are simulated. The board shows that the methods run, and is no evidence about real "
    "patients."
)
INSTALL = 'python3 -m venv .venv && . .venv/bin/activate && pip install ".[fairlearn]"'
KINDS = {"outcome": "Predicting outcomes", "matching": "Matching patients to trials"}


def board_page(board: Board) -> Page:
    section = board.section
    blocks: list[Block] = [Paragraph(SIMULATED)] if board.cohort.simulated else []
    blocks += [
        *presentation.opening(section),
        *presentation.after_opening(section),
        Folded("The cohort", list(cohort_blocks(section.first))),
    ]
    blocks += [*_provenance(board), Heading("Reproduce"), *_reproduction(board)]
    files = [
        Link("Every figure as CSV", f"tables/{board.stem}.csv"),
        Link("The table as LaTeX", f"tables/{board.stem}.tex"),
    ]
    return Page(board.stem, board.title, [*blocks, Links(files)], terms.glossary(section))


def index_page(boards: Sequence[Board]) -> Page:
    real, simulated = ([b for b in boards if b.cohort.simulated == wanted] for wanted in (False, True))
    blocks: list[Block] = [
        Paragraph(
            "Each board compares methods on the same patients: how well they predict, and how far their "
            "errors differ between groups such as race, sex and age."
        )
    ]
    for kind, heading in KINDS.items():
        if some := [board for board in real if board.cohort.kind == kind]:
            introduced = dict.fromkeys(terms.reference(board.section) for board in some)
            blocks += [
                Heading(heading),
                *map(Paragraph, filter(None, introduced)),
                overview(some),
                Links(list(map(_link, some))),
            ]
    if simulated:
        warning = "These cohorts are made up. They are no evidence about real patients."
        blocks += [Heading("Simulated patients"), Paragraph(warning), Links(list(map(_link, simulated)))]
    methods = {
        name: meaning for board in real or simulated for name, meaning in terms.methods(board.section).items()
    }
    caveats = {name: caveat for board in boards for name, caveat in terms.caveats(board.section).items()}
    methods = {name: f"{methods[name]} {caveats.get(name, '')}".strip() for name in sorted(methods)}
    blocks += [
        Heading("The methods"),
        Definitions(methods),
        Heading("Run it yourself"),
        *_installation(boards),
    ]
    return Page(INDEX, "fairbench leaderboards", blocks, methods)


def _installation(boards: Sequence[Board]) -> Iterator[Block]:
    yield Paragraph(
        "In a clone of fairbench, with Python 3.11 or later, install it. Each board then gives its own "
        "commands."
    )
    yield Commands([INSTALL])
    datasets = {board.results[0].dataset for board in boards}
    if wanted := sorted({name.removesuffix(SIMULATED_SUFFIX) for name in datasets} - datasets):
        yield Paragraph(
            "These restricted datasets have no real results yet. If you hold one, name its folder in the "
            "variable and run its command. Check that your data use agreement lets you publish aggregates."
        )
        command = 'fairbench run --method all --dataset {0} --data "${1}" --out leaderboards/results'
        yield Commands([*(command.format(name, _variable(name)) for name in wanted), "fairbench leaderboard"])


def _link(board: Board) -> Link:
    cohort, rows = board.cohort, len(board.results)
    size = f"{rows} {'row' if rows == 1 else 'rows'}" + (
        f", {cohort.patients:,} patients." if cohort.patients else "."
    )
    return Link(board.title, board.stem, " ".join(filter(None, [cohort.task, size])), is_page=True)


def _provenance(board: Board) -> Iterator[Folded]:
    shared = Table("", ["Setting", "Value"], list(flat_conditions(board.results[0]).items()))
    made_with = [
        (result.label, run.device, ", ".join(f"{name} {version}" for name, version in run.libraries.items()))
        for result in board.section.results
        if (run := result.run)
    ]
    yield Folded(
        "Settings, devices and library versions",
        [shared, Table("", ["Method", "Device", "Libraries"], made_with)],
    )


def _reproduction(board: Board) -> Iterator[Block]:
    # Quoted afresh, so that nothing in a stranger's file can run as shell syntax when it is pasted.
    commands = [shlex.join(shlex.split(result.run.command)) for result in board.section.results if result.run]
    advice = ["Each command makes one row."]
    if any(" --data PATH" in command for command in commands):
        variable = _variable(board.results[0].dataset)
        advice.append(
            f"To read your own copy of the files, first set {variable} to its path. A dataset that cannot "
            "be downloaded needs that."
        )
        commands = [command.replace(" --data PATH", "") for command in commands]
    if board.results[0].format_version == 1 and board.cohort.kind == "outcome":
        commands = [f"{command} --operating-point f1" for command in commands]
    yield Paragraph(" ".join(advice))
    yield Commands(commands)


def _variable(dataset: str) -> str:
    return "FAIRBENCH_" + re.sub(r"\W", "_", dataset).upper()
