"""Builds metrics from their plugins. All installed ones are scored, so one must not stop the rest."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairbench.contract.plugins import MetricPlugin
from fairbench.contract.settings import Settings
from fairbench.scoring.engine import score
from fairbench.scoring.metrics import Metric
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.support.progress import announce


def build_metrics(chosen: Iterable[tuple[MetricPlugin, Settings]], classes: int = 2) -> dict[str, Metric]:
    """Those that can score a few made-up rows. Each other one is reported."""
    row = np.arange(48)
    scores = (row * 7 % 48 + 1) / 50
    outcomes = Outcomes(
        labels=row % classes,
        attributes=pd.DataFrame({"half": row // 24}, dtype=str),
        patients=row,
        classes=classes,
    )
    predictions = Predictions(scores=scores, decisions=scores >= 0.5, swapped=scores[::-1])
    metrics = {}
    for plugin, settings in chosen:
        try:
            metric = plugin.factory(settings)
            score(outcomes, predictions, {plugin.name: metric}, min_count=1, resamples=0)
        except Exception as error:
            announce(
                f"Warning: the metric {plugin.name!r} is broken and is left out ({type(error).__name__}: "
                f"{error}). Try `fairbench check {plugin.name}`."
            )
        else:
            metrics[plugin.name] = metric
    return metrics
