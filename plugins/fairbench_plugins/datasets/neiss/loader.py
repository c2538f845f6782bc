"""Builds the admission cohort from files of NEISS visits."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError, track
from fairbench.files import age_bands, as_dates, as_ids, as_numbers, as_text, find_column, has_column
from fairbench_plugins.datasets.neiss.files import find_files, read_visits
from fairbench_plugins.datasets.neiss.narratives import without_dispositions

RELEASED = 1
# Transferred, admitted, held for observation, died.
NOT_RELEASED = (2, 4, 5, 8)
UNSTATED = 0
SEXES = {1: "Male", 2: "Female", 3: "Gender diverse"}
RACES = {
    1: "White",
    2: "Black",
    3: "Other",
    4: "Asian",
    5: "American Indian or Alaska Native",
    6: "Pacific Islander",
}
OLDEST = 120
# Under two years, the age is written as 200 plus the months.
MONTHS_FROM = 200
AGE_EDGES = (5, 10, 15, 20, 30, 45, 65)
REQUIRED_CODES = ("age", "sex", "race", "disposition")
# Some of these were added in 2019, and an export may leave any out.
CODED_INPUTS = (
    "body_part",
    "diagnosis",
    "body_part_2",
    "diagnosis_2",
    "location",
    "fire_involvement",
    "alcohol",
    "drug",
    "product_1",
    "product_2",
    "product_3",
)
VISIT = ["date", "hospital", "case"]
SKATEBOARDS = 1333


class NeissLoader:
    def load(self, source: object) -> dict[str, Cohort]:
        files = find_files(source) if isinstance(source, Path) else [source]
        rows = pd.concat(
            [_visits(read_visits(file)) for file in track(files, "Reading NEISS files")],
            keys=range(len(files)),
        )
        visits = _each_once(rows, files)
        ended = visits[visits["disposition"].isin((RELEASED, *NOT_RELEASED))]
        kept = ended[ended["age"].notna()].reset_index(drop=True)
        if kept.empty:
            raise UserError("No visit has both a known age and a known disposition. Export more visits.")
        records, counts = _records(kept)
        first, last = kept["date"].dt.year.iloc[[0, -1]]
        cohort = Cohort(
            records=records,
            labels=(kept["disposition"] != RELEASED).to_numpy(dtype=np.int64),
            record=np.arange(len(kept)),
            flow=(
                FlowStep("Visits", len(visits)),
                FlowStep("Seen, with a known disposition", len(ended)),
                FlowStep("Age known", len(kept)),
            ),
            counts={
                what: count
                for what, count in {"Copies of a visit, left out": len(rows) - len(visits), **counts}.items()
                if count
            },
            remarks=_remarks(kept),
            release=f"NEISS {first}" if first == last else f"NEISS {first}-{last}",
        )
        return {"admission": cohort}


def _visits(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that are used, compact enough to hold many whole years. The index stays the row number."""
    present = [name for name in CODED_INPUTS if has_column(table, name)]
    codes = {
        name: as_numbers(table, name, allow_missing=True).astype(np.float32)
        for name in (*REQUIRED_CODES, *present)
    }
    visits = pd.DataFrame(
        {
            "case": pd.array(as_ids(table, "CPSC_Case_Number"), dtype="string"),
            "date": _dates(table),
            "hospital": as_numbers(table, "PSU"),
            "narrative": _narratives(table),
            **codes,
            "age": _years(codes["age"]),
        }
    )
    return visits.set_axis(table.index)


def _narratives(table: pd.DataFrame) -> pd.Series:
    text = as_text(table, "Narrative_1" if has_column(table, "Narrative_1") else "Narrative").fillna("")
    if has_column(table, "Narrative_2"):
        text = (text + " " + as_text(table, "Narrative_2").fillna("")).str.strip()
    return text


def _dates(table: pd.DataFrame) -> np.ndarray:
    """The publisher puts the month first, and a spreadsheet may cut the year to two digits."""
    text = as_text(table, "Treatment_Date")
    for year, century in ((r"[0-6]\d", "20"), (r"[7-9]\d", "19")):
        parts = text.str.fullmatch(rf"\d\d?[./-]\d\d?[./-]{year}").fillna(False)
        text[parts] = text[parts].str[:-2] + century + text[parts].str[-2:]
    if not text.str.match(r"(?:1[3-9]|[23]\d)/").any():
        text = text.str.replace(r"^(\d\d?)/(\d\d?)/(\d{4})", r"\3-\1-\2", regex=True)
    column = find_column(table, "Treatment_Date")
    return as_dates(table.assign(**{column: text.array}), column)


def _years(codes: np.ndarray) -> np.ndarray:
    months = codes.astype(np.float64) - MONTHS_FROM
    in_years = np.where((codes > UNSTATED) & (codes <= OLDEST), codes, np.nan)
    return np.where((months > 0) & (months < 24), months / 12, in_years)


def _each_once(rows: pd.DataFrame, files: Sequence[object]) -> pd.DataFrame:
    """The visits in order of date. Exports of two products both hold a visit that involved both."""
    repeated = rows[rows.duplicated(VISIT, keep=False)].drop_duplicates()
    differing = repeated[repeated.duplicated(VISIT, keep=False)].sort_values(VISIT, kind="stable")
    if not differing.empty:
        one, other = (
            f"{files[file] if isinstance(files[file], Path) else 'the table'}, row {row}"
            for file, row in differing.index[:2]
        )
        raise UserError(f"One visit has two different records: {one}, and {other}. Keep only one of them.")
    return rows.drop_duplicates(VISIT).sort_values(VISIT)


def _records(visits: pd.DataFrame) -> tuple[Records, dict[str, int]]:
    notes, changed = without_dispositions(visits["narrative"])
    counts = {
        "Narratives from which the disposition was removed": changed,
        "Visits without a narrative": int((notes == "").sum()),
    }
    demographics = pd.DataFrame()
    for name, groups in (("race", RACES), ("sex", SEXES)):
        demographics[name] = _named(visits[name], groups)
        unlisted = demographics[name].isna() & (visits[name].fillna(UNSTATED) != UNSTATED)
        counts[f"Unlisted codes read as missing: {name}"] = int(unlisted.sum())
    demographics["age"] = visits["age"]
    records = Records(
        patient_ids=visits["case"].to_numpy(dtype=object),
        attributes=demographics.assign(age=age_bands(visits["age"], edges=AGE_EDGES)),
        demographics=demographics,
        static=pd.DataFrame({name: _named(visits[name]) for name in CODED_INPUTS if name in visits}),
        notes=notes.tolist(),
        sites=_named(visits["hospital"]).to_numpy(dtype=object),
        times=visits["date"].to_numpy(),
    )
    return records, counts


def _named(codes: pd.Series, names: Mapping[int, str] | None = None) -> pd.Series:
    """Codes as categories: by these names, or else by their digits."""
    positions, distinct = pd.factorize(codes)
    text = [f"{code:.0f}" if names is None else names.get(code) for code in distinct]
    return pd.Series(pd.array(text, dtype="string").take(positions, allow_fill=True))


def _remarks(visits: pd.DataFrame) -> tuple[str, ...]:
    remarks = [
        "The files link no visits to one another, so each visit counts as a patient.",
        "Race is often unstated, at some hospitals far more than at others. Survey weights are not used.",
    ]
    products = visits.filter(like="product_")
    if products.shape[1] and products.eq(SKATEBOARDS).any(axis=1).all():
        remarks.append("These visits are skateboard injuries only, so most patients are young.")
    return tuple(remarks)
