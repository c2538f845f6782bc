"""Decides whether a column is a quantity or a category."""

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_category, as_numbers, locate, parse_numbers

# With no more distinct numbers than this, a column such as 0, 1, 2, "3+" loses little as a category.
MOST_NUMBERS_IN_A_CATEGORY = 10
ICD_9_LETTERED = r"[VE]\d\d[\d.]*"
# One or two such cells may be slips, such as O25 for 025.
LETTERED, FEWEST_LETTERED = r"[A-Z]\d[\dA-Z.]+", 3
WITH_UNIT = r"[-+]?[$€£]\s?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*\s?[A-Za-zµ°%$€£][A-Za-z/²%]*2?"


def read_feature(table: pd.DataFrame, column: str, *, is_code: bool) -> pd.Series:
    """Floats for a quantity and text for a category. Numbers mixed with other things are refused."""
    if is_code or isinstance(table[column].dtype, pd.CategoricalDtype):
        return _text(table, column)
    numbers, stray = parse_numbers(table, column)
    if not stray.any():
        if np.isnan(numbers).all() and (words := _text(table, column)).nunique() > 1:
            return words
        return pd.Series(
            as_numbers(table, column, allow_missing=True) if np.isinf(numbers).any() else numbers
        )

    text = _text(table, column)
    if _are_codes(text[stray]):
        return text
    numeric = ~np.isnan(numbers) | text.str.fullmatch(WITH_UNIT).to_numpy(dtype=bool, na_value=False)
    if numeric.sum() > text.count() / 2 and text[numeric].nunique() > MOST_NUMBERS_IN_A_CATEGORY:
        raise UserError(
            f"{locate(table, int(np.argmax(stray)), column)}: not a plain number, in a column that is mostly "
            f"numbers ({stray.sum():,} of its cells are like this). Remove units and signs such as <, and "
            f"leave unknown values blank. If these are codes, add {column!r} to dataset.categories."
        )
    return text


def _are_codes(stray: pd.Series) -> bool:
    """Whether the cells that are no numbers show the others to be codes, as V57 does among ICD-9 codes."""
    if stray.str.fullmatch(ICD_9_LETTERED).all():
        return True
    return stray.nunique() >= FEWEST_LETTERED and bool(stray.str.fullmatch(LETTERED).all())


def _text(table: pd.DataFrame, column: str) -> pd.Series:
    return as_category(table, column).astype("string")
