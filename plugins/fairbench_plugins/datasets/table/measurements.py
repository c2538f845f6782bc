"""Ties the user's long table of measurements to the rows of the main table."""

import numpy as np
import pandas as pd

from fairbench import Series, UserError, unknown_name
from fairbench.files import (
    as_category,
    as_dates,
    as_ids,
    as_numbers,
    bin_series,
    find_column,
    has_column,
    locate,
    parse_numbers,
    read_ranges,
    read_table,
)
from fairbench_plugins.datasets.table import TableSettings

MOST_VARIABLES = 1000
MOST_PAIRS = 200_000_000
MOST_CELLS = 1_000_000_000


def read_series(table: pd.DataFrame, settings: TableSettings) -> tuple[Series, dict[str, int]]:
    long = read_table(settings.series, sheet=settings.series_sheet)
    variable = as_category(long, settings.series_variable)
    if variable.isna().any():
        where = locate(long, int(variable.isna().argmax()), find_column(long, settings.series_variable))
        raise UserError(f"{where}: the variable's name is missing. Fill it in or remove the row.")
    names = sorted(variable.unique())
    if len(names) > MOST_VARIABLES or len(table) * settings.steps * len(names) > MOST_CELLS:
        raise UserError(
            f"{settings.series} has {len(names):,} variables; the limits are {MOST_VARIABLES:,}, and "
            f"{MOST_CELLS:,} for rows x steps x variables. Check dataset.series_variable, or use fewer."
        )
    ranges = read_ranges(settings.ranges) if settings.ranges else {}
    ranges = {_spelling(name, names, f"variable in {settings.ranges}"): ranges[name] for name in ranges}
    for name in settings.drop:
        if not has_column(table, name) or name.casefold() in map(str.casefold, names):
            names.remove(_spelling(name, names, "column or variable in dataset.drop"))
    if not names:
        raise UserError(f"dataset.drop leaves no variable of {settings.series}. Leave out dataset.series.")
    wanted = variable.isin(names).to_numpy()
    long, variable = long[wanted], variable[wanted]

    record, row, hours = _join(table, long, settings)
    values = as_numbers(long, settings.series_value, allow_missing=True)
    series, counts = bin_series(
        pd.DataFrame(
            {"record": record, "hours": hours, "variable": variable.array[row], "value": values[row]}
        ),
        records=len(table),
        variables=names,
        ranges=ranges,
        window_hours=settings.window_hours,
        steps=settings.steps,
    )
    measured = series.mask.any(axis=(1, 2))
    if not measured.any():
        raise UserError(
            f"{settings.series} has no usable value in the first {settings.window_hours:g} hours. "
            "Check that its times are in hours, and dataset.start and dataset.window_hours."
        )
    counts["Measurements of no row in the table"] = int((np.bincount(row, minlength=len(long)) == 0).sum())
    counts["Rows with no measurement in the window"] = int((~measured).sum())
    return series, {what: count for what, count in counts.items() if count}


def _spelling(name: str, names: list[str], what: str) -> str:
    for known in names:
        if known.casefold() == name.casefold():
            return known
    raise unknown_name(what, name, names)


def _join(table: pd.DataFrame, long: pd.DataFrame, settings: TableSettings) -> tuple[np.ndarray, ...]:
    """For each match, the main table's row, the long table's row, and the hours since the start."""
    key = settings.series_key or settings.patient
    if not key:
        raise UserError(
            "Name the id that ties the series to the table: dataset.patient or dataset.series_key."
        )
    own, theirs = (pd.DataFrame({"id": as_ids(frame, key)}) for frame in (table, long))
    repeated = own["id"].duplicated().to_numpy()
    if repeated.any() and not settings.start:
        raise UserError(
            f"{locate(table, int(repeated.argmax()), find_column(table, key))}: the id repeats, so its "
            "measurements could belong to either row. Set dataset.series_key to a column that tells the rows "
            "apart, or dataset.start to each row's starting time."
        )
    _check_spelling(own["id"], theirs["id"], key, settings)
    if own["id"].value_counts().mul(theirs["id"].value_counts()).sum() > MOST_PAIRS:
        raise UserError(
            f"{key!r} pairs rows with measurements over {MOST_PAIRS:,} times. "
            "Set dataset.series_key to a column that tells the rows apart, such as the stay's id."
        )
    pairs = own.reset_index(names="record").merge(theirs.reset_index(names="row"), on="id")
    record, row = pairs["record"].to_numpy(), pairs["row"].to_numpy()

    dated = parse_numbers(long.iloc[:100], settings.series_time)[1].mean() > 0.5
    if dated and not settings.start:
        raise UserError(
            f"The times in {settings.series} are not numbers. Give hours since the start or, for dates, "
            "set dataset.start to the main table's column of starting times."
        )
    if dated:
        elapsed = as_dates(long, settings.series_time)[row] - as_dates(table, settings.start)[record]
        return record, row, elapsed / np.timedelta64(1, "h")
    start = as_numbers(table, settings.start)[record] if settings.start else 0
    return record, row, as_numbers(long, settings.series_time)[row] - start


def _check_spelling(own: pd.Series, theirs: pd.Series, key: str, settings: TableSettings) -> None:
    """Ids that differ only by a spreadsheet's edits would silently lose their measurements."""
    own, theirs = own.drop_duplicates(), theirs.drop_duplicates()
    bare_own, bare_theirs = (
        one[~one.isin(other)].str.lstrip("0").str.lower() for one, other in ((own, theirs), (theirs, own))
    )
    if len(bare_own) == len(own) or bare_own.isin(bare_theirs).any():
        raise UserError(
            f"The ids in {key!r} of {settings.series} do not match the main table's. "
            "Write them alike, with the same leading zeros and letter case."
        )
