"""What a page is made of. Whatever a block holds stays text in every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairbench.support.tables import Table


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


@dataclass(frozen=True)
class Definitions:
    terms: Mapping[str, str]


@dataclass(frozen=True)
class Link:
    text: str
    target: str
    """A file beside the page; or, with `is_page`, another page's stem."""
    remark: str = ""
    is_page: bool = False


@dataclass(frozen=True)
class Links:
    links: Sequence[Link]


@dataclass(frozen=True)
class Chart:
    """What a figure shows, as plain data."""

    name: str
    """Names its drawing and its file."""
    title: str
    caption: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Folded:
    """Detail that opens on a click. Only HTML has it."""

    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Commands | Definitions | Links | Charts | Folded | Table


@dataclass(frozen=True)
class Page:
    stem: str
    title: str
    blocks: Sequence[Block]
    glossary: Mapping[str, str] = field(default_factory=dict)
    """What the methods and headings in its tables mean."""

    @property
    def charts(self) -> dict[str, Chart]:
        """By the path of each one's file."""
        found = (chart for block in self.blocks if isinstance(block, Charts) for chart in block.charts)
        return {self.path_of(chart): chart for chart in found}

    def path_of(self, chart: Chart) -> str:
        return f"figures/{self.stem}.{chart.name}.svg"
