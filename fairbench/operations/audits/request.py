"""The options of `audit` and `mitigate`, for Python and the command line. Nothing here is slow to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fairbench.study import OPTIONS, RULES

Names = str | Sequence[str]


@dataclass(frozen=True)
class Flag:
    metavar: str
    help: str
    typed_as: Any = str
    name: str = ""
    """On the command line, where it differs."""


@dataclass(frozen=True, kw_only=True)
class Request:
    label: Annotated[str | None, Flag("COL", "The true outcome.")] = None
    score: Annotated[Names | None, Flag("A,B", "Scores; an audit compares several.", list[str])] = None
    attributes: Annotated[Names | None, Flag("A,B", "The columns that define groups.", list[str])] = None
    patient: Annotated[str | None, Flag("COL", "Patient id, if patients repeat.")] = None
    dataset: Annotated[
        str | None, Flag("NAME", "Take the groups and the columns' names from this dataset.")
    ] = None
    source: Annotated[Any, Flag("PATH", "That dataset's folder.", name="data")] = None
    threshold: Annotated[
        float | None, Flag("T", "A score at or above it is flagged.  [default: 0.5]", float)
    ] = None
    operating_point: Annotated[str | None, Flag("RULE", f"In place of --threshold: {RULES}.")] = None
    positive: Annotated[object, Flag("V", "The label that is the event.")] = None
    intersect: Annotated[Names | None, Flag("A*B", "Also take these intersections.")] = None
    age_bands: Annotated[str | Sequence[int] | None, Flag("18,45,65", "Ages at which a new band starts.")] = (
        None
    )
    groups: Annotated[
        str | Mapping[str, Mapping[Any, Any]] | None, Flag("COL:OLD=NEW,OLD=NEW", "Rename and merge groups.")
    ] = None
    min_count: Annotated[int, Flag("N", "Fewest rows behind a rate in a gap.", int)] = 11
    metric: Annotated[Names | None, Flag("A,B", "Columns to show; JSON and CSV hold all.")] = None
    seed: Annotated[int, Flag("N", "Seed of the resamples.", int)] = 0
    resamples: Annotated[int, Flag("N", "0 gives values alone, with no tests.", int)] = 1000
    sheet: Annotated[str | None, Flag("NAME", "The sheet of a workbook.")] = None
    set: Annotated[Mapping[str, Any] | None, Flag(OPTIONS["set"].metavar, OPTIONS["set"].help, list[str])] = (
        None
    )
    report: Annotated[Path | str | None, Flag(OPTIONS["report"].metavar, OPTIONS["report"].help)] = None
    figures: Annotated[Path | str | None, Flag(OPTIONS["figures"].metavar, OPTIONS["figures"].help)] = None
