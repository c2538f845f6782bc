"""From result files to a folder of pages, tables and figures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fairbench.leaderboard import folder
from fairbench.leaderboard.board import Board, group_into_boards
from fairbench.leaderboard.charts import Chart
from fairbench.leaderboard.documents import as_html, as_markdown
from fairbench.leaderboard.images import current_image, new_image
from fairbench.leaderboard.pages import INDEX, board_page, headline, index_page
from fairbench.results.report import TIDY_COLUMNS, Report
from fairbench.results.storage import read_results
from fairbench.support.errors import RunError, UserError
from fairbench.support.progress import announce
from fairbench.support.tables import Table, render
from fairbench.support.writing import require_writable

DEFAULT_RESULTS = (Path("leaderboards/results"), Path("results"))
MOST_LISTED = 10


def build_leaderboard(
    results: Path | str | Iterable[Path | str] = (), *, out: Path | str = "leaderboards", check: bool = False
) -> Path:
    """Write the boards of these result files and folders into `out`, and return the path of the index.

    With `check`, write nothing, and raise `RunError` if `out` differs from what would be written.
    """
    out = Path(out)
    boards = _boards([results] if isinstance(results, str | Path) else list(results))
    if not check:
        require_writable(out)
        folder.update(
            out, _files(boards, lambda chart: current_image(chart, out / chart.path) or new_image(chart))
        )
    elif found := folder.differences(
        out, _files(boards, lambda c: current_image(c, out / c.path) or b"absent")
    ):
        listed = found[:MOST_LISTED]
        if len(found) > MOST_LISTED:
            listed.append(f"and {len(found) - MOST_LISTED} more")
        raise RunError(
            "\n  ".join([f"{out} differs from the results. Run the same command without --check.", *listed])
        )
    return out / f"{INDEX}.md"


def _boards(paths: Sequence[Path | str]) -> list[Board]:
    paths = paths or [path for path in DEFAULT_RESULTS if path.is_dir()][:1]
    results = read_results(paths)
    runs = [result for result in results if result.run]
    if audits := len(results) - len(runs):
        announce(f"Left out {audits} results of audits: a board needs to know each row's cohort and folds.")
    if not runs:
        raise UserError(
            f"There are no results of runs in {' or '.join(map(str, paths or DEFAULT_RESULTS))}. "
            "Make some with `fairbench run`, or name their folder."
        )
    return group_into_boards(runs)


def _files(boards: Sequence[Board], image_of: Callable[[Chart], bytes]) -> dict[str, bytes]:
    index, pages = index_page(boards), [board_page(board) for board in boards]
    charts = (block for page in pages for block in page.blocks if isinstance(block, Chart))
    images = {chart.path: image_of(chart) for chart in charts}
    texts = {
        f"{INDEX}.md": as_markdown(index, "[index.html](index.html) has every board, with sortable tables."),
        "index.html": as_html([index, *pages], images),
    }
    for board, page in zip(boards, pages, strict=True):
        csv, latex = f"tables/{board.stem}.csv", f"tables/{board.stem}.tex"
        footer = f"[All boards]({INDEX}.md) · [CSV]({csv}) · [LaTeX]({latex})"
        texts[f"{board.stem}.md"] = as_markdown(page, footer)
        texts[csv] = _csv(board) + "\n"
        texts[latex] = render([headline(board)], "latex") + "\n"
    return {name: text.encode() for name, text in texts.items()} | images


def _csv(board: Board) -> str:
    """In the form of `run --format csv`, with the page's order and flags."""
    order = list(board.rows)
    frame = Report(sorted(board.results, key=lambda result: order.index(result.label))).to_frame()
    flags = (
        board.comparison.levelled_down.get(method, {}).get(metric, ())
        for method, metric in zip(frame["method"], frame["metric"], strict=True)
    )
    frame["levelled_down"] = [
        attribute in flagged if isinstance(attribute, str) else bool(flagged)
        for attribute, flagged in zip(frame["attribute"], flags, strict=True)
    ]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return render([Table("", TIDY_COLUMNS, rows)], "csv")
