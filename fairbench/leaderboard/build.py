"""From result files to a folder of pages, tables and figures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fairbench.leaderboard import folder
from fairbench.leaderboard.board import Board, group_into_boards
from fairbench.leaderboard.images import current_image, new_image
from fairbench.leaderboard.pages import INDEX, board_page, index_page
from fairbench.results import presentation
from fairbench.results.pages.blocks import Chart
from fairbench.results.pages.formats import as_html, as_latex, as_markdown
from fairbench.results.report import Report
from fairbench.results.storage import read_results
from fairbench.support.errors import RunError, UserError
from fairbench.support.progress import announce
from fairbench.support.writing import require_writable

NOTICE = (
    "<!-- Written by `fairbench leaderboard` from the result files. Edits here are lost on the next build. "
    "-->"
)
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

    def image(path: str, chart: Chart) -> bytes:
        return current_image(chart, out / path) or (b"absent" if check else new_image(chart))

    if not check:
        require_writable(out)
        folder.update(out, _files(boards, image))
    elif found := folder.differences(out, _files(boards, image)):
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


def _files(boards: Sequence[Board], image: Callable[[str, Chart], bytes]) -> dict[str, bytes]:
    index, pages = index_page(boards), [board_page(board) for board in boards]
    images = {path: image(path, chart) for page in pages for path, chart in page.charts.items()}
    texts = {
        f"{INDEX}.md": (
            f"{NOTICE}\n\n{as_markdown(index)}\n\n[index.html](index.html) has every board in full.\n"
        ),
        "index.html": as_html([index, *pages], images),
    }
    for board, page in zip(boards, pages, strict=True):
        footer = f"[All boards]({INDEX}.md) · [Every table of this board](index.html#{board.stem})"
        texts[f"{board.stem}.md"] = f"{NOTICE}\n\n{as_markdown(page)}\n\n{footer}\n"
        texts[f"tables/{board.stem}.csv"] = Report(list(board.section.results)).render("csv") + "\n"
        texts[f"tables/{board.stem}.tex"] = as_latex([presentation.summary(board.section)]) + "\n"
    return {name: text.encode() for name, text in texts.items()} | images
