"""Reads a two-class outcome."""

import numpy as np
import pandas as pd

from fairbench.files.columns import (
    MISSING_WORDS,
    distinct_text,
    find_column,
    quoted,
    refuse,
    source_of,
    to_text,
)
from fairbench.support.errors import UserError

# Every spelling of yes counts as "1" and every spelling of no as "0".
SPELLINGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "positive", "pos"), "1"),
    **dict.fromkeys(("0", "false", "f", "no", "n", "negative", "neg"), "0"),
}
MOST_LISTED = 6


def as_labels(frame: pd.DataFrame, column: str, positive: object = None) -> np.ndarray:
    """0 and 1. Classes other than 0/1, yes/no and true/false need `positive` to name the event."""
    column = find_column(frame, column)
    codes, text = distinct_text(frame[column])
    classes = _classes(text)
    rows = pd.Series(np.bincount(codes)).groupby(classes).sum().sort_values(ascending=False, kind="stable")
    wanted = "1" if positive is None else _classes(to_text(pd.Series([positive], dtype=object)))[0]

    # "None" can be a class, as against "Severe", but only where nothing else is left to be one.
    named = [name for name in rows.index if name not in ("", *MISSING_WORDS)]
    if "none" in rows.index and len(named) == 1 and named[0] not in ("0", "1"):
        named.append("none")
    if (missing := ~np.isin(classes, named)).any():
        refuse(frame, column, missing[codes], "the label is missing", "Fill it in or remove the row.")

    shown = [quoted(text.iloc[int(np.argmax(classes == name))]) for name in named[:MOST_LISTED]]
    if len(named) > 2:
        problem = f"the label {{}} is neither {shown[0]} nor {shown[1]}"
        cure = f"A label has two classes, and this column has {len(named):,} values. Correct or recode it."
        refuse(frame, column, ~np.isin(classes, named[:2])[codes], problem, cure)
    where = f"{source_of(frame)}, column {column!r}"
    understood = {*named, wanted} <= {"0", "1"}
    if positive is None and not understood:
        raise UserError(
            f"{where}: the labels are {' and '.join(shown)}. Say which is the event: "
            "--positive VALUE in `audit`, or --set dataset.positive=VALUE."
        )
    # A table of one class may hold no event at all.
    if wanted not in named and len(named) > 1:
        raise UserError(f"{where}: no label is {quoted(positive)}. Choose {' or '.join(shown)} as positive.")
    return (classes == wanted).astype(np.int64)[codes]


def _classes(text: pd.Series) -> np.ndarray:
    bare = text.fillna("").str.lower().str.replace(r"^\+?(-?\d+)(?:[.,]0{1,2}|\.0+)?$", r"\1", regex=True)
    return np.array([SPELLINGS.get(name, name) for name in bare], dtype=object)
