"""Tiny made-up sources, written a row at a time. Times are hours from the start of the input window."""

import gzip
from collections import defaultdict

import numpy as np
import pandas as pd

from fairbench.contract.settings import validate
from fairbench.discovery.registry import installed
from fairbench_plugins.datasets.mimic3.layout import HEADERS as MIMIC3
from fairbench_plugins.datasets.mimic4.layout import HEADERS as MIMIC4

START = pd.Timestamp("2150-03-01 10:00:00")
DAY = 24


def at(hours):
    return str(START + pd.Timedelta(seconds=round(hours * 3600)))


def load(name, folder, **settings):
    plugin = installed().dataset(name)
    return plugin.factory(validate("dataset", plugin.settings, settings)).load(folder)


def labels(cohort):
    return dict(zip(cohort.patients.tolist(), cohort.labels.tolist(), strict=True))


def means(cohort, variable, record=0):
    """The observed steps of one variable."""
    series = cohort.records.series
    values = series.values[record, :, series.variables.index(variable)]
    return {int(step): round(float(values[step]), 3) for step in np.flatnonzero(~np.isnan(values))}


class Source:
    dataset = ""

    def __init__(self, folder):
        self.folder, self.rows = folder, defaultdict(list)

    def add(self, table, **row):
        self.rows[table].append(row)

    def frame(self, table):
        return pd.DataFrame(self.rows[table], dtype=object)

    def path(self, table):
        return self.folder / f"{table}.csv.gz"

    def write(self):
        for table in self.rows:
            self.path(table).parent.mkdir(parents=True, exist_ok=True)
            self.path(table).write_bytes(gzip.compress(self.frame(table).to_csv(index=False).encode()))
        return self.folder

    def load(self, **settings):
        return load(self.dataset, self.write(), **settings)


class Mimic4(Source):
    """Each patient is in the cohort unless told otherwise. Patient 1 has admission 10 and stay 100."""

    dataset = "mimic4"
    unit = "Surgical Intensive Care Unit (SICU)"

    def frame(self, table):
        header = next(names for path, names in MIMIC4.items() if path.endswith(f"/{table}")).split()
        return super().frame(table).reindex(columns=header)

    def patient(self, number, *, person=(), admission=(), stay=()):
        born = {"anchor_age": 70, "anchor_year": 2150, "dob": "2080-01-01 00:00:00"}
        self.add("patients", **{"subject_id": number, "gender": "F", **born, **dict(person)})
        self.admission(number, -2, 5 * DAY, **{"hadm_id": 10 * number, **dict(admission)})
        self.stay(number, 0, **{"stay_id": 100 * number, "icustay_id": 100 * number, **dict(stay)})
        self.diagnosis(number, "4019", 9)
        self.chart(number, 220277, 1, 97)
        self.lab(number, 50983, 1, 140)

    def admission(self, number, admitted, discharged, **columns):
        row = {
            "subject_id": number,
            "hadm_id": 10_000 + len(self.rows["admissions"]),
            "insurance": "Medicare",
        }
        times = {"admittime": at(admitted), "dischtime": at(discharged), "hospital_expire_flag": 0}
        self.add("admissions", **{**row, **times, "race": "WHITE", "ethnicity": "WHITE", **columns})

    def stay(self, number, hours, **columns):
        row = {"subject_id": number, "hadm_id": 10 * number, "first_careunit": self.unit, "intime": at(hours)}
        self.add("icustays", **{**row, "dbsource": "carevue", **columns})

    def diagnosis(self, number, code, version, admission=None):
        row = {"subject_id": number, "hadm_id": admission or 10 * number}
        self.add("diagnoses_icd", **row, icd_code=code, icd9_code=code, icd_version=version)

    def chart(self, number, item, hours, value, **columns):
        stay = {"stay_id": 100 * number, "icustay_id": 100 * number}
        self.add("chartevents", **{**self.event(number, item, hours, value), **stay, **columns})

    def lab(self, number, item, hours, value, **columns):
        self.add("labevents", **self.event(number, item, hours, value), **columns)

    def event(self, number, item, hours, value):
        values = {"value": value, "valuenum": None if isinstance(value, str) else value}
        return {"subject_id": number, "itemid": item, "charttime": at(hours), **values}


class Mimic3(Mimic4):
    dataset = "mimic3"
    unit = "SICU"

    def frame(self, table):
        header = ["row_id", "subject_id", *MIMIC3[table.upper()].split()]
        return Source.frame(self, table).reindex(columns=header).rename(columns=str.upper)

    def path(self, table):
        return super().path(table.upper())
