from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fairbench import Inputs, Training

from . import GbdtSettings, LogisticSettings
from .bundles import BINS, Bundles

PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.1)


class Constant:
    def fit(self, data: Training) -> None:
        self.prevalence = float(data.train.labels.mean())

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.full(len(inputs), self.prevalence)


class Tabular(Constant):
    """A scikit-learn classifier on `columns`. Shown only one class, it predicts that class."""

    def fit(self, data: Training) -> None:
        super().fit(data)
        self.model = self.fit_model(data) if 0 < self.prevalence < 1 else None

    def fit_model(self, data: Training) -> Any:
        raise NotImplementedError

    def predict(self, inputs: Inputs) -> np.ndarray:
        if self.model is None:
            return super().predict(inputs)
        return self.model.predict_proba(columns(inputs))[:, 1]


class Logistic(Tabular):
    def __init__(self, settings: LogisticSettings) -> None:
        self.settings = settings

    def fit_model(self, data: Training) -> LogisticRegression:
        """Weaken the penalty, each fit starting from the last, until the validation loss rises."""
        rows, held_out = columns(data.train.inputs), columns(data.validation.inputs)
        model = LogisticRegression(max_iter=2000, warm_start=True)
        best, best_loss = model, np.inf
        for penalty in [self.settings.penalty] if self.settings.penalty else PENALTIES:
            model.set_params(C=1 / penalty).fit(rows, data.train.labels)
            loss = log_loss(data.validation.labels, model.predict_proba(held_out), labels=[0, 1])
            if loss >= best_loss:
                break
            best, best_loss = deepcopy(model), loss
        return best


class Gbdt(Tabular):
    def __init__(self, settings: GbdtSettings) -> None:
        self.settings = settings

    def fit_model(self, data: Training) -> Pipeline:
        settings, rows = self.settings, columns(data.train.inputs)
        bundles = Bundles(rows)
        trees = HistGradientBoostingClassifier(
            learning_rate=settings.learning_rate,
            max_iter=settings.trees,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=min(settings.min_leaf, max(len(data.train) // 10, 1)),
            l2_regularization=settings.penalty,
            max_features=settings.feature_share,
            max_bins=BINS,
            categorical_features=bundles.categorical,
            early_stopping=True,
            n_iter_no_change=settings.patience,
            random_state=data.seed,
        )
        held_out = bundles.transform(columns(data.validation.inputs))
        trees.fit(bundles.transform(rows), data.train.labels, X_val=held_out, y_val=data.validation.labels)
        return make_pipeline(FunctionTransformer(bundles.transform), trees)


def columns(inputs: Inputs) -> np.ndarray:
    """Every block side by side, with each series reduced to a few summaries per variable."""
    series, mask = inputs.series, inputs.series_mask
    if series is not None:
        summaries = [series.mean(1), series.std(1), series.min(1), series.max(1), series[:, 0], series[:, -1]]
        inputs = replace(
            inputs, series=np.stack(summaries, 1), series_mask=None if mask is None else mask.mean(1)
        )
    return inputs.matrix()
