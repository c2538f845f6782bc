"""What each figure shows, as plain data. Drawing it is left to `drawing`, and only when the data change."""

from dataclasses import dataclass
from typing import Any, Literal

from fairbench.leaderboard.board import Board
from fairbench.support.tables import plain

MOST_METHODS = 16
MOST_GROUPS = 40
LONGEST_NAME = 40


@dataclass(frozen=True)
class Chart:
    kind: Literal["trade_off", "groups"]
    path: str
    title: str
    caption: str
    data: dict[str, Any]


def trade_off(board: Board) -> Chart | None:
    labels = _drawn(board)
    panels = []
    for utility in board.utilities:
        frontier = board.frontier(utility)
        points = [
            {"method": index, "frontier": label in frontier, **point}
            for index, label in enumerate(labels)
            if (point := _point(board, label, utility))
        ]
        if points:
            panels.append({"utility": _short(board.columns[utility].label), "points": points})
    if not (panels and board.gap):
        return None
    gap = _short(board.columns[board.gap].label)
    return Chart(
        "trade_off",
        f"figures/{board.stem}.trade-off.png",
        f"{board.title}: utility against {gap}",
        "Up and to the left is better. Lines are 95% intervals, and rings mark the frontier. At zero, "
        f"a gap is what chance alone would give. {_left_out(board)}".strip(),
        {"methods": list(map(_short, labels)), "gap": gap, "panels": panels},
    )


def by_group(board: Board) -> Chart | None:
    labels = _drawn(board)
    rates: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for index, label in enumerate(labels):
        for group in board.rows[label].groups:
            shown = {
                name: rate
                for name in ("tpr", "fpr")
                if (rate := getattr(group, name)) is not None and name not in group.too_small_for
            }
            drawn = rates.setdefault((group.attribute, group.group), [])
            if shown:
                drawn.append({"method": index, **shown})
    groups = [
        {"attribute": attribute, "name": _short(f"{attribute}: {group}"), "rates": some}
        for (attribute, group), some in rates.items()
        if some
    ]
    if not groups:
        return None
    cut = f"Only the first {MOST_GROUPS} groups are drawn. " if len(groups) > MOST_GROUPS else ""
    return Chart(
        "groups",
        f"figures/{board.stem}.groups.png",
        f"{board.title}: rates by group",
        "A method treats groups alike when its marks line up vertically within an attribute. Rates that are "
        f"hidden or rest on too few rows are not drawn. {cut}{_left_out(board)}".strip(),
        {"methods": list(map(_short, labels)), "groups": groups[:MOST_GROUPS]},
    )


def _drawn(board: Board) -> list[str]:
    """A near-constant row would stretch the axes until the others could not be told apart."""
    return [label for label, scores in board.rows.items() if not scores.near_constant][:MOST_METHODS]


def _left_out(board: Board) -> str:
    drawn = _drawn(board)
    rest = [label for label in board.rows if label not in drawn]
    return f"Left out: {', '.join(rest)}." if rest else ""


def _point(board: Board, label: str, utility: str) -> dict[str, list[float]] | None:
    """Each coordinate as its low end, value and high end."""
    metrics = board.rows[label].metrics
    gap, merit = metrics.get(board.gap or ""), metrics.get(utility)
    if not (gap and merit) or gap.value is None or gap.chance is None or merit.value is None:
        return None
    return {
        axis: [round((value if end is None else end) - shift, 6) for end in (score.low, value, score.high)]
        for axis, score, value, shift in (("x", gap, gap.value, gap.chance), ("y", merit, merit.value, 0))
    }


def _short(name: str) -> str:
    return plain(name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…")
