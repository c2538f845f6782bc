"""The blocks that a page is made of, and the page as Markdown or HTML. Whatever they hold stays text."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairbench.leaderboard.charts import Chart
from fairbench.support.tables import Table, markdown_text, plain, render

NOTICE = "Written by `fairbench leaderboard` from the result files. Edits here are lost on the next build."
_LIST_MARK = re.compile(r"^(\d*)([-+.)=])(?=[\s=-]|$)")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


@dataclass(frozen=True)
class Folded:
    """A long table that opens on a click."""

    table: Table


@dataclass(frozen=True)
class Link:
    text: str
    stem: str
    remark: str


@dataclass(frozen=True)
class Links:
    """To other pages."""

    links: Sequence[Link]


Block = Heading | Paragraph | Bullets | Commands | Folded | Links | Table | Chart


@dataclass(frozen=True)
class Page:
    stem: str
    title: str
    blocks: Sequence[Block]


def as_markdown(page: Page, footer: str) -> str:
    """`footer` is Markdown already."""
    parts = [f"<!-- {NOTICE} -->", f"# {_text(page.title)}", *map(_markdown, page.blocks), footer]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_html(pages: Sequence[Page], images: Mapping[str, bytes]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"plain": plain, "kind": lambda block: type(block).__name__}
    encoded = {path: b64encode(image).decode() for path, image in images.items()}
    return environment.get_template("page.html").render(pages=pages, images=encoded, notice=NOTICE) + "\n"


def _text(text: str) -> str:
    """Safe at the start of a line too."""
    return _LIST_MARK.sub(r"\1\\\2", markdown_text(text).strip())


def _markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {_text(text)}"
        case Paragraph(text):
            return _text(text)
        case Bullets(lines):
            return "\n".join(f"- {_text(line)}" for line in lines)
        case Commands(lines):
            body = "\n".join(map(plain, lines))
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
            return f"{fence}sh\n{body}\n{fence}"
        case Links(links):
            return "\n".join(
                f"- [{_text(link.text)}]({link.stem}.md): {_text(link.remark)}" for link in links
            )
        case Folded(table):
            inner = _markdown(replace(table, title=""))
            return f"<details>\n<summary>{escape(plain(table.title))}</summary>\n\n{inner}\n\n</details>"
        case Table():
            grid = render([replace(block, notes=())], "markdown")
            return "\n\n".join(filter(None, [grid, _markdown(Bullets(block.notes))]))
        case Chart():
            return f"![{_text(block.title)}]({block.path})\n\n{_text(block.caption)}"
