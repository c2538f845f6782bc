"""Tables in every output format. Whatever a cell holds, it stays text."""

import csv
import html
import io
import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Literal

from rich.cells import cell_len
from tabulate import tabulate

Format = Literal["text", "markdown", "json", "csv", "latex"]
Entry = str | int | float | None

WIDEST = 110

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# An underscore inside a word is not emphasis; "://", "www." and "@" would become links.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\s*\d*)([-+.)] )")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    notes: Sequence[str] = ()


def plain(cell: Entry) -> str:
    """One line with no control characters. None is an undefined value."""
    if cell is None:
        return "n/a"
    return f"{cell:,}" if isinstance(cell, int) else _CONTROL.sub(" ", str(cell))


def markdown_text(cell: Entry) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", plain(cell))


def latex_text(cell: Entry) -> str:
    return plain(cell).translate(_LATEX)


def spreadsheet_text(cell: Entry) -> Entry:
    """A cell that no spreadsheet runs as a formula."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(tuple("=+-@")):
        return cell
    # Signs alone, as in a dipstick's "++", name nothing that could run.
    return cell if _NUMBER.fullmatch(cell) or not cell.strip("+- ") else f"'{cell}"


def render(tables: Sequence[Table], format: Format | Literal["html"] = "text") -> str:
    if format == "json":
        return json.dumps({"tables": [_as_json(table) for table in tables]}, indent=2)
    return "\n\n".join(_RENDERERS[format](table) for table in tables)


def text_width() -> int:
    return min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)


def _alignments(table: Table) -> list[str]:
    return [
        "right" if all(cell in (None, "") or _NUMBER.match(plain(cell)) for cell in column) else "left"
        for column in zip(*table.rows, strict=True)
    ]


def _grid(table: Table, style: str, escape: Callable[[Entry], str]) -> str:
    rows = [[escape(cell) for cell in row] for row in table.rows]
    header = [escape(name) for name in table.header]
    return tabulate(rows, header, tablefmt=style, disable_numparse=True, colalign=_alignments(table) or None)


def _text_grid(table: Table) -> str:
    """Headings break into lines if that keeps the table within the screen."""
    rows, headings = [list(map(plain, row)) for row in table.rows], list(map(plain, table.header))

    def widths(header: Sequence[Sequence[str]]) -> list[int]:
        return [
            max(map(cell_len, [*lines, *(row[place] for row in rows)])) for place, lines in enumerate(header)
        ]

    header = [[name] for name in headings]
    if sum(widths(header)) + 2 * (len(header) - 1) > text_width():
        narrowest = widths([name.split() or [""] for name in headings])
        header = [
            wrap(name, max(width, 1), break_on_hyphens=False) or [""]
            for name, width in zip(headings, narrowest, strict=True)
        ]
    height, sizes = max(map(len, header), default=0), widths(header)
    lines = [
        *zip(*([""] * (height - len(name)) + name for name in header), strict=True),
        ["-" * size for size in sizes],
        *rows,
    ]
    sides = _alignments(table) or ["left"] * len(sizes)
    return "\n".join("  ".join(map(_padded, line, sizes, sides)).rstrip() for line in lines)


def _padded(text: str, width: int, side: str) -> str:
    room = " " * (width - cell_len(text))
    return room + text if side == "right" else text + room


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _as_text(table: Table) -> str:
    return _paragraphs(plain(table.title), _text_grid(table), "\n".join(map(plain, table.notes)))


def _as_markdown(table: Table) -> str:
    title = table.title and f"**{markdown_text(table.title)}**"
    notes = "\n".join("- " + _LIST_MARK.sub(r"\1\\\2", markdown_text(note)) for note in table.notes)
    return _paragraphs(title, _grid(table, "pipe", markdown_text), notes)


def _as_latex(table: Table) -> str:
    comments = [
        f"% {plain(line)}" for line in (table.title, *table.notes, r"Needs \usepackage{booktabs}.") if line
    ]
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows))
    columns = "".join(side[0] for side in _alignments(table)) or "l" * len(table.header)
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*comments, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])


def _as_csv(table: Table) -> str:
    text = io.StringIO()
    rows = ([spreadsheet_text(cell) for cell in row] for row in (table.header, *table.rows))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().rstrip("\n")


def _as_html(table: Table) -> str:
    notes = "<br>".join(html.escape(note) for note in table.notes)
    return f"<p><b>{html.escape(table.title)}</b></p>{_grid(table, 'html', plain)}<p>{notes}</p>"


def _as_json(table: Table) -> dict[str, object]:
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    return {"title": table.title, "rows": rows, "notes": list(table.notes)}


_RENDERERS: dict[str, Callable[[Table], str]] = {
    "text": _as_text,
    "markdown": _as_markdown,
    "latex": _as_latex,
    "csv": _as_csv,
    "html": _as_html,
}
