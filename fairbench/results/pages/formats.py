"""Blocks and pages as text, Markdown, LaTeX and HTML."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from textwrap import fill
from typing import Any

from fairbench.results.pages.blocks import (
    Block,
    Charts,
    Commands,
    Definitions,
    Heading,
    Links,
    Page,
    Paragraph,
)
from fairbench.support import tables
from fairbench.support.tables import Table, markdown_text, plain

_LIST_MARK = re.compile(r"^(\d*)([-+.)=])(?=[\s=-]|$)")
_FIGURE = re.compile(r"[-+]?\d")


def as_text(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts += [tables.render([replace(block, notes=())]), "\n".join(map(_wrapped, block.notes))]
        elif isinstance(block, Heading | Paragraph):
            parts.append(_wrapped(block.text))
    return "\n\n".join(filter(None, parts))


def as_latex(blocks: Sequence[Block]) -> str:
    """The tables, with the sentences as comments."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(tables.render([block], "latex"))
        elif isinstance(block, Heading | Paragraph):
            parts.append(f"% {plain(block.text)}")
    return "\n\n".join(parts)


def as_markdown(page: Page) -> str:
    title = page.title and f"# {_text(page.title)}"
    return "\n\n".join(filter(None, [title, *(_markdown(block, page) for block in page.blocks)]))


def as_html(pages: Sequence[Page], images: Mapping[str, bytes], *, whole: bool = True) -> str:
    """A self-contained document that shows one page at a time; or else a piece for a notebook."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(str(__package__), "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": plain, "kind": lambda block: type(block).__name__, "figures": _figures}
    encoded = {path: b64encode(image).decode() for path, image in images.items()}
    return (
        environment.get_template("page.html" if whole else "piece.html").render(pages=pages, images=encoded)
        + "\n"
    )


def _figures(table: Any) -> list[bool]:
    """Whether each column holds figures alone, and so is set flush right."""
    columns = zip(*table.rows, strict=True)
    return [
        all(cell in (None, "") or bool(_FIGURE.match(plain(cell))) for cell in column) for column in columns
    ]


def _wrapped(text: str) -> str:
    return fill(plain(text), tables.text_width(), break_long_words=False, break_on_hyphens=False)


def _text(text: str) -> str:
    """Markdown that stays text at the start of a line too."""
    return _LIST_MARK.sub(r"\1\\\2", markdown_text(text).strip())


def _markdown(block: Block, page: Page) -> str:
    match block:
        case Heading(text):
            return f"## {_text(text)}"
        case Paragraph(text):
            return _text(text)
        case Commands(lines):
            body = "\n".join(map(plain, lines))
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
            return f"{fence}sh\n{body}\n{fence}"
        case Definitions(terms):
            return "\n".join(f"- **{_text(term)}**: {_text(meaning)}" for term, meaning in terms.items())
        case Links(links):
            return "\n".join(
                f"- [{_text(link.text)}]({link.target}{'.md' if link.is_page else ''})"
                + (f": {_text(link.remark)}" if link.remark else "")
                for link in links
            )
        case Charts(charts):
            return "\n\n".join(
                f"![{_text(c.title)}]({page.path_of(c)})\n\n{_text(c.caption)}" for c in charts
            )
        case Table():
            notes = "\n".join(f"- {_text(note)}" for note in block.notes)
            return "\n\n".join(filter(None, [tables.render([replace(block, notes=())], "markdown"), notes]))
    return ""
