"""Tells ids from inputs."""

import re
from collections.abc import Iterable

import pandas as pd

from fairbench.files import as_text, name_words

ID_WORDS = {"id", "ids", "mrn", "csn", "nbr", "uuid", "guid", "identifier", "ssn", "usubjid", "subjid", "eid"}
ID_NAME = re.compile(
    r"(patient|pat|pt|subject|person|record|encounter|visit|stay|case|study|row)(id|no|num(ber)?)?"
)
# Fewer rows than this cannot tell an id from chance; fewer values than this make a code, such as a ward's.
FEWEST_IDS = 20
MOST_CODES = 500
LONG_NUMBER = 1_000_000
SHAPED_LIKE_AN_ID = r"[\w:/#-]{1,64}"


def looks_like_id(name: str, values: pd.Series, has_patient: bool) -> str | None:
    """Why an input looks like an id, if it does."""
    present = values.dropna()
    distinct = present.nunique()
    if distinct < FEWEST_IDS:
        return None
    is_text = not pd.api.types.is_numeric_dtype(values)
    if not is_text and (present % 1 != 0).any():
        return None
    patient = (
        "" if has_patient else "; if it is the patient's, set dataset.patient to it, so that folds respect it"
    )
    if _names_id(name) and (distinct > len(present) / 20 or distinct > MOST_CODES):
        return f"looks like an id{patient}"
    if is_text and distinct > len(present) / 2:
        return "most rows differ, as in an id, a date or free text (which belongs in dataset.note)"
    if is_text or distinct < len(present):
        return None
    low, high = present.min(), present.max()
    counts_up = high - low < 1.25 * distinct
    same_length = low >= LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}")
    return (
        f"a different whole number in every row, as in an id{patient}" if counts_up or same_length else None
    )


def source_ids(table: pd.DataFrame, unused: Iterable[str]) -> pd.DataFrame:
    """For exports: each row's number in its file or label in its frame, and the ids among `unused`."""
    ids = {"row": pd.Series(table.index.to_flat_index())}
    for name in unused:
        text = as_text(table, name)
        if _names_id(name) or (text.is_unique and text.str.fullmatch(SHAPED_LIKE_AN_ID).all()):
            ids[name] = text
    return pd.DataFrame(ids)


def _names_id(name: str) -> bool:
    words = list(filter(str.isalpha, name_words(name)))
    return bool(ID_WORDS.intersection(words) or ID_NAME.fullmatch("".join(words)))
