"""Reads the IST database: what was known at randomisation, and the final stroke type."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, Criteria, FlowStep, Records
from fairbench.files import as_numbers, as_text, read_delimited, read_table
from fairbench_plugins.datasets.eligibility.sources import as_choices, only_file
from fairbench_plugins.datasets.eligibility.stroke import derive_labels, stroke_criteria

QUANTITIES = ("RDELAY", "RSBP")
CATEGORIES = (
    *("RCONSC", "RSLEEP", "RATRIAL", "RCT", "RVISINF", "RHEP24", "RASP3", "STYPE"),
    *(f"RDEF{deficit}" for deficit in range(1, 9)),
)
STROKE_TYPES = {"DDIAGISC": "ischaemic", "DDIAGHA": "haemorrhagic", "DNOSTRK": "not a stroke"}


class StrokeIst:
    def load(self, source: object) -> dict[str, Cohort]:
        table = _read(only_file(source, "stroke_ist", ("IST_corrected.csv", "IST*.csv*")))
        age = as_numbers(table, "AGE", allow_missing=True)
        sex = pd.Series(as_choices(table, "SEX", ("f", "m"))).str.upper()
        findings = _findings(table)
        labels = derive_labels(findings.assign(AGE=age, SEX=sex), "ist")
        patients, criteria = labels.shape
        gender = sex.map({"F": "Female", "M": "Male"})
        cohort = Cohort(
            records=Records(
                patient_ids=np.arange(patients),
                attributes=pd.DataFrame({"gender": gender}),
                demographics=pd.DataFrame({"age": age, "gender": gender}),
                static=findings,
                codes=_as_codes(findings),
            ),
            labels=labels.ravel(),
            record=np.repeat(np.arange(patients), criteria),
            criterion=np.tile(np.arange(criteria), patients),
            criteria=Criteria(stroke_criteria().drop(columns="rule"), "none_violated"),
            flow=(FlowStep("Patients randomised", patients),),
            counts={"Patients with an undetermined stroke type": int(findings["TYPE"].isna().sum())},
            remarks=(
                "The criteria are a summary, not the registry's text. What IST did not record, such as the "
                "NIH Stroke Scale and angiography, is unknown. It has no race.",
            ),
            release="IST database, version 2",
        )
        return {"matching": cohort}


def _read(source: object) -> pd.DataFrame:
    if isinstance(source, Path) and source.suffix == ".csv":
        # The publisher's file spells Polish months in a Windows code page, in a column that is not read.
        return read_delimited(source.read_bytes().decode(errors="replace").encode(), str(source))
    return read_table(source)


def _findings(table: pd.DataFrame) -> pd.DataFrame:
    def letters(column: str) -> np.ndarray:
        return as_text(table, column).str.upper().replace("", None).to_numpy(dtype=object, na_value=None)

    diagnosed = [letters(column) == "Y" for column in STROKE_TYPES]
    return pd.DataFrame(
        {
            **{column: as_numbers(table, column, allow_missing=True) for column in QUANTITIES},
            **{column: letters(column) for column in CATEGORIES},
            "TYPE": pd.Series(np.select(diagnosed, list(STROKE_TYPES.values()), "")).replace("", None),
        }
    )


def _as_codes(findings: pd.DataFrame) -> pd.DataFrame:
    """The findings that a hospital would code, as one visit, for methods that read only codes."""
    catalogue = pd.read_csv(Path(__file__).with_name("codes.csv"))
    long = (
        findings[catalogue["column"].unique()].reset_index(names="record").melt("record", var_name="column")
    )
    codes = long.merge(catalogue, on=["column", "value"]).sort_values(
        "record", kind="stable", ignore_index=True
    )
    code = codes.pop("column") + "=" + codes.pop("value")
    return codes.assign(visit=0, code=code)
