"""Reads the columns that splits divide a table by: its sites, times and given parts."""

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_category, as_dates, as_numbers, as_text, find_column, locate, parse_numbers
from fairbench_plugins.datasets.table import TableSettings

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "tuning"), "validation"),
    **dict.fromkeys(("test", "testing", "heldout", "holdout"), "test"),
}
# Dates such as 31012024 and 3.2024 must not pass for numbers, which would put them in the wrong order.
DATE_IN_DIGITS = r"\d{8}|\d\d?[.,](?:19|20)\d\d"


def read_places(table: pd.DataFrame, settings: TableSettings) -> dict[str, np.ndarray]:
    """The fields of `Records` for those of the three columns that are named."""
    places = {}
    if settings.site:
        places["sites"] = as_category(table, settings.site).astype(object).to_numpy(na_value=None)
    if settings.time:
        places["times"] = _times(table, find_column(table, settings.time))
    if settings.split:
        places["parts"] = _parts(table, find_column(table, settings.split))
    return places


def _times(table: pd.DataFrame, column: str) -> np.ndarray:
    text = as_text(table, column)
    in_digits = text.str.fullmatch(DATE_IN_DIGITS).sum() > text.count() / 2
    if table[column].dtype.kind != "M" and not in_digits:
        numbers, stray = parse_numbers(table, column)
        if np.isfinite(numbers).sum() > stray.sum():
            return as_numbers(table, column, allow_missing=True)
    return as_dates(table, column, allow_missing=True)


def _parts(table: pd.DataFrame, column: str) -> np.ndarray:
    words = as_text(table, column)
    parts = words.str.lower().str.replace(r"[\s_.-]", "", regex=True).map(PARTS)
    if (unknown := (parts.isna() & words.notna()).to_numpy()).any():
        raise UserError(
            f"{locate(table, int(unknown.argmax()), column)}: this is no part of a split. "
            "Write train, test or validation, or leave it blank to leave the row out."
        )
    return parts.astype(object).to_numpy(na_value=None)
