"""Turns the times of measurements into hours since each row's start."""

from collections.abc import MutableMapping

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_dates, as_numbers, as_text, find_column, name_words, parse_numbers
from fairbench_plugins.datasets.table import TableSettings

PER_HOUR = {"seconds": 3600, "minutes": 60, "hours": 1, "days": 1 / 24}
UNIT_WORDS = {
    **dict.fromkeys(("seconds", "second", "secs", "sec"), "seconds"),
    **dict.fromkeys(("minutes", "minute", "mins", "min"), "minutes"),
    **dict.fromkeys(("hours", "hour", "hrs", "hr", "h"), "hours"),
    **dict.fromkeys(("days", "day"), "days"),
}
# Times with no stated unit are doubted if their median lies this many windows out, or if none passes
# this share of the window.
MOST_WINDOWS, LEAST_OF_WINDOW = 5, 1 / 8
FEWEST_TO_DOUBT = 20
ROWS_SAMPLED = 100
END_OF_DAY = np.timedelta64(86_399, "s")
UNTIMED = "Measurements with a date and no time, placed at the end of their day"


def hours_since_start(
    table: pd.DataFrame,
    measurements: pd.DataFrame,
    pairs: pd.DataFrame,
    settings: TableSettings,
    counts: MutableMapping[str, int],
) -> np.ndarray:
    """For each of `pairs`, which has a `record` of the table, a `row` of measurements and a `variable`."""
    record, row = pairs["record"].to_numpy(), pairs["row"].to_numpy()
    column = find_column(measurements, settings.series_time)
    kind = measurements[column].dtype.kind
    if kind == "M" or parse_numbers(measurements.iloc[:ROWS_SAMPLED], column)[1].mean() > 0.5:
        if not settings.start:
            raise UserError(
                "The times in dataset.series are not numbers. Give hours since the start or, for dates, "
                "set dataset.start to the main table's column of starting times."
            )
        times, starts = as_dates(measurements, column)[row], as_dates(table, settings.start)[record]
        if not _at_midnight(starts).all():
            # Taken as midnight, a result from late on the next day would fall inside the window.
            untimed = _untimed(measurements, column, pairs, times)
            times[untimed] += END_OF_DAY
            counts[UNTIMED] = int(untimed.sum())
        return (times - starts) / np.timedelta64(1, "h")

    elapsed = as_numbers(measurements, column)[row]
    if settings.start:
        elapsed = elapsed - as_numbers(table, settings.start)[record]
    named = next((UNIT_WORDS[word] for word in name_words(column) if word in UNIT_WORDS), None)
    # A duration has been read as hours already.
    if unit := ("hours" if kind == "m" else settings.series_unit or named):
        return elapsed / PER_HOUR[unit]
    # With a start, other stays of the patient lie far out in any unit, so each measurement's nearest counts.
    nearest = pd.Series(elapsed).where(elapsed >= 0).groupby(row).min().dropna()
    _refuse_other_units(nearest.to_numpy(), column, settings.window_hours)
    return elapsed


def _at_midnight(times: np.ndarray) -> np.ndarray:
    return times == times.astype("datetime64[D]")


def _untimed(measurements: pd.DataFrame, column: str, pairs: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Written without a clock, or of a variable that is only ever dated at midnight."""
    midnight = _at_midnight(times)
    untimed = pd.Series(midnight).groupby(pairs["variable"].to_numpy()).transform("all").to_numpy()
    if measurements[column].dtype.kind == "M":
        return untimed
    has_clock = as_text(measurements, column).str.contains(r"\d[:.]00").to_numpy(dtype=bool)
    return untimed | (midnight & ~has_clock[pairs["row"].to_numpy()])


def _refuse_other_units(hours: np.ndarray, column: str, window: float) -> None:
    if len(hours) < FEWEST_TO_DOUBT:
        return
    if np.median(hours) > MOST_WINDOWS * window:
        found = f"{(hours >= window).mean():.0%} of the measurements fall after the window"
    elif 0 < hours.max() <= LEAST_OF_WINDOW * window:
        found = "every measurement falls at the very start of the window"
    else:
        return
    raise UserError(
        f"If {column!r} in dataset.series is in hours, {found} of {window:g} hours. "
        "Say its unit with --set dataset.series_unit=minutes, or seconds, hours or days."
    )
