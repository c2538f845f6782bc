"""Builds a cohort from a MEDS dataset in two passes: one to choose the codes, and one to gather them."""

from typing import Any

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError
from fairbench.files import age_bands
from fairbench_plugins.datasets.meds import MedsSettings
from fairbench_plugins.datasets.meds.dataset import Dataset
from fairbench_plugins.datasets.meds.facts import Person
from fairbench_plugins.datasets.meds.inputs import Counts, Measurements, Notes
from fairbench_plugins.datasets.meds.labels import (
    KEY,
    LABEL,
    find_labels,
    has_values,
    read_labels,
    subject_column,
    subjects_and_times,
)
from fairbench_plugins.datasets.meds.survey import Survey
from fairbench_plugins.datasets.meds.timeline import Timeline

PROBABILITY, DECISION = "predicted_boolean_probability", "predicted_boolean_value"
VALUES = ("numeric_value", "text_value")
# Examples times inputs. Gathering takes up to 16 bytes for each.
MOST_CELLS = 2_000_000_000


class MedsLoader:
    def __init__(self, settings: MedsSettings) -> None:
        self.settings = settings

    def load(self, source: object) -> dict[str, Cohort]:
        dataset = Dataset(source)
        labels, copies = read_labels(find_labels(dataset.root, self.settings.labels))
        self._check_size(len(labels))
        timeline = Timeline(labels)
        parts = dataset.parts(labels["subject"].to_numpy())
        survey = Survey(dataset, timeline, parts, self.settings)
        kept = np.flatnonzero(survey.has_past)
        demographics = survey.person.at(timeline)
        inputs, counts = self._inputs(dataset, timeline, survey)
        ages = {"age": age_bands(demographics["age"])} if "age" in demographics else {}
        records = Records(
            patient_ids=labels["subject"].astype(str).to_numpy(dtype=object),
            attributes=demographics.assign(**ages),
            demographics=demographics,
            sites=survey.sites(),
            times=labels["time"].to_numpy(),
            parts=parts,
            **inputs,
        )
        counts["Copies of a label, left out"] = copies
        counts["Labels dated at or after the subject's death"] = survey.death.at(timeline)["time"].count()
        cohort = Cohort(
            records=records,
            labels=labels["label"].to_numpy()[kept],
            record=kept,
            flow=(
                FlowStep("Labels", len(labels)),
                FlowStep("With an event by the prediction time", len(kept)),
            ),
            counts={what: int(count) for what, count in counts.items() if count},
            release=dataset.release,
        )
        return {"outcome": cohort}

    def prediction_columns(self, predictions: pd.DataFrame) -> dict[str, str]:
        """The names in a MEDS prediction file, which may hold decisions and no probabilities."""
        decisions_only = has_values(predictions, DECISION) and not has_values(predictions, PROBABILITY)
        score = DECISION if decisions_only else PROBABILITY
        return {"label": LABEL, "score": score, "patient": subject_column(predictions)}

    def attributes_of(self, source: object, predictions: pd.DataFrame) -> pd.DataFrame:
        """Each row's groups and age, as they were at its prediction time."""
        dataset = Dataset(source)
        rows = subjects_and_times(predictions).sort_values(KEY)
        timeline, person = Timeline(rows), Person(self.settings.attributes, dataset.columns)
        usable = 0
        for past in map(timeline.past, dataset.events(person.columns, "Reading the subjects' groups")):
            person.add(past)
            usable += len(past.first)
        if not usable:
            raise UserError(
                f"No subject of the predictions has an event in {dataset.root} by its prediction time. "
                "Give the dataset from which they were made."
            )
        return person.at(timeline).set_axis(rows.index).sort_index()

    def _inputs(
        self, dataset: Dataset, timeline: Timeline, survey: Survey
    ) -> tuple[dict[str, Any], dict[str, int]]:
        series_codes, counted_codes, rarer = survey.vocabulary.choose()
        measurements = Measurements(timeline, series_codes, self.settings)
        counts, notes = Counts(timeline, counted_codes, self.settings), Notes(timeline, self.settings)
        for past in map(timeline.past, dataset.events(VALUES, "Gathering the inputs")):
            measurements.add(past)
            counts.add(past)
            notes.add(past, ~past.matching(survey.not_inputs))
        inputs = {"series": measurements.series(), "static": counts.table(), "notes": notes.texts()}
        return inputs, {
            **measurements.means.counts(),
            "Rarer codes, not used": rarer,
            "Notes whose earlier texts were left out": int(notes.shortened.sum()),
        }

    def _check_size(self, examples: int) -> None:
        if examples * (self.settings.series * self.settings.steps + self.settings.counts) > MOST_CELLS:
            raise UserError(
                f"{examples:,} labels would need over {MOST_CELLS:,} input values. Keep fewer labels, or "
                "lower dataset.series, dataset.steps or dataset.counts."
            )
