"""Gives each column of the user's table its role, and builds the cohort."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError
from fairbench.files import (
    ages_in,
    as_attribute,
    as_ids,
    as_labels,
    as_text,
    find_column,
    has_column,
    read_table,
    rejoin_names,
)
from fairbench_plugins.datasets.table import TableSettings
from fairbench_plugins.datasets.table.features import read_feature
from fairbench_plugins.datasets.table.ids import source_ids
from fairbench_plugins.datasets.table.measurements import read_series
from fairbench_plugins.datasets.table.patients import first_copies, refuse_unused_patient_id
from fairbench_plugins.datasets.table.places import read_places
from fairbench_plugins.datasets.table.screening import refuse_suspects

USUAL_ATTRIBUTES = ("race", "ethnicity", "gender", "sex", "age", "insurance")
NO_PATIENT = "No patient id was given, so each row counts as a different patient."
COPIES = "Rows that copy an earlier row (kept in its fold)"
KEPT = "Inputs that look like an id or seem to give away the label were kept on request."
LISTS = ("attributes", "drop", "keep", "categories")


class TableLoader:
    def __init__(self, settings: TableSettings) -> None:
        self.settings = settings

    def load(self, source: Any) -> dict[str, Cohort]:
        if source is None:
            raise UserError(
                "The dataset `table` is your own file. For example: --data stays.csv "
                "--set dataset.label=died --set dataset.attributes=race,age --set dataset.patient=mrn"
            )
        table = read_table(source, sheet=self.settings.sheet)
        lists = {key: tuple(rejoin_names(getattr(self.settings, key), table)) for key in LISTS}
        return {"outcome": _cohort(table, self.settings.model_copy(update=lists))}


def _cohort(table: pd.DataFrame, settings: TableSettings) -> Cohort:
    roles = _roles(table, settings)
    labels = as_labels(table, settings.label, settings.positive)
    if labels.min() == labels.max():
        raise UserError(f"Every row has the same {settings.label!r}, so there is nothing to predict.")
    rows = pd.RangeIndex(len(table))
    patients = as_ids(table, settings.patient) if settings.patient else rows.to_numpy()
    drop, keep = (_columns_or_variables(table, names, settings) for names in (settings.drop, settings.keep))
    unexplained = [name for name in table if roles.get(name, "series") == "series"]
    kept_ids = refuse_unused_patient_id(table, patients, settings.patient, unexplained, keep)

    # A site may be an attribute as well, but it is never an input.
    dropped = {*drop, *_columns(table, filter(None, (settings.site, settings.time, settings.split)))}
    codes = _columns(table, settings.categories)
    attributes = {
        name: as_attribute(table, name).astype("string") for name in roles if roles[name] == "attributes"
    }
    ages = {name: pd.Series(years) for name in attributes if (years := ages_in(table, name)) is not None}
    demographics = {
        name: group if name in codes else ages.get(name, group)
        for name, group in attributes.items()
        if name not in dropped
    }
    others = [name for name in table if name not in roles and name not in dropped]
    features = {name: read_feature(table, name, is_code=name in codes) for name in others}
    static = {name: values for name, values in features.items() if values.notna().any()}
    has_notes = bool(settings.note) and find_column(table, settings.note) not in dropped
    notes = as_text(table, settings.note) if has_notes else None
    if notes is not None and notes.isna().all():
        raise UserError(f"The column {settings.note!r} is empty. Leave out dataset.note.")
    series, counts = (None, {}) if settings.series is None else read_series(table, roles, settings)
    if not (demographics or static or series or has_notes):
        raise UserError("No column is left to predict from. Add some, or shorten dataset.drop.")

    texts = {} if notes is None else {find_column(table, settings.note): notes}
    kept_suspects = refuse_suspects(
        labels,
        label_name=settings.label,
        static=static,
        demographics=demographics,
        notes=texts,
        series=series,
        drop=drop,
        keep=keep,
        has_patient=bool(settings.patient),
    )
    if len(static) < len(features):
        counts["Empty columns left out"] = len(features) - len(static)
    if not (settings.patient or series):
        patients = first_copies(pd.DataFrame({**demographics, **static, **texts}), labels)
        if copies := int((patients != rows).sum()):
            counts[COPIES] = copies
    key = _columns(table, filter(None, [settings.series_key]))
    records = Records(
        patient_ids=patients,
        attributes=pd.DataFrame(attributes).rename(columns=_usual_name),
        demographics=_with_age_named(pd.DataFrame(demographics, index=rows).rename(columns=_usual_name)),
        static=pd.DataFrame(static) if static else None,
        ages=pd.DataFrame(ages).rename(columns=_usual_name) if ages else None,
        source_ids=source_ids(table, [*key, *(name for name in drop if name in table and name not in roles)]),
        series=series,
        notes=None if notes is None else notes.fillna("").tolist(),
        **read_places(table, settings),
    )
    remarks = [f"The outcome is the column {settings.label!r}."]
    if not settings.patient:
        remarks.append(NO_PATIENT)
    if kept_suspects or kept_ids:
        remarks.append(KEPT)
    return Cohort(
        records=records,
        labels=labels,
        record=np.arange(len(table)),
        flow=(FlowStep("Rows", len(table)),),
        counts=counts,
        remarks=tuple(remarks),
    )


def _roles(table: pd.DataFrame, settings: TableSettings) -> dict[str, str]:
    """The setting that claims each column which is no static input."""
    try:
        roles = {find_column(table, settings.label): "label"}
    except UserError as error:
        raise UserError(f"{error} Name the outcome with --set dataset.label=COLUMN.") from None
    usual = [name for name in USUAL_ATTRIBUTES if has_column(table, name)]
    attributes = settings.attributes or [name for name in usual if find_column(table, name) not in roles]
    if not attributes:
        raise UserError("Name the columns of the groups to compare with --set dataset.attributes=A,B.")
    claims = {"attributes": attributes, "patient": [settings.patient], "note": [settings.note]}
    for role, names in claims.items():
        for column in _columns(table, filter(None, names)):
            if roles.setdefault(column, role) != role:
                raise UserError(f"{column!r} is both dataset.{roles[column]} and dataset.{role}. Pick one.")
    for name in filter(None, (settings.series_key, settings.start)):
        roles.setdefault(find_column(table, name), "series")
    for name in filter(None, (settings.site, settings.time, settings.split)):
        if roles.setdefault(find_column(table, name), "place") == "label":
            raise UserError(f"{name!r} is the label, so a split cannot divide the table by it.")
    return roles


def _columns_or_variables(table: pd.DataFrame, names: Iterable[str], settings: TableSettings) -> list[str]:
    """A name that is no column may be a variable of the series."""
    return [
        find_column(table, name) if settings.series is None or has_column(table, name) else name
        for name in names
    ]


def _columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [find_column(table, name) for name in names]


def _usual_name(column: str) -> str:
    """Methods and boards know the usual attributes by their lower-case names."""
    return column.lower() if column.lower() in USUAL_ATTRIBUTES else column


def _with_age_named(demographics: pd.DataFrame) -> pd.DataFrame:
    ages = demographics.select_dtypes("number").columns
    return (
        demographics if "age" in demographics else demographics.rename(columns=dict.fromkeys(ages[:1], "age"))
    )
