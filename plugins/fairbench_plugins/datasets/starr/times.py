"""When an OMOP row happened. Its date is required and decides; its datetime may add a time of day."""

from collections import Counter

import pandas as pd

from ..hospital.window import end_of_day

# A bare time of day is stored on a database's first day: 1899-12-30, 1900-01-01 or 1970-01-01.
LAST_PLACEHOLDER_YEAR = 1970


def earliest(rows: pd.DataFrame, prefix: str, counts: Counter[str], what: str) -> pd.Series:
    """From the columns `PREFIX_date` and `PREFIX_datetime`: midnight where only the day is known."""
    dates, datetimes = rows[f"{prefix}_date"], rows[f"{prefix}_datetime"]
    days, stamped = dates.dt.normalize(), datetimes.dt.normalize()
    disagrees = days.notna() & stamped.notna() & (days != stamped)
    if disagrees.any():
        counts[f"{what} whose datetime disagrees with the date, which decides"] += int(disagrees.sum())
        on_its_day = (days + (datetimes - stamped)).where(stamped.dt.year <= LAST_PLACEHOLDER_YEAR)
        datetimes = datetimes.mask(disagrees, on_its_day)
    return datetimes.fillna(dates)


def is_midnight(times: pd.Series) -> pd.Series:
    """OMOP writes midnight for an unknown time of day."""
    return times == times.dt.normalize()


def latest(times: pd.Series) -> pd.Series:
    """The last moment that each of the times from `earliest` may stand for."""
    return times.mask(is_midnight(times), end_of_day(times))
