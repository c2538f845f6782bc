"""Ties the user's table of measurements to the rows of the main table."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairbench import Series, UserError
from fairbench.files import as_ids, bin_series, find_column, locate, read_ranges, read_table
from fairbench_plugins.datasets.table import TableSettings
from fairbench_plugins.datasets.table.series_layout import read_measurements, spelling
from fairbench_plugins.datasets.table.timing import hours_since_start

MOST_PAIRS = 200_000_000
MOST_CELLS = 1_000_000_000


def read_series(
    table: pd.DataFrame, roles: Collection[str], settings: TableSettings
) -> tuple[Series, dict[str, int]]:
    """Each row's series, and what was dropped. No column among `roles` is a variable."""
    measurements = read_table(settings.series, sheet=settings.series_sheet)
    long = read_measurements(measurements, table, roles, settings)
    names = list(long["variable"].cat.categories)
    if len(table) * settings.steps * len(names) > MOST_CELLS:
        raise UserError(
            """Each row's series, and what was dropped. No column among `roles` is a variable."""
            f"of the {len(names):,} variables in dataset.drop."
        )
    ranges = read_ranges(settings.ranges) if settings.ranges else {}
    ranges = {spelling(name, names, f"variable in {settings.ranges}"): ranges[name] for name in ranges}

    # A row with nothing to give need not have an id or a time.
    used, long["row"] = np.unique(long["row"], return_inverse=True)
    measurements = measurements.iloc[used]
    pairs = _join(table, measurements, long, settings)
    counts = {"Measurements of no row in the table": int((~long["row"].isin(pairs["row"])).sum())}
    series, dropped = bin_series(
        pairs.assign(hours=hours_since_start(table, measurements, pairs, settings, counts)),
        records=len(table),
        variables=names,
        ranges=ranges,
        window_hours=settings.window_hours,
        steps=settings.steps,
    )
    measured = series.mask.any(axis=(1, 2))
    if not measured.any():
        raise UserError(
            f"dataset.series has no usable value in the first {settings.window_hours:g} hours. "
            "Check dataset.series_unit, dataset.start and dataset.window_hours."
        )
    counts["Rows with no measurement in the window"] = int((~measured).sum())
    return series, {what: count for what, count in (dropped | counts).items() if count}


def _join(
    table: pd.DataFrame, measurements: pd.DataFrame, long: pd.DataFrame, settings: TableSettings
) -> pd.DataFrame:
    """Each measurement, once for every `record` of the main table that has its id."""
    key = settings.series_key or settings.patient
    if not key:
        raise UserError(
            "Name the id that ties the series to the table: dataset.patient or dataset.series_key."
        )
    own, theirs = (pd.Series(as_ids(frame, key)) for frame in (table, measurements))
    repeated = own.duplicated().to_numpy()
    if repeated.any() and not settings.start:
        raise UserError(
            f"{locate(table, int(repeated.argmax()), find_column(table, key))}: the id repeats, so its "
            "measurements could belong to either row. Set dataset.series_key to a column that tells the rows "
            "apart, or dataset.start to each row's starting time."
        )
    _check_spelling(own, theirs, key)
    codes, ids = pd.factorize(own)
    long = long.assign(id=ids.get_indexer(theirs)[long["row"]])
    if np.bincount(codes)[long.loc[long["id"] >= 0, "id"]].sum() > MOST_PAIRS:
        raise UserError(
            f"{key!r} pairs rows with measurements over {MOST_PAIRS:,} times. "
            "Set dataset.series_key to a column that tells the rows apart, such as the stay's id."
        )
    return pd.DataFrame({"record": np.arange(len(table)), "id": codes}).merge(long, on="id")


def _check_spelling(own: pd.Series, theirs: pd.Series, key: str) -> None:
    """Ids that differ only by a spreadsheet's edits would silently lose their measurements."""
    own, theirs = own.drop_duplicates(), theirs.drop_duplicates()
    bare_own, bare_theirs = (
        one[~one.isin(other)].str.lstrip("0").str.lower() for one, other in ((own, theirs), (theirs, own))
    )
    if len(bare_own) == len(own) or bare_own.isin(bare_theirs).any():
        raise UserError(
            f"The ids in {key!r} of dataset.series do not match the main table's. "
            "Write them alike, with the same leading zeros and letter case."
        )
