"""Checks on source files."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_text, locate


def only_file(source: object, name: str, patterns: tuple[str, ...]) -> object:
    """For a folder, its one file that fits the earliest of the patterns. Other sources pass through."""
    if not (isinstance(source, Path) and source.is_dir()):
        return source
    for pattern in patterns:
        found = sorted(source.glob(pattern))
        if len(found) > 1:
            raise UserError(f"{source} holds {found[0].name} and {found[1].name}. Give --data one file.")
        if found:
            return found[0]
    raise UserError(
        f"Found no file like {' or '.join(patterns)} in {source}. Give --data the file, "
        f"or run `fairbench data get {name}`."
    )


def as_filled_text(table: pd.DataFrame, column: str) -> np.ndarray:
    text = as_text(table, column)
    if text.hasnans:
        raise UserError(f"{locate(table, int(text.isna().argmax()), column)} is empty. Fill it in.")
    return text.to_numpy(dtype=object)


def as_choices(table: pd.DataFrame, column: str, choices: Collection[str]) -> np.ndarray:
    """A column's words in lower case, each of which must be one of `choices`."""
    words = as_text(table, column).str.lower()
    wrong = ~words.isin(list(choices)).to_numpy()
    if wrong.any():
        raise UserError(f"{locate(table, int(wrong.argmax()), column)}: write one of {', '.join(choices)}.")
    return words.to_numpy(dtype=object)
