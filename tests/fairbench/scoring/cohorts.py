"""Made-up predictions for the tests of scoring."""

import numpy as np
import pandas as pd

from fairbench.scoring import Outcomes, Predictions, matching
from fairbench_plugins.metrics import fairbench_metrics


def built_in(**settings):
    return {p.name: p.factory(p.settings(**settings.get(p.name, {}))) for p in fairbench_metrics()}


def predictions_frame(rows=1500, seed=0, patients=None):
    """A fair model's scores, rounded so that some are tied."""
    random = np.random.default_rng(seed)
    patients = patients or rows
    patient = np.concatenate([np.arange(patients), random.integers(0, patients, rows - patients)])
    label = (random.random(rows) < 0.3).astype(int)
    return pd.DataFrame(
        {
            "patient": patient,
            "label": label,
            "score": (1 / (1 + np.exp(0.8 - 1.5 * label - random.normal(size=rows)))).round(3),
            "race": random.choice(["White", "Black", "Asian"], patients, p=[0.6, 0.25, 0.15])[patient],
            "gender": random.choice(["F", "M"], patients)[patient],
        }
    )


def observed(frame, column="score", folds=None, attributes=("race", "gender")):
    patients, scores = frame["patient"].to_numpy(), frame[column].to_numpy()
    outcomes = Outcomes(
        labels=frame["label"].to_numpy(),
        attributes=frame[list(attributes)],
        patients=patients,
        folds=None if folds is None else patients % folds,
    )
    return outcomes, Predictions(scores=scores, decisions=scores >= 0.5)


def from_counts(**groups):
    """Rows from each group's (tn, fp, fn, tp)."""
    cells = [(0, 0.2), (0, 0.8), (1, 0.2), (1, 0.8)]
    rows = [
        (group, *cell)
        for group, counts in groups.items()
        for cell, count in zip(cells, counts, strict=True)
        for _ in range(count)
    ]
    frame = pd.DataFrame(rows, columns=["group", "label", "score"]).assign(patient=range(len(rows)))
    return observed(frame, attributes=["group"])


def levels(cohort, folds, probabilities, decisions):
    outcomes = Outcomes(
        labels=cohort.labels, attributes=cohort.attributes, patients=cohort.patients, folds=folds, classes=3
    )
    return matching.levels(cohort, outcomes, probabilities, decisions)
