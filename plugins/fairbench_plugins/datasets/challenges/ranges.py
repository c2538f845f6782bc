"""The possible values of a challenge's variables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairbench import UserError, unknown_name
from fairbench.files import read_ranges


def possible_ranges(variables: Mapping[str, Any], overrides: Path | None) -> dict[str, tuple[float, float]]:
    """Each variable's `range`, unless the user's file gives another."""
    ranges = {name: tuple(entry["range"]) for name, entry in variables.items()}
    for name, ends in (read_ranges(overrides) if overrides else {}).items():
        if name not in ranges:
            raise UserError(f"{overrides}: {unknown_name('variable', name, ranges)}")
        ranges[name] = ends
    return ranges
