"""`fairbench.apply`: gives new patients their decisions under a rule."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fairbench import files
from fairbench.cohorts.grouping import THE_REST
from fairbench.contract.attributes import named_groups
from fairbench.contract.records import MISSING_GROUP, as_groups
from fairbench.contract.settings import expand_home
from fairbench.files.columns import refuse, source_of
from fairbench.files.groups import spelling_keys
from fairbench.results.wording import listing
from fairbench.rules.rule import Column, Rule
from fairbench.support.errors import UserError
from fairbench.support.progress import announce
from fairbench.support.tables import spreadsheet_text
from fairbench.support.writing import replacing, require_output

DECISION, UNSEEN = "decision", "unseen_group"
# Among this many patients, some score would lie on the rule's own scale.
ENOUGH_TO_JUDGE_SCALE = 20


def apply(
    rule: Rule | Path | str,
    data: Any,
    *,
    score: str | None = None,
    out: Path | str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """The table with two more columns: `decision`, and `unseen_group` for rows that lack some offset.

    `rule` is a rule's file, or the `rule` of what `mitigate` returns. `score` names the scores' column if the
    rule's name for it has changed. `out` is a CSV or Parquet file to write.
    """
    rule = rule if isinstance(rule, Rule) else Rule.read(rule)
    if out is not None:
        require_output(expand_home(out), "--out", (".csv", ".parquet"), [data])
    frame = files.read_table(data, sheet=sheet)
    if taken := [name for name in (DECISION, UNSEEN) if name in frame]:
        raise UserError(f"{source_of(frame)} already has a column {taken[0]!r}. Rename or remove it.")
    scores = _scores(rule, frame, files.find_column(frame, score or rule.score))
    read = pd.DataFrame(
        {name: _groups(frame, name, column) for name, column in rule.columns.items()}, index=range(len(frame))
    )
    groups = read[[]].assign(
        **{
            name: _as_spelt(named_groups(name, read)[name], list(offsets))
            for name, offsets in rule.offsets.items()
        }
    )
    decisions, unseen = rule.decisions(scores, groups), groups.isna()
    decided = frame.assign(**{DECISION: decisions.astype(np.int8), UNSEEN: unseen.any(axis=1).to_numpy()})
    if out is not None:
        _write(decided, expand_home(out))
    announce(f"{decisions.sum():,} of {len(frame):,} rows are flagged.")
    for name, count in unseen.sum().items():
        if count:
            announce(
                f"Rows that got no offset for {name}, since their group was unseen or too small when the "
                f"rule was fitted: {count:,}. The rule knows {listing(rule.offsets[str(name)], 10)}."
            )
    return decided if isinstance(data, pd.DataFrame) else decided.reset_index(drop=True)


def _scores(rule: Rule, frame: pd.DataFrame, column: str) -> np.ndarray:
    scores, cure = (
        files.as_numbers(frame, column),
        "Give the scores on the scale that the rule was fitted on.",
    )
    outside = (scores < 0) | (scores > 1)
    if rule.scale == "log-odds" and outside.any():
        refuse(frame, column, outside, "{} is not a probability from 0 to 1", cure)
    if rule.scale == "raw" and len(np.unique(scores)) >= ENOUGH_TO_JUDGE_SCALE and not outside.any():
        raise UserError(
            f"{source_of(frame)}, column {column!r} holds probabilities, unlike the rule's scores. {cure}"
        )
    return scores


def _groups(frame: pd.DataFrame, name: str, column: Column) -> pd.Series:
    """Read as the rule says, and never as the other rows suggest: there may be just one."""
    if column.age_bands and (years := files.ages_in(frame, name, certain=True)) is not None:
        groups = files.age_bands(years, edges=column.age_bands)
    else:
        groups = files.as_category(frame, name)
    groups = as_groups(groups.to_frame(name))[name]
    if not column.merged:
        return groups
    merged = _as_spelt(groups, list(column.merged)).map(column.merged)
    rest = (
        groups.where(groups == MISSING_GROUP, column.merged[THE_REST])
        if THE_REST in column.merged
        else groups
    )
    return merged.fillna(rest).astype(str)


def _as_spelt(groups: pd.Series, known: list[str]) -> pd.Series:
    """Each row's group in the rule's own spelling; missing where the rule has no such group."""
    codes, distinct = pd.factorize(groups)
    spellings = dict(zip(spelling_keys(pd.Series(known)), known, strict=True))
    return pd.Series(spelling_keys(pd.Series(distinct)).map(spellings).to_numpy(object)[codes])


def _write(decided: pd.DataFrame, path: Path) -> None:
    escaped: list[str] = []
    with replacing(path, private=True) as partial:
        if path.suffix.lower() == ".parquet":
            decided.to_parquet(partial, index=False)
        else:
            escaped = _write_csv(decided, partial)
    announce(f"The decisions are in {path}. It has a row for each patient: do not publish it.")
    if escaped:
        announce(
            f"In {listing(escaped)}, cells that a spreadsheet would run as formulas now start with an "
            "apostrophe. To keep them as they were, give --out a name that ends in .parquet."
        )


def _write_csv(frame: pd.DataFrame, path: Path) -> list[str]:
    """Write it so that no spreadsheet runs a cell, and return the columns that this changed."""
    columns, escaped = [], []
    for name, column in frame.items():
        cells = column.astype("string[pyarrow]")
        risky = cells[cells.str.contains(r"^\s*[-=+@]", na=False)].unique()
        if safe := {cell: text for cell in risky if (text := spreadsheet_text(cell)) != cell}:
            cells = cells.map(safe).fillna(cells).astype("string[pyarrow]")
            escaped.append(str(name))
        columns.append(pa.array(cells))
    csv.write_csv(pa.table(columns, names=[spreadsheet_text(str(name)) for name in frame]), path)
    return escaped
