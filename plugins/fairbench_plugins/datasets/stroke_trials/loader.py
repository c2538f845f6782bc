"""Reads a hospital's export: its criteria, and the labels that join them to patients."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Cohort, Criteria, FlowStep, UserError
from fairbench.files import as_ids, as_text, has_column, locate
from fairbench_plugins.datasets.eligibility.sources import as_choices, as_filled_text
from fairbench_plugins.datasets.eligibility.wording import KINDS, depends_on
from fairbench_plugins.datasets.stroke_trials.layout import (
    EXAMPLE,
    LABELS,
    optional_table,
    patient_positions,
    refuse_repeats,
    required_table,
)
from fairbench_plugins.datasets.stroke_trials.records import read_records
from fairbench_plugins.datasets.stroke_trials.registry import read_studies


class StrokeTrials:
    def load(self, source: object) -> dict[str, Cohort]:
        if not (isinstance(source, Path) and source.is_dir()):
            raise UserError(f"stroke_trials reads a folder of tables: give --data the folder. {EXAMPLE}")
        records, counts = read_records(source)
        criteria = _read_criteria(source)
        table = required_table(source, "labels")
        patient = patient_positions(table, pd.Index(records.patient_ids))
        criterion = _criterion_positions(table, criteria)
        refuse_repeats(table, [patient, criterion], "criterion_id", "this patient and criterion")
        _refuse_partial_trials(table, patient, criterion, criteria)
        labels = pd.Series(as_choices(table, "label", LABELS)).map(LABELS).to_numpy()

        labelled, record = np.unique(patient, return_inverse=True)
        used, criterion = np.unique(criterion, return_inverse=True)
        order = np.lexsort([criterion, record])
        cohort = Cohort(
            records=records.take(labelled),
            labels=labels[order],
            record=record[order],
            criterion=criterion[order],
            criteria=Criteria(criteria.iloc[used].reset_index(drop=True), "all_satisfied"),
            flow=(FlowStep("Patients", len(records)), FlowStep("Labelled for a trial", len(labelled))),
            counts={**counts, "Criteria of trials with no labels": len(criteria) - len(used)},
        )
        return {"matching": cohort}


def _read_criteria(folder: Path) -> pd.DataFrame:
    """The criteria table and the registry's records together, indexed by id."""
    studies = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".json")
    parts = [read_studies(path) for path in studies]
    if (table := optional_table(folder, "criteria")) is not None:
        listed = pd.DataFrame({name: as_ids(table, name) for name in ("criterion_id", "trial")})
        listed["text"] = as_filled_text(table, "text")
        listed["kind"] = as_choices(table, "kind", KINDS)
        refuse_repeats(table, [listed["criterion_id"].to_numpy()], "criterion_id", "this criterion")
        if has_column(table, "depends_on"):
            listed["depends_on"] = as_text(table, "depends_on").fillna("").str.lower().to_numpy()
        parts.append(listed)
    if not parts:
        raise UserError(f"{folder} has neither criteria.csv nor a ClinicalTrials.gov .json record. {EXAMPLE}")
    criteria = (
        pd.concat(parts).set_index("criterion_id").reindex(columns=["trial", "kind", "text", "depends_on"])
    )
    if criteria.index.has_duplicates:
        trial = criteria["trial"][criteria.index.duplicated()].iloc[0]
        raise UserError(f"The criteria of {trial} are given twice in {folder}. Keep one file for each trial.")
    marked = criteria["depends_on"]
    return criteria.assign(depends_on=np.where(marked.isna(), criteria["text"].map(depends_on), marked))


def _criterion_positions(table: pd.DataFrame, criteria: pd.DataFrame) -> np.ndarray:
    ids = as_ids(table, "criterion_id")
    positions = criteria.index.get_indexer(ids)
    if (positions < 0).any():
        row = int(positions.argmin())
        raise UserError(
            f"{locate(table, row, 'criterion_id')}: there is no criterion {ids[row][:60]!r}. Add it to "
            "criteria.csv, or use a registry record's ids, such as NCT03735979-I1 or NCT03735979-E1."
        )
    return positions


def _refuse_partial_trials(
    table: pd.DataFrame, patient: np.ndarray, criterion: np.ndarray, criteria: pd.DataFrame
) -> None:
    """A patient labelled on only some of a trial's criteria could pass for eligible."""
    trial = pd.factorize(criteria["trial"])[0]
    given = pd.Series(criterion).groupby([patient, trial[criterion]]).transform("size").to_numpy()
    partial = given < np.bincount(trial)[trial[criterion]]
    if partial.any():
        row = int(partial.argmax())
        wanted = np.flatnonzero(trial == trial[criterion[row]])
        absent = np.setdiff1d(wanted, criterion[patient == patient[row]])[0]
        raise UserError(
            f"{locate(table, row, 'patient_id')}: this patient has no label for {criteria.index[absent]}. "
            "Label every criterion of a trial or none; write unknown where the record is silent."
        )
