from dataclasses import replace

import numpy as np

from fairbench import Inputs, Training, best_f1_threshold, patient_folds

from . import ThresholdSettings
from .search import choose_thresholds


class GroupThresholds:
    def __init__(self, settings: ThresholdSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        assert data.new_base is not None
        self.new_base = data.new_base
        data = replace(data, new_base=None)
        self.base = self.new_base()
        self.base.fit(data)
        self.thresholds: dict[str, float] = {}
        labels, groups = data.train.labels == 1, data.train.attributes[self.settings.attribute].to_numpy()
        members = {group: groups == group for group in np.unique(groups)}
        large_enough = {
            group: rows
            for group, rows in members.items()
            if np.bincount(labels[rows], minlength=2).min() >= self.settings.min_events
        }
        if len(large_enough) < 2:
            self.pooled = best_f1_threshold(data.validation.labels, self.base.predict(data.validation.inputs))
            return
        self.pooled, self.thresholds = choose_thresholds(
            labels, self._cross_fitted_scores(data), large_enough, self.settings.gap_weight
        )

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.base.predict(inputs)

    def decide(self, inputs: Inputs, scores: np.ndarray) -> np.ndarray:
        assert inputs.attributes is not None
        own = inputs.attributes[self.settings.attribute].map(self.thresholds).to_numpy(float)
        return (scores >= np.where(np.isnan(own), self.pooled, own)).astype(int)

    def _cross_fitted_scores(self, data: Training) -> np.ndarray:
        """Each training example's score from a copy of the base that never saw its patient."""
        train, twins = data.train, data.counterparts
        folds = patient_folds(train.patients, train.labels, self.settings.folds, data.seed)
        scores = np.empty(len(train))
        for fold in np.unique(folds):
            seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            base = self.new_base()
            base.fit(
                replace(
                    data, train=train.take(seen), counterparts=None if twins is None else twins.take(seen)
                )
            )
            scores[unseen] = base.predict(train.inputs.take(unseen))
        return scores
