"""Scores predictions that were made elsewhere, from a file or a DataFrame."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench import files, scoring
from fairbench.cohorts.grouping import regroup
from fairbench.cohorts.settings import Grouping
from fairbench.contract.settings import validate
from fairbench.discovery.registry import installed, load_plugins
from fairbench.operations.audit_dataset import complete
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.results.report import Report
from fairbench.results.schema import Decisions, Result
from fairbench.study import flatten_settings
from fairbench.support.errors import UserError, unknown_name

Names = str | Sequence[str]

DEFAULT_THRESHOLD = 0.5
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000
MOST_SCORES, MOST_ATTRIBUTES = 100, 50


def audit(
    data: Any,
    *,
    label: str | None = None,
    score: Names | None = None,
    attributes: Names | None = None,
    patient: str | None = None,
    dataset: str | None = None,
    source: Any = None,
    threshold: float | None = None,
    operating_point: str | None = None,
    positive: object = None,
    intersect: Names | None = None,
    age_bands: str | Sequence[int] | None = None,
    groups: str | Mapping[str, Mapping[Any, Any]] | None = None,
    min_count: int = 11,
    metric: Names | None = None,
    reference: str | None = None,
    seed: int = 0,
    resamples: int = 1000,
    set: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Report:
    """Utility, gaps and their chance levels for each score column, as `fairbench audit` gives.

    A score at or above `threshold`, by default 0.5, is flagged; or else `operating_point` chooses a threshold
    for each column. Without `patient`, each row is a patient of its own. Several score columns
    are compared as methods, against `reference` or else the first.

    `label`, `score` and `attributes` are required, unless a `dataset` supplies them. Its files are `source`.
    """
    if threshold is not None and operating_point is not None:
        raise UserError("--threshold and --operating-point both say who is flagged. Keep one of them.")
    point = None if operating_point is None else OperatingPoint.parse(operating_point)
    if threshold is None:
        threshold = point.target if point and point.rule == "risk" else DEFAULT_THRESHOLD
    derived = point if point and point.rule != "risk" else None
    _check_numbers(threshold, min_count, seed, resamples)
    if not (isinstance(label, Hashable) and isinstance(patient, Hashable)):
        raise UserError("label and patient each take the name of one column, not its values.")
    settings = flatten_settings(set or {})
    grouping = _grouping(settings, {"age_bands": age_bands, "groups": groups}, dataset)
    metrics, shown = _metrics(settings), _shown(metric)
    if shown and not resamples:
        metrics = {name: found for name, found in metrics.items() if name in shown}
    completed = complete(files.read_table(data, sheet=sheet), dataset, source, settings)
    frame, label = completed.frame, completed.column("label", label)
    score, attributes = completed.column("score", score), completed.column("attributes", attributes)
    patient = completed.columns.get("patient") if patient is None else patient
    columns = _columns(frame, _names(score, frame), "score columns", MOST_SCORES)
    reference = columns[0] if reference is None else _reference(frame, reference, columns)
    labels = files.as_labels(frame, label, positive)
    scores = {column: files.as_numbers(frame, column) for column in columns}
    scored, intersections = _groups(frame, _names(attributes, frame), _names(intersect, frame), grouping)
    if patient is not None:
        patients = files.as_ids(frame, patient)
    else:
        patients = _ranks(labels, scored, list(scores.values())) if resamples else np.arange(len(frame))

    outcomes = scoring.Outcomes(labels=labels, attributes=scored, patients=patients)
    if patient is not None and resamples and len(outcomes.layout.rows_of_patient) == 1:
        raise UserError(
            f"Every row has the same {patient!r}, and one patient gives no intervals. "
            "Check --patient, or add --resamples 0."
        )
    cuts = {
        column: derived.threshold(labels, values) if derived else _as_stored(threshold, frame[column])
        for column, values in scores.items()
    }
    predictions = {
        column: scoring.Predictions(scores=values, decisions=values >= cuts[column])
        for column, values in scores.items()
    }
    probabilities = all(each.are_probabilities for each in predictions.values())
    if point and not derived and not probabilities:
        raise UserError(f"--operating-point {point} needs scores from 0 to 1. For others, use --threshold.")
    is_risk = not derived and 0 < threshold < 1 and probabilities
    results = [
        Result(
            dataset=Path(data).name if isinstance(data, str | os.PathLike) else "data",
            task=files.find_column(frame, label),
            method=column,
            label=column,
            decisions=Decisions(
                operating_point=point and str(point),
                threshold=(cuts[column] if math.isfinite(cuts[column]) else None) if derived else threshold,
            ),
            scores=scoring.score(
                outcomes,
                predicted,
                metrics,
                min_count=int(min_count),
                seed=int(seed),
                resamples=int(resamples),
                intersections=intersections,
                risk_threshold=float(threshold) if is_risk else None,
            ),
        )
        for column, predicted in predictions.items()
    ]
    if absent := [name for name in shown if name in metrics and name not in results[0].scores.metrics]:
        raise UserError(
            f"The metric {absent[0]} needs the model itself, so only `fairbench run` can show it."
        )
    return Report(
        results, reference, shown, _notes(outcomes, predictions, patient is not None) + completed.notes
    )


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


def _grouping(settings: Mapping[str, Any], options: Mapping[str, Any], dataset: str | None) -> Grouping:
    """From the two options, or else from `dataset.` settings as a run takes them."""
    given = {name: value for name, value in options.items() if value is not None}
    validate("", Grouping, given)
    stored = {
        name.partition(".")[2]: value for name, value in settings.items() if name.startswith("dataset.")
    }
    if dataset is not None:
        stored = {key: value for key, value in stored.items() if key in Grouping.model_fields}
    return validate("dataset", Grouping, stored | given)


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


def _reference(frame: pd.DataFrame, name: str, columns: Sequence[str]) -> str:
    if not files.has_column(frame[list(columns)], name):
        raise unknown_name("reference (it must be one of the score columns)", name, columns)
    return files.find_column(frame[list(columns)], name)


def _groups(
    frame: pd.DataFrame, attributes: list[str], intersect: list[str], grouping: Grouping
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
    if grouping.typed():
        ages = {name: years for name in columns if (years := files.ages_in(frame, name)) is not None}
        groups = regroup(groups, pd.DataFrame(ages), grouping, "the audit")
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
