"""Builds the mortality cohort from the challenge's sets."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError, track
from fairbench.files import age_bands, as_ids, as_labels, bin_series, parse_numbers, read_table
from fairbench_plugins.datasets.challenge2012 import ChallengeSettings
from fairbench_plugins.datasets.challenge2012.sets import Set, find_sets
from fairbench_plugins.datasets.challenges.ranges import possible_ranges
from fairbench_plugins.datasets.challenges.stays import StayFormat, first_bad_row, read_stays

VARIABLES = tomllib.loads(Path(__file__).with_name("variables.toml").read_text(encoding="utf-8"))
STAY = StayFormat(re.compile(r"\d+\.txt"), "132539.txt", b"Time,Parameter,Value", b",")
UNKNOWN = -1
GENDERS = {0: "Female", 1: "Male"}
ICU_TYPES = {1: "Coronary care", 2: "Cardiac surgery recovery", 3: "Medical", 4: "Surgical"}
DESCRIPTORS = ("RecordID", "Age", "Gender", "Height", "ICUType", "Weight")


class ChallengeLoader:
    def __init__(self, settings: ChallengeSettings) -> None:
        self.settings = settings
        self.ranges = possible_ranges(VARIABLES["descriptors"] | VARIABLES["series"], settings.ranges)

    def load(self, source: Path) -> dict[str, Cohort]:
        if not isinstance(source, Path):
            raise UserError("challenge2012 reads the publisher's files. Give their folder with --data.")
        sets = find_sets(source)
        ids: list[str] = []
        parts, labels = [], []
        for one in track(sets, "Reading the challenge's sets"):
            stays, rows = read_stays(one.stays, STAY)
            parts.append(_measurements(rows, stays, one.stays, first_record=len(ids)))
            labels.append(_deaths(one, stays))
            ids += stays
        if len(set(ids)) < len(ids):
            raise UserError(f"Two sets in {source} hold the same stay. Remove the copy.")
        records, counts = self._records(pd.concat(parts, ignore_index=True), ids)
        cohort = Cohort(
            records=records,
            labels=np.concatenate(labels),
            record=np.arange(len(ids)),
            flow=(FlowStep("ICU stays", len(ids)),),
            counts=counts,
            remarks=("The files link no stays to one another, so each stay counts as a patient.",),
            release=f"Challenge 2012 set {'+'.join(one.letter for one in sets)}",
        )
        return {"mortality": cohort}

    def _records(self, long: pd.DataFrame, ids: list[str]) -> tuple[Records, dict[str, int]]:
        codes, parameters = pd.factorize(long["parameter"], use_na_sentinel=False)
        names = {one: name for name, entry in VARIABLES["series"].items() for one in entry["parameters"]}
        variable = pd.Categorical(parameters.map(names))[codes]
        series, counts = bin_series(
            long.assign(variable=variable)[variable.notna()],
            records=len(ids),
            variables=list(VARIABLES["series"]),
            ranges=self.ranges,
            window_hours=self.settings.window_hours,
            steps=self.settings.steps,
        )
        is_descriptor = parameters.isin(DESCRIPTORS)[codes]
        counts["Measurements of no known variable"] = int((variable.isna() & ~is_descriptor).sum())

        # Weight is also charted later on; only that at admission describes the patient.
        admission = long[is_descriptor & (long["hours"] == 0)].drop_duplicates(["record", "parameter"])
        described = admission.pivot(index="record", columns="parameter", values="value")
        described = described.reindex(index=range(len(ids)), columns=list(DESCRIPTORS))
        quantities = {}
        for name, entry in VARIABLES["descriptors"].items():
            values = described[entry["parameters"][0]]
            quantities[name] = values.where(values.between(*self.ranges[name]))
            counts[f"Impossible values dropped: {name}"] = int(values.count() - quantities[name].count())

        demographics = pd.DataFrame(
            {"gender": described["Gender"].map(GENDERS).astype("string"), "age": quantities.pop("age")}
        )
        records = Records(
            patient_ids=np.array(ids, dtype=object),
            attributes=demographics.assign(age=age_bands(demographics["age"])),
            demographics=demographics,
            static=pd.DataFrame(
                {"icu_type": described["ICUType"].map(ICU_TYPES).astype("string"), **quantities}
            ),
            series=series,
        )
        return records, {what: count for what, count in counts.items() if count}


def _measurements(rows: pd.DataFrame, stays: list[str], path: Path, first_record: int) -> pd.DataFrame:
    codes, times = pd.factorize(rows["Time"], use_na_sentinel=False)
    clock = pd.Series(times).str.extract(r"^(\d+):(\d\d)$").to_numpy(dtype=float, na_value=np.nan)
    hours = (clock[:, 0] + clock[:, 1] / 60)[codes]
    values, stray = parse_numbers(rows, "Value")
    stay = rows["stay"].to_numpy()
    if (bad := stray | np.isnan(hours)).any():
        position, row = first_bad_row(stay, bad)
        raise UserError(
            f"{stays[position]}.txt in {path}, row {row} is not a time, a parameter and a number. "
            "Download the set again."
        )
    return pd.DataFrame(
        {
            "record": stay + first_record,
            "hours": hours,
            "parameter": rows["Parameter"].array,
            "value": np.where(values == UNKNOWN, np.nan, values),
        }
    )


def _deaths(one: Set, stays: list[str]) -> np.ndarray:
    """The only column taken from the outcomes: the severity scores and length of stay come from later."""
    table = read_table(one.outcomes)
    deaths = pd.Series(as_labels(table, "In-hospital_death"), index=as_ids(table, "RecordID"))
    if deaths.index.has_duplicates:
        raise UserError(f"{one.outcomes} lists a stay twice. Download it again.")
    if unlabelled := sorted(set(stays) - set(deaths.index)):
        raise UserError(f"{one.outcomes} has no row for {unlabelled[0]}.txt. Download it again.")
    if absent := sorted(set(deaths.index) - set(stays)):
        raise UserError(
            f"{one.stays} lacks stays of {one.outcomes.name}, such as {absent[0]}.txt. "
            "Download or unpack it again."
        )
    return deaths.loc[stays].to_numpy()
