"""Names the inputs that carry a score which is too good to be likely, so that its user can check them."""

import numpy as np
import pandas as pd

from fairbench.contract.records import Cohort, Records

NEAR_PERFECT = 0.95
FEWEST_EVENTS = 10
# The forest sees at most this many rows of each class, and this many inputs at each split.
MOST_ROWS, MOST_TRIED = 2000, 64
TREES = 50
# The inputs that are named make up this share of its importance, unless they are too many.
EXPLAINED, MOST_NAMED = 0.75, 5
# A forest that does no better than this has not found what the methods found.
FOUND = 0.8


def is_near_perfect(labels: np.ndarray, scores: np.ndarray) -> bool:
    enough = min(labels.sum(), len(labels) - labels.sum()) >= FEWEST_EVENTS
    return bool(enough and _auroc(labels, scores) >= NEAR_PERFECT)


def carriers(cohort: Cohort) -> list[str]:
    """What a small forest leans on. Unlike a test of one input at a time, it finds leaks that take two."""
    from sklearn.ensemble import RandomForestClassifier

    random = np.random.default_rng(0)
    classes = (np.flatnonzero(cohort.labels == label) for label in (0, 1))
    examples = np.concatenate([random.permutation(rows)[:MOST_ROWS] for rows in classes])
    labels, inputs = cohort.labels[examples], _inputs(cohort.records.take(cohort.record[examples]))
    others = [name for name in ("notes", "codes") if name in cohort.records.modalities]
    if inputs.empty:
        return [f"the {name}" for name in others]
    forest = RandomForestClassifier(
        TREES,
        min_samples_leaf=5,
        max_features=max(min(inputs.shape[1] // 2 + 1, MOST_TRIED), int(inputs.shape[1] ** 0.5)),
        class_weight="balanced",
        oob_score=True,
        random_state=0,
    ).fit(inputs.clip(-1e30, 1e30).to_numpy(), labels)
    if others and _auroc(labels, forest.oob_decision_function_[:, 1]) < FOUND:
        return [f"the {name}" for name in others]
    shares = (
        pd.Series(forest.feature_importances_, inputs.columns).groupby(level=0).sum().nlargest(MOST_NAMED)
    )
    return list(shares.index[shares.cumsum() - shares < EXPLAINED])


def _inputs(records: Records) -> pd.DataFrame:
    """Numbers for each input. A series variable has two columns of one name: its mean and its count."""
    columns = []
    for frame in (records.demographics, records.static):
        for name, values in () if frame is None else frame.items():
            is_number = pd.api.types.is_numeric_dtype(values)
            columns.append(values if is_number else pd.Series(pd.factorize(values, sort=True)[0], name=name))
    if series := records.series:
        counts = series.mask.sum(axis=1)
        means = np.where(counts > 0, np.nansum(series.values, axis=1) / np.maximum(counts, 1), np.nan)
        columns += [pd.DataFrame(summary, columns=list(series.variables)) for summary in (means, counts)]
    return pd.concat(columns, axis=1).astype(np.float64) if columns else pd.DataFrame()


def _auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    ranks, events = pd.Series(scores).rank().to_numpy(), labels.sum()
    return (ranks[labels == 1].mean() - (events + 1) / 2) / (len(labels) - events)
