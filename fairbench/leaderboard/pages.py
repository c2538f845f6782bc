"""What goes on a board's page and on the index."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairbench.leaderboard import charts, summary
from fairbench.leaderboard.board import SIMULATED_SUFFIX, Board, flat_conditions
from fairbench.leaderboard.documents import (
    Block,
    Bullets,
    Commands,
    Folded,
    Heading,
    Link,
    Links,
    Page,
    Paragraph,
)
from fairbench.results import score_tables
from fairbench.results.sentences import cautions, findings, points
from fairbench.scoring.comparison import attributes_above_chance
from fairbench.support.tables import Entry, Table

INDEX = "README"
HIDDEN = (
    "Counts from 1 to 10 are hidden, with whatever would give them away, and groups that small are not named."
)
BLANKS = "n/a is undefined, or withheld to hide a small count. A gap may be rounded to the same end."


def board_page(board: Board) -> Page:
    blocks: list[Block | None] = [
        Paragraph(summary.SIMULATED) if board.cohort.simulated else None,
        Paragraph(_facts(board)),
        Heading("What the evidence shows"),
        Bullets(summary.shown(board)),
        Heading("Results"),
        replace(headline(board), title=""),
        Heading("What it does not show"),
        Bullets(list(summary.not_shown(board))),
        Heading("Ties and the fairness-utility frontier"),
        _standings(board),
        charts.trade_off(board),
        Heading("Attributes and groups"),
        _attribute_grid(board),
        charts.by_group(board),
        Heading("In detail"),
        *(Folded(table) for table in _details(board) if table.rows),
        Heading("Cohort"),
        *(table for table in _cohort(board) if table.rows),
        Heading("Reproduce"),
        *_reproduction(board),
    ]
    return Page(board.stem, board.title, [block for block in blocks if block])


def index_page(boards: Sequence[Board]) -> Page:
    real, simulated = ([b for b in boards if b.cohort.simulated == wanted] for wanted in (False, True))
    blocks: list[Block] = [
        Paragraph(
            "Each board ranks methods that ran on the same patients, folds and preset. Methods are ranked by "
            "utility, never by a gap alone, and every gap stands beside the one that chance alone would give."
        )
    ]
    if real:
        blocks += [Heading("Real data"), Links([_link(board) for board in real])]
    if simulated:
        warning = "These cohorts are made up. They are no evidence about real patients."
        blocks += [Heading("Simulated patients"), Paragraph(warning), Links([_link(b) for b in simulated])]
    datasets = {board.results[0].dataset for board in boards}
    stood_in_for = {name.removesuffix(SIMULATED_SUFFIX) for name in datasets}
    if wanted := sorted(stood_in_for - datasets):
        command = (
            "fairbench run --method all --dataset {} --task all --data FOLDER --out leaderboards/results"
        )
        blocks += [
            Heading("Restricted datasets with no real results yet"),
            Paragraph(
                "If you hold the data, run its command, rebuild these pages, and submit the new results. "
                "They hold aggregates only; check that your data use agreement lets you publish them."
            ),
            Commands([*map(command.format, wanted), "fairbench leaderboard"]),
        ]
    return Page(INDEX, "fairbench leaderboards", blocks)


def headline(board: Board) -> Table:
    """The table that `run` prints, less the sentences that the summary carries."""
    table = score_tables.headline_table(board.title, board.rows, board.comparison, list(board.columns))
    said = {*findings(board.rows, board.comparison, board.columns), *cautions(board.rows, board.columns)}
    notes = [note for note in table.notes if note not in said]
    if board.comparison.levelled_down or any(scores.near_constant for scores in board.rows.values()):
        notes.append("! Near-constant, or levels down: its gaps are no sign of fairness.")
    return replace(table, notes=[*notes, BLANKS])


def _facts(board: Board) -> str:
    cohort, run = board.cohort, board.run
    counts = {"patients": cohort.patients}
    if board.results[0].level != "trial":
        counts |= {"examples": cohort.examples, "positive": cohort.positives}
    size = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count is not None)
    protocol = f"{run.folds} folds by patient, preset {run.preset}, seed {run.seed}"
    return ". ".join(filter(None, [cohort.release, size, protocol])) + "."


def _link(board: Board) -> Link:
    patients = board.cohort.patients
    size = f"{len(board.rows)} {'row' if len(board.rows) == 1 else 'rows'}"
    sentences = [f"{board.cohort.release}."] if board.cohort.release else []
    sentences += [size + (f", {patients:,} patients." if patients else ".")]
    if board.utilities and (leaders := board.comparison.leaders(utility := board.utilities[0])):
        best = board.rows[leaders[0]].metrics[utility]
        tied = f", tied with {len(leaders) - 1} more" if len(leaders) > 1 else ""
        sentences.append(f"Best {best.label}: {points(best.value)}, {leaders[0]}{tied}.")
    return Link(board.title, board.stem, " ".join(sentences))


def _standings(board: Board) -> Table:
    ranks = {name: {label: board.rank(label, name) for label in board.rows} for name in board.utilities}
    frontiers = {board.columns[name].label: board.frontier(name) for name in board.utilities}
    rows: list[list[Entry]] = []
    for label, scores in board.rows.items():
        flags = ["near-constant"] if scores.near_constant else []
        if label in board.comparison.levelled_down:
            flags.append("levels down")
        rows.append(
            [
                label,
                *(_rank(label, by_label) for by_label in ranks.values()),
                points(board.excess_gap(label)),
                ", ".join(utility for utility, frontier in frontiers.items() if label in frontier),
                ", ".join(flags),
            ]
        )
    gap = board.columns[board.gap].label if board.gap else "Gap"
    header = [
        "Method",
        *(f"{name} rank" for name in frontiers),
        f"{gap} less chance",
        "Frontier for",
        "Flags",
    ]
    notes = [
        "A rank is one more than the number of methods that are clearly better. = marks a tie.",
        "A method is on the frontier if no other betters its utility or its gap beyond chance without losing "
        "on the other. That follows the estimates, so a method just off it may be tied with one on it.",
    ]
    return Table("", header, rows, notes)


def _rank(label: str, ranks: dict[str, int | None]) -> str | None:
    rank = ranks[label]
    return None if rank is None else f"{rank}{'=' if list(ranks.values()).count(rank) > 1 else ''}"


def _attribute_grid(board: Board) -> Table | None:
    gaps = {label: s.metrics[board.gap] for label, s in board.rows.items() if board.gap in s.metrics}
    attributes = list(dict.fromkeys(name for gap in gaps.values() for name in gap.by_attribute))
    if not board.gap or all(gap.chance is None for gap in gaps.values()):
        return None
    rows = []
    for label, gap in gaps.items():
        above = attributes_above_chance(gap)
        cells = {
            name: f"{points(part.value) or 'hidden'}{'*' * (name in above)} [{points(part.chance)}]"
            for name, part in gap.by_attribute.items()
            if part.chance is not None
        }
        rows.append([label, *map(cells.get, attributes)])
    note = "[chance] follows each gap. * Above chance, after correction for the number of attributes."
    return Table(f"{board.columns[board.gap].label} by attribute", ["Method", *attributes], rows, [note])


def _details(board: Board) -> Iterator[Table]:
    rows, comparison = board.rows, board.comparison
    if others := [name for name in score_tables.described(rows) if name not in board.columns]:
        yield replace(score_tables.headline_table("Other metrics", rows, comparison, others), notes=())
    yield score_tables.attribute_table(
        "Gaps by attribute, with intervals and p-values", rows, list(board.columns)
    )
    groups = score_tables.group_table("Rates by group", rows)
    yield replace(groups, notes=[*groups.notes, f"n/a is undefined or hidden. {HIDDEN}"])
    anchor = comparison.reference or next(iter(rows))
    pairs = score_tables.comparison_table(
        f"Paired comparisons with {anchor}", rows, comparison, list(board.columns)
    )
    yield replace(pairs, rows=[row for row in pairs.rows if anchor in row[1:3]])


def _cohort(board: Board) -> Iterator[Table]:
    cohort = board.cohort
    yield Table("", ["Step", "Remaining"], [(step, _count(count)) for step, count in cohort.flow])
    yield Table("", ["Also counted", "Count"], [(what, _count(n)) for what, n in cohort.counts.items()])
    groups = [(g.attribute, g.group, _count(g.examples), _count(g.positives)) for g in cohort.groups]
    counted = (
        ["Patient-criterion pairs", "Matches"] if cohort.kind == "matching" else ["Examples", "Positives"]
    )
    yield Table("", ["Attribute", "Group", *counted], groups, [HIDDEN])


def _count(count: int | None) -> Entry:
    return "hidden" if count is None else count


def _reproduction(board: Board) -> Iterator[Block]:
    runs = {result.label: result.run for result in board.results if result.run}
    # Quoted afresh, so that nothing in a stranger's file can run as shell syntax when it is pasted.
    commands = [shlex.join(shlex.split(runs[label].command)) for label in board.rows]
    local = (
        " PATH is your copy of the files; an open dataset needs no --data."
        if any("PATH" in line for line in commands)
        else ""
    )
    yield Paragraph(f"One command for each row, in the order of the table.{local}")
    yield Commands(commands)
    yield Folded(
        Table("What every row shares", ["Setting", "Value"], list(flat_conditions(board.results[0]).items()))
    )
    made_with = [
        (label, runs[label].device, ", ".join(f"{name} {v}" for name, v in runs[label].libraries.items()))
        for label in board.rows
    ]
    yield Folded(Table("Devices and library versions", ["Method", "Device", "Libraries"], made_with))
