"""The table that opens the leaderboard: every method on every real dataset, against the reference."""

from collections.abc import Sequence

from fairbench.leaderboard.board import Board
from fairbench.results.section import Section
from fairbench.results.setting import other_workloads
from fairbench.results.wording import listing, percent, points
from fairbench.support.tables import Table


def overview(boards: Sequence[Board]) -> Table:
    """A row for each method and a column for each board. The boards are all of one kind of task."""
    sections = [board.section for board in boards]
    methods = dict.fromkeys(result.method for section in sections for result in section.results)
    references = dict.fromkeys(str(section.reference) for section in sections)
    rows = [
        [method, *(_verdict(section, method) for section in sections)]
        for method in sorted(methods, key=lambda method: (method not in references, method))
    ]
    labels = dict.fromkeys(s.metrics[name].label for s in sections for name in s.utilities[:1])
    note = (
        f"Each entry sets the method against {listing(references)}, in points of {listing(labels)} and of "
        "the mean gap between groups. Where it does not mention one of the two, that did not clearly change."
    )
    return Table("", ["Method", *(board.title for board in boards)], rows, [note])


def _verdict(section: Section, method: str) -> str:
    """Of a method's rows, the one with the shortest name has the fewest changed settings."""
    label = min(
        (result.label for result in section.results if result.method == method), key=len, default=None
    )
    if label is None:
        return "not run"
    if label == section.reference:
        return "reference"
    if label not in section.varying:
        return "treats everyone alike"
    parts = []
    for name in filter(None, [*section.utilities[:1], section.gap]):
        metric, test = section.metrics[name], section.comparison.between(label, str(section.reference), name)
        what, words = (
            ("gap", ("narrower", "wider")) if metric.kind == "gap" else (metric.label, ("better", "worse"))
        )
        if test and test.winner:
            parts.append(
                f"{what} {words[test.winner != label]} by {points(abs(test.difference), metric.leading.step)}"
            )
        elif not test:
            parts.append(f"{what} not compared")
    if (share := other_workloads(section).get(label)) is not None:
        parts.append(f"flags {percent(share, 0.01)} of patients")
    return "; ".join(parts) or "no clear change"
