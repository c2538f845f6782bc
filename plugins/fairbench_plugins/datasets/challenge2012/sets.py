"""Finds the challenge's sets, each with its outcomes."""

import re
from dataclasses import dataclass
from pathlib import Path

from fairbench import UserError

SET_NAME = re.compile(r"set-([a-z])(\.tar\.gz|\.tgz|\.tar|\.zip)?", re.IGNORECASE)


@dataclass(frozen=True)
class Set:
    letter: str
    stays: Path
    outcomes: Path


def find_sets(source: Path) -> list[Set]:
    """The sets in a folder or the one below it, or the single set that `source` is."""
    inside = sorted([*source.glob("*"), *source.glob("*/[sS][eE][tT]-*")])
    candidates = [source] if SET_NAME.fullmatch(source.name) else inside
    found: dict[str, Set] = {}
    for path in candidates:
        if (name := SET_NAME.fullmatch(path.name)) and (letter := name[1].lower()) not in found:
            found[letter] = Set(letter, path, _outcomes(path, letter))
    if not found:
        raise UserError(
            f"{source} holds no set-a, set-b or set-c, as an archive or a folder. "
            "Give the folder that does, or leave out --data to download them."
        )
    return [found[letter] for letter in sorted(found)]


def _outcomes(stays: Path, letter: str) -> Path:
    for path in sorted([*stays.parent.iterdir(), *stays.glob("[oO]*")]):
        if path.name.lower() == f"outcomes-{letter}.txt":
            return path
    raise UserError(f"{stays} has no Outcomes-{letter}.txt beside it. Download it, or move that set away.")
