"""Reads a table of measurements, long or wide, as one measurement a row."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fairbench import UserError, unknown_name
from fairbench.files import as_category, as_numbers, find_column, has_column, locate, name_words, rejoin_names
from fairbench_plugins.datasets.table import TableSettings

MOST_VARIABLES = 1000
LONG_FORM_NAME = re.compile(r"(numeric)?(value|val|result)(num|numeric|asnumber)?|item(id)?|code|parameter")
IF_LONG = "If each row is one measurement, name its columns with dataset.series_variable and series_value."


def read_measurements(
    measurements: pd.DataFrame, table: pd.DataFrame, roles: Collection[str], settings: TableSettings
) -> pd.DataFrame:
    """The `row`, `variable` and `value` of each measurement that `dataset.drop` leaves."""
    own = ("series_variable", "series_value")
    if any(
        key in settings.model_fields_set or has_column(measurements, getattr(settings, key)) for key in own
    ):
        return _long(measurements, table, settings)
    return _wide(measurements, table, roles, settings)


def _long(measurements: pd.DataFrame, table: pd.DataFrame, settings: TableSettings) -> pd.DataFrame:
    variable = as_category(measurements, settings.series_variable)
    if variable.isna().any():
        column = find_column(measurements, settings.series_variable)
        where = locate(measurements, int(variable.isna().argmax()), column)
        raise UserError(f"{where}: the variable's name is missing. Fill it in or remove the row.")
    names = _wanted(list(variable.unique()), table, settings)
    row = np.flatnonzero(variable.isin(names))
    values = as_numbers(measurements.iloc[row], settings.series_value, allow_missing=True)
    return pd.DataFrame({"row": row, "variable": variable.array[row].set_categories(names), "value": values})


def _wide(
    measurements: pd.DataFrame, table: pd.DataFrame, roles: Collection[str], settings: TableSettings
) -> pd.DataFrame:
    """Every column is a variable, except the time and those that have a role in the main table."""
    taken = [name for name in (settings.series_time, *roles) if has_column(measurements, name)]
    names = _wanted(
        list(measurements.columns.drop([find_column(measurements, n) for n in taken])), table, settings
    )
    if long_form := [name for name in names if LONG_FORM_NAME.fullmatch("".join(name_words(name)))]:
        raise UserError(f"The column {long_form[0]!r} of dataset.series does not name a variable. {IF_LONG}")
    rows, values = [], []
    for name in names:
        try:
            numbers = as_numbers(measurements, name, allow_missing=True)
        except UserError as error:
            raise UserError(f"{error} If it is no variable, add it to dataset.drop. {IF_LONG}") from None
        rows.append(np.flatnonzero(~np.isnan(numbers)))
        values.append(numbers[rows[-1]])
    variable = pd.Categorical.from_codes(np.repeat(np.arange(len(names)), list(map(len, rows))), names)
    return pd.DataFrame({"row": np.concatenate(rows), "variable": variable, "value": np.concatenate(values)})


def _wanted(names: list[str], table: pd.DataFrame, settings: TableSettings) -> list[str]:
    """The variables that `dataset.drop` leaves, in order."""
    if len(names) > MOST_VARIABLES:
        raise UserError(
            f"dataset.series has {len(names):,} variables, and the limit is {MOST_VARIABLES:,}. "
            "Check dataset.series_variable, or use fewer."
        )
    dropped = {
        spelling(name, names, "column or variable in dataset.drop")
        for name in rejoin_names(settings.drop, names)
        if not has_column(table, name) or name.casefold() in map(str.casefold, names)
    }
    if dropped == set(names):
        raise UserError(
            "No variable of dataset.series is left. Shorten dataset.drop, or leave out the series."
        )
    return sorted(set(names) - dropped)


def spelling(name: str, names: list[str], what: str) -> str:
    for known in names:
        if known.casefold() == name.casefold():
            return known
    raise unknown_name(what, name, names)
