"""Reads and scores predictions that were made elsewhere, from a file or a DataFrame."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench import files, scoring
from fairbench.cohorts.grouping import regroup
from fairbench.cohorts.settings import Grouping, SharedSettings
from fairbench.contract.settings import validate
from fairbench.discovery.registry import installed, load_plugins
from fairbench.files.columns import as_id_ranks
from fairbench.operations.audits.from_dataset import Completed, complete
from fairbench.operations.audits.request import Names, Request
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.results.report import require_report_places
from fairbench.results.schema import Decisions, Result
from fairbench.study import flatten_settings
from fairbench.support.errors import UserError, unknown_name

DEFAULT_THRESHOLD = 0.5
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000
MOST_SCORES, MOST_ATTRIBUTES = 100, 50


class Audited:
    """A table of predictions, read and checked, with each score column's threshold and decisions."""

    def __init__(self, data: Any, request: Request) -> None:
        self.request, self.name = request, Path(data).name if isinstance(data, str | os.PathLike) else "data"
        self._choose_rule()
        _check_numbers(self.threshold, request.min_count, request.seed, request.resamples)
        require_report_places(request.report, request.figures)
        settings = flatten_settings(request.set or {})
        self.grouping = _grouping(settings, request)
        self.metrics, self.shown = _metrics(settings), _shown(request.metric)
        if self.shown and not request.resamples:
            self.metrics = {name: found for name, found in self.metrics.items() if name in self.shown}
        completed = complete(
            files.read_table(data, sheet=request.sheet), request.dataset, request.source, settings
        )
        self._read(completed)
        self._decide()
        self.notes = _notes(self.outcomes, self.predictions, self.patient is not None) + completed.notes

    def reference(self, name: str | None) -> str:
        scored = self.frame[list(self.scores)]
        if name is not None and not files.has_column(scored, name):
            raise unknown_name("reference (it must be one of the score columns)", name, self.scores)
        return next(iter(self.scores)) if name is None else files.find_column(scored, name)

    def result(self, column: str, outcomes: scoring.Outcomes, decisions: np.ndarray | None = None) -> Result:
        """A score column's result, with its own decisions unless others are given."""
        request, predictions, cut = self.request, self.predictions[column], self.cuts[column]
        scores = scoring.score(
            outcomes,
            predictions if decisions is None else replace(predictions, decisions=decisions),
            self.metrics,
            min_count=int(request.min_count),
            seed=int(request.seed),
            resamples=int(request.resamples),
            intersections=self.intersections,
            risk_threshold=float(self.threshold) if self.is_risk else None,
            private=bool(request.report or request.figures) and not self.grouping.open,
        )
        threshold = (cut if math.isfinite(cut) else None) if self.derived else self.threshold
        return Result(
            dataset=self.name,
            task=self.label,
            method=column,
            label=column,
            open=self.grouping.open,
            decisions=Decisions(operating_point=self.point and str(self.point), threshold=threshold),
            scores=scores,
        )

    def _choose_rule(self) -> None:
        threshold, text = self.request.threshold, self.request.operating_point
        if threshold is not None and text is not None:
            raise UserError("--threshold and --operating-point both say who is flagged. Keep one of them.")
        self.point = point = None if text is None else OperatingPoint.parse(text)
        if threshold is None:
            threshold = point.target if point and point.rule == "risk" else DEFAULT_THRESHOLD
        self.threshold, self.derived = threshold, point if point and point.rule != "risk" else None

    def _read(self, completed: Completed) -> None:
        request = self.request
        if not (isinstance(request.label, Hashable) and isinstance(request.patient, Hashable)):
            raise UserError("label and patient each take the name of one column, not its values.")
        self.frame = frame = completed.frame
        label, score, attributes = (
            completed.column(option, getattr(request, option)) for option in ("label", "score", "attributes")
        )
        self.patient = completed.columns.get("patient") if request.patient is None else request.patient
        columns = _columns(frame, _names(score, frame), "score columns", MOST_SCORES)
        self.label, labels = files.find_column(frame, label), files.as_labels(frame, label, request.positive)
        self.scores = {column: files.as_numbers(frame, column) for column in columns}
        groups, self.intersections = _groups(
            frame, _names(attributes, frame), _names(request.intersect, frame)
        )
        self.attributes = list(groups)
        if self.grouping.typed():
            groups = regroup(groups, pd.DataFrame(self.ages), self.grouping, "the audit")
        if self.patient is not None:
            patients = as_id_ranks(frame, self.patient)
        else:
            patients = (
                _ranks(labels, groups, list(self.scores.values()))
                if request.resamples
                else np.arange(len(frame))
            )
        self.outcomes = scoring.Outcomes(labels=labels, attributes=groups, patients=patients)
        if self.patient is not None and request.resamples and len(self.outcomes.layout.rows_of_patient) == 1:
            raise UserError(
                f"Every row has the same {self.patient!r}, and one patient gives no intervals. "
                "Check --patient, or add --resamples 0."
            )

    @cached_property
    def ages(self) -> dict[str, np.ndarray]:
        """In years, for each attribute that holds ages."""
        return {
            name: years for name in self.attributes if (years := files.ages_in(self.frame, name)) is not None
        }

    def _decide(self) -> None:
        derived, labels = self.derived, self.outcomes.labels
        self.cuts = {
            column: derived.threshold(labels, values)
            if derived
            else _as_stored(self.threshold, self.frame[column])
            for column, values in self.scores.items()
        }
        self.predictions = {
            column: scoring.Predictions(scores=values, decisions=values >= self.cuts[column])
            for column, values in self.scores.items()
        }
        probabilities = all(each.are_probabilities for each in self.predictions.values())
        if self.point and not derived and not probabilities:
            raise UserError(
                f"--operating-point {self.point} needs scores from 0 to 1. For others, use --threshold."
            )
        self.is_risk = not derived and 0 < self.threshold < 1 and probabilities


def _check_numbers(threshold: float, min_count: int, seed: int, resamples: int) -> None:
    if not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise UserError(f"--threshold must be a finite number, such as 0.5 (got {threshold!r}).")
    for option, value, least in (("min-count", min_count, 1), ("seed", seed, 0), ("resamples", resamples, 0)):
        if not (isinstance(value, Integral) and value >= least):
            raise UserError(f"--{option} must be a whole number, {least} or more (got {value!r}).")
    if resamples and not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise UserError(
            f"--resamples must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}, or 0 for values alone "
            f"(got {resamples:,})."
        )


def _as_stored(threshold: float, scores: pd.Series) -> float:
    """The threshold at the column's precision: 0.7 in float32 lies just below 0.7 in float64."""
    kind = scores.dtype
    return float(np.dtype(f"f{kind.itemsize}").type(threshold)) if kind.kind == "f" else threshold


def _grouping(settings: Mapping[str, Any], request: Request) -> SharedSettings:
    """From the two options, or else from `dataset.` settings as a run takes them."""
    given = {name: value for name in Grouping.model_fields if (value := getattr(request, name)) is not None}
    validate("", Grouping, given)
    stored = {
        name.partition(".")[2]: value for name, value in settings.items() if name.startswith("dataset.")
    }
    if request.dataset is not None:
        stored = {key: value for key, value in stored.items() if key in SharedSettings.model_fields}
    return validate("dataset", SharedSettings, stored | given)


def _metrics(settings: Mapping[str, Any]) -> dict[str, scoring.Metric]:
    plugins = {
        name: found for name, found in load_plugins().of_kind("metric").items() if "outcome" in found.kinds
    }
    values: dict[str, dict[str, Any]] = {name: {} for name in plugins}
    for name, value in settings.items():
        owner, _, key = name.partition(".")
        if owner in plugins:
            values[owner][key] = value
        elif owner != "dataset":
            raise unknown_name("metric in --set METRIC.KEY=VALUE", owner, plugins)
    return scoring.build_metrics(
        [(found, validate(name, found.settings, values[name])) for name, found in plugins.items()]
    )


def _shown(metric: Names | None) -> tuple[str, ...]:
    return tuple(installed().metric(name).name for name in _names(metric))


def _names(given: Names | None, frame: pd.DataFrame | None = None) -> list[str]:
    """A list, or text with commas, unless the comma is part of a column's name."""
    if given is None:
        return []
    if isinstance(given, pd.Series | pd.DataFrame):
        raise UserError("score and attributes take the names of columns, not their values.")
    texts = map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given])
    pieces = [piece.strip() for text in texts for piece in text.split(",")]
    return files.rejoin_names(pieces, () if frame is None else frame.columns)


def _columns(frame: pd.DataFrame, names: Sequence[str], what: str, most: int) -> list[str]:
    columns = list(dict.fromkeys(files.find_column(frame, name) for name in names))
    if not 1 <= len(columns) <= most:
        raise UserError(f"Name from 1 to {most} {what}, with commas between them (got {len(columns):,}).")
    return columns


def _groups(
    frame: pd.DataFrame, attributes: list[str], intersect: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """An intersection may stand among the attributes too, and brings its parts with it."""
    crossed = [name for name in attributes if "*" in name and not files.has_column(frame, name)]
    parts = [
        [files.find_column(frame, part.strip()) for part in name.split("*")] for name in crossed + intersect
    ]
    for names in parts:
        if len(dict.fromkeys(names)) < 2:
            raise UserError(
                f"An intersection joins different attributes, as in 'race*gender' (got {names[0]!r})."
            )
    plain = [name for name in attributes if name not in crossed] + [name for names in parts for name in names]
    columns = _columns(frame, plain, "attributes", MOST_ATTRIBUTES)
    groups = pd.DataFrame({column: files.as_attribute(frame, column) for column in columns})
    return groups, ["*".join(names) for names in parts]


def _ranks(labels: np.ndarray, groups: pd.DataFrame, scores: list[np.ndarray]) -> np.ndarray:
    """Patient numbers that follow from each row's content, so that the rows' order changes no resample."""
    codes = [pd.factorize(groups[name], sort=True)[0].astype(np.int16) for name in sorted(groups)]
    ranks = np.empty(len(labels), np.int64)
    ranks[np.lexsort([*scores[1:], *codes, labels == 1, scores[0]])] = np.arange(len(labels))
    return ranks


def _notes(
    outcomes: scoring.Outcomes,
    predictions: Mapping[str, scoring.Predictions],
    has_ids: bool,
) -> list[str]:
    rows, events = len(outcomes.labels), int(outcomes.labels.sum())
    who = "each taken as a different patient (see --patient)"
    if has_ids:
        who = f"from {len(outcomes.layout.rows_of_patient):,} patients"
    notes = [f"{rows:,} rows, {who}; {events:,} positive."]
    if events in (0, rows):
        notes.append("The labels hold one class only, so most metrics are undefined.")
    for column, predicted in predictions.items():
        if not predicted.are_probabilities:
            notes.append(f"{column} has scores outside 0 to 1, so Brier and calibration are undefined.")
        low, high = predicted.scores.min(), predicted.scores.max()
        if low < high and predicted.decisions.all() == predicted.decisions.any():
            notes.append(
                f"{column} runs from {low:.3g} to {high:.3g}. Choose a --threshold inside that range."
            )
    return notes
