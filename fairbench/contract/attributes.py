"""Reads names such as `race`, `race,gender`, `race*gender` and `all`, given a cohort's attributes."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from fairbench.support.errors import unknown_name

if TYPE_CHECKING:
    import pandas as pd

ALL = "all"
JOINER = " * "


def default_attribute(attributes: Collection[str]) -> str:
    return "race" if "race" in attributes else next(iter(attributes))


def named_attributes(text: str, attributes: Collection[str]) -> list[str]:
    """The attributes and intersections that the text lists."""
    if text in attributes:
        return [text]
    if text == ALL:
        return list(attributes)
    listed = ("*".join(intersection_parts(name.strip(), attributes)) for name in text.split(","))
    return list(dict.fromkeys(listed))


def intersection_parts(name: str, attributes: Collection[str]) -> list[str]:
    """The attributes in a name such as `race*gender`. An attribute's own name may hold a star too."""
    parts, pieces = [], name.split("*")
    while pieces:
        names = ("*".join(pieces[:taken]).strip() for taken in range(len(pieces), 0, -1))
        if (part := next((name for name in names if name in attributes), None)) is None:
            raise unknown_name("attribute", pieces[0].strip(), attributes)
        parts.append(part)
        pieces = pieces[part.count("*") + 1 :]
    return parts


def named_groups(text: str, attributes: pd.DataFrame) -> pd.DataFrame:
    """Each row's group, in a column for each attribute or intersection that the text lists."""
    columns = {}
    for name in named_attributes(text, attributes.columns):
        columns[name] = crossed(attributes[intersection_parts(name, attributes.columns)])
    return attributes[[]].assign(**columns)


def crossed(attributes: pd.DataFrame) -> pd.Series:
    """Each row's group in the intersection of all these columns."""
    first, *others = (column for _, column in attributes.items())
    return first.str.cat(others, sep=JOINER) if others else first
