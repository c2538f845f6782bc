"""The settings that every dataset has beside its own. Nothing here imports a numerical library."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, field_validator

from fairbench.contract.settings import Settings, as_typed

Renames = dict[str, dict[str, str]]
"""For each attribute, the new name of each old group."""

# The sign in a band such as ">=65" is part of its name.
RENAME = re.compile(r"(?:(?P<attribute>[^:=]+):)?(?P<old>.+?)(?<![<>])=(?P<new>.+)")
HOW = 'write race:Asian=Other,Hispanic=Other, or a mapping such as {"race": {"Asian": "Other"}}'


class Grouping(Settings):
    """How the scored groups are shaped, in a run and in an audit."""

    age_bands: tuple[Annotated[int, Field(ge=0, le=120)], ...] = Field(
        (), max_length=99, description="Ages in years at which a new band starts, such as 18,45,65."
    )
    groups: Renames = Field(
        default_factory=dict,
        description="Renames and merges groups, such as race:Asian=Other,Hispanic=Other. * is all the rest.",
    )

    @field_validator("age_bands", mode="before")
    @classmethod
    def _one_or_many(cls, edges: Any) -> Any:
        return (edges,) if isinstance(edges, int) else edges

    @field_validator("age_bands")
    @classmethod
    def _ascending(cls, edges: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(edges)))

    @field_validator("groups", mode="before")
    @classmethod
    def _as_renames(cls, given: Any) -> Renames:
        if isinstance(given, str):
            given = _parse(given)
        if not (isinstance(given, Mapping) and all(isinstance(part, Mapping) for part in given.values())):
            raise ValueError(HOW)
        return {
            _name(attribute): dict(sorted((_name(old), _name(new)) for old, new in given[attribute].items()))
            for attribute in sorted(given, key=str)
            if given[attribute]
        }

    def typed(self) -> dict[str, str]:
        """Those of the two that are given, as on the command line."""
        texts = {"age_bands": as_typed(self.age_bands), "groups": _typed(self.groups)}
        return {key: text for key, text in texts.items() if text}


class SharedSettings(Grouping):
    open: bool = Field(False, description="The data are public, so result files may show every count.")


def _name(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f"each old group takes one new name: {HOW}")
    return str(value).strip()


def _parse(text: str) -> Any:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise ValueError(HOW) from None
    renames: Renames = {}
    attribute = ""
    for item in filter(str.strip, text.split(",")):
        parts = RENAME.fullmatch(item.strip())
        if not parts or not (attribute := (parts["attribute"] or attribute).strip()):
            raise ValueError(HOW)
        old, new = parts["old"].strip(), parts["new"].strip()
        if renames.setdefault(attribute, {}).setdefault(old, new) != new:
            raise ValueError(f"{old!r} has two new names. The old name comes first: {HOW}")
    return renames


def _typed(renames: Renames) -> str:
    """The short form, unless a name holds its punctuation."""
    short = ",".join(
        f"{attribute}:" + ",".join(f"{old}={new}" for old, new in names.items())
        for attribute, names in renames.items()
    )
    with suppress(ValueError):
        if _parse(short) == renames:
            return short
    return json.dumps(renames)
