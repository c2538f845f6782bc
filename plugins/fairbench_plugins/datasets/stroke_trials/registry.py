"""Criteria from a ClinicalTrials.gov study record (the JSON of its API, version 2)."""

import html
import json
import re
from pathlib import Path

import pandas as pd

from fairbench import UserError

LARGEST_RECORD = 100 * 2**20
_BULLET = re.compile(r"(?:[*+-]|\d{1,3}[.)])\s+|•\s*")
# A few words may qualify a heading, as in "Key inclusion criteria for cohort A:".
_HEADING = re.compile(
    r"[#*\s]*(?P<qualifier>(?:(?!inclusion|non\b)[\w-]+ ){0,3})(?P<kind>(?:non[- ]?)?inclusion|exclusion)"
    r"(?: criteri(?:a|on)(?:[^:.]{0,60}:|[.*\s]*$)|s?\s*(?::|$))[*\s]*(?P<rest>.*)",
    re.IGNORECASE,
)
_BURIED_HEADING = re.compile(r"exclusion criteria[^.]{0,60}:", re.IGNORECASE)
_MARKDOWN_ESCAPE = re.compile(r"\\([^\w\s])")


def read_studies(path: Path | str) -> pd.DataFrame:
    """`criterion_id`, `trial`, `kind` and `text` of one study record, or of a list of them."""
    path = Path(path)
    if path.stat().st_size > LARGEST_RECORD:
        raise UserError(f"{path.name} is over {LARGEST_RECORD >> 20} MB. Download only the labelled trials.")
    try:
        document = json.loads(path.read_bytes())
        studies = document if isinstance(document, list) else document.get("studies", [document])
        texts = [
            (section["identificationModule"]["nctId"], section["eligibilityModule"]["eligibilityCriteria"])
            for section in (study["protocolSection"] for study in studies)
        ]
        rows = [row for trial, text in texts for row in _numbered(path, trial, text)]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise UserError(
            f"{path.name} is not a ClinicalTrials.gov record with an nctId and eligibilityCriteria under "
            "protocolSection. Download the study again as JSON, with all its fields."
        ) from None
    return pd.DataFrame(rows, columns=["criterion_id", "trial", "kind", "text"])


def _numbered(path: Path, trial: str, text: str) -> list[tuple[str, str, str, str]]:
    sections = split_criteria(text)
    unplaced, inclusion, exclusion = sections.pop("unplaced"), sections["inclusion"], sections["exclusion"]
    if (
        unplaced
        or not (inclusion or exclusion)
        or (not exclusion and any(map(_BURIED_HEADING.search, inclusion)))
    ):
        raise UserError(
            f"{path.name}: the criteria of {trial} are not all under 'Inclusion Criteria' and 'Exclusion "
            "Criteria' headings on lines of their own. List them in criteria.csv instead."
        )
    return [
        (f"{trial}-{kind[0].upper()}{number}", trial, kind, item)
        for kind, items in sections.items()
        for number, item in enumerate(items, 1)
    ]


def split_criteria(text: str) -> dict[str, list[str]]:
    """One criterion for each top-level item. Sub-items and wrapped lines stay with their item."""
    sections: dict[str, list[str]] = {"unplaced": [], "inclusion": [], "exclusion": []}
    items, item_indent, introduces = sections["unplaced"], None, False
    for line in _MARKDOWN_ESCAPE.sub(r"\1", html.unescape(text)).expandtabs(4).splitlines():
        words, indent = line.strip(), len(line) - len(line.lstrip())
        bullet = _BULLET.match(words)
        words = words[bullet.end() :] if bullet else words
        heading = _HEADING.match(words)
        # "* Meets no exclusion criteria" is an item.
        if heading and not (bullet and heading["qualifier"] and not words.endswith(":")):
            items = sections["inclusion" if heading["kind"].lower() == "inclusion" else "exclusion"]
            item_indent, introduces, words, indent = None, False, heading["rest"], 0
        if not words:
            continue
        # A line such as "Patients must meet all of the following:" above a list is no criterion.
        if introduces and bullet and not _BURIED_HEADING.search(items[-1]):
            items.pop()
        elif item_indent is not None and indent > item_indent:
            items[-1] += ("; " if bullet and not items[-1].endswith((":", ";", ",")) else " ") + words
            introduces = False
            continue
        items.append(words)
        item_indent, introduces = indent, not bullet and words.endswith(":")
    return sections
