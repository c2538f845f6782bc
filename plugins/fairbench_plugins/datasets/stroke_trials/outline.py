"""The shape of a registry's eligibility text: its headings, and the top-level items under each."""

import html
import re
from dataclasses import dataclass, field

_MARKER = re.compile(
    r"(?P<bullet>[*+-]\s+|[•·●▪–]\s*|-(?=[A-Za-z]))"
    r"|(?P<number>\(?\d{1,3}(?:\.\d{1,2})?[.)](?:\s+|(?=[A-Z])))"
    r"|(?P<letter>\(?(?:[a-z]|[ivx]{2,4})[.)]\s+)"
)
# Words may stand on either side, as in "Key inclusion criteria for cohort A:".
_HEADING = re.compile(
    r"[#*\s]*(?P<before>(?:(?!inclusion|non\b)[\w-]+[:,]? ){0,5})(?P<kind>(?:non[- ]?)?inclusion|exclusion)s?"
    r"(?: criteri(?:a|on)(?:(?P<after>[^:.]{0,60}):|(?P<tail> (?:for|-|\()[^:.]{0,60})?[.*\s]*$)|\s*(?::|$))"
    r"[*\s]*(?P<rest>.*)",
    re.IGNORECASE,
)
# "Meets no exclusion criteria" is a sentence, not a heading.
_SENTENCE = re.compile(
    r"\b(?:meet\w*|met|fulfil\w*|satisf\w+|ha(?:s|ve)|no|not|none|any|see)\b", re.IGNORECASE
)
_MARKDOWN_ESCAPE = re.compile(r"\\([^\w\s])")


@dataclass
class Item:
    """A list item with its sub-items and wrapped lines, or a line outside any list."""

    text: str
    marker: str | None
    """`bullet`, `number` or `letter`."""
    indent: int = 0
    lead: str = ""
    """Its own words, where sub-items follow them."""
    tied: bool = False
    """Whether it was made of several items that "or" or "and" joined."""

    def extend(self, words: str, is_sub_item: bool) -> None:
        if is_sub_item:
            self.lead = self.lead or self.text
        self.text = listed([self.text, words]) if is_sub_item else f"{self.text} {words}"


@dataclass
class Section:
    kind: str | None
    """`inclusion` or `exclusion`, or None before the first heading."""
    qualifier: str = ""
    """The heading's other words, which may name a cohort."""
    items: list[Item] = field(default_factory=list)


def listed(texts: list[str]) -> str:
    """In one line, with semicolons where nothing else parts them."""
    parted = [text if re.search(r"(?i)(?:[:;,]|\bor|\band)$", text) else f"{text};" for text in texts[:-1]]
    return " ".join([*parted, texts[-1]])


def outline(text: str) -> list[Section]:
    sections, follows_text = [Section(None)], False
    for line in _MARKDOWN_ESCAPE.sub(r"\1", html.unescape(text)).expandtabs(4).splitlines():
        words, indent = line.strip(), len(line) - len(line.lstrip())
        marker = _MARKER.match(words)
        words = (words[marker.end() :] if marker else words).replace("**", "").lstrip("# ")
        if heading := _heading(words, in_list=bool(marker)):
            section, words = heading
            sections.append(section)
            marker, indent = None, 0
        items = sections[-1].items
        if words and items and _continues(items[-1], words, indent, bool(marker), follows_text):
            items[-1].extend(words, is_sub_item=bool(marker))
        elif words:
            items.append(Item(words, marker.lastgroup if marker else None, indent))
        follows_text = bool(words)
    return sections


def _heading(words: str, in_list: bool) -> tuple[Section, str] | None:
    """The section that this line opens, and what follows the heading on the line."""
    found = _HEADING.match(words)
    if not found or _SENTENCE.search(found["before"]):
        return None
    qualifier = " ".join(f"{found['before']} {found['after'] or found['tail'] or ''}".split()).strip(":,-() ")
    if in_list and qualifier and not words.endswith(":"):
        return None
    kind = "inclusion" if found["kind"].lower() == "inclusion" else "exclusion"
    return Section(kind, qualifier), found["rest"]


def _continues(item: Item, words: str, indent: int, in_list: bool, follows_text: bool) -> bool:
    if item.marker:
        return indent > item.indent
    is_wrapped = follows_text and words[0].islower() and not item.text[0].islower()
    return is_wrapped and not in_list and not item.text.endswith(":")
