from dataclasses import replace

import numpy as np

from fairbench import Inputs, Training, best_f1_threshold, patient_folds

from . import ThresholdSettings


class GroupThresholds:
    def __init__(self, settings: ThresholdSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        assert data.new_base is not None
        self.new_base = data.new_base
        data = replace(data, new_base=None)
        self.base = self.new_base()
        self.base.fit(data)
        self.pooled = best_f1_threshold(data.validation.labels, self.base.predict(data.validation.inputs))
        self.thresholds: dict[str, float] = {}
        labels, groups = data.train.labels == 1, data.train.attributes[self.settings.attribute].to_numpy()
        members = {group: groups == group for group in np.unique(groups)}
        large_enough = {
            group: rows
            for group, rows in members.items()
            if np.bincount(labels[rows], minlength=2).min() >= self.settings.min_events
        }
        if not large_enough:
            return
        scores = self._cross_fitted_scores(data)
        target = rates(labels, scores, np.array([self.pooled]))[0]
        for group, rows in large_enough.items():
            self.thresholds[group] = nearest_threshold(labels[rows], scores[rows], target, self.pooled)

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


def rates(labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """`[thresholds, 2]`: the true and false positive rates of flagging scores at or above each."""
    classes = np.sort(scores[labels]), np.sort(scores[~labels])
    return np.column_stack([1 - np.searchsorted(ranked, thresholds) / len(ranked) for ranked in classes])


def nearest_threshold(labels: np.ndarray, scores: np.ndarray, target: np.ndarray, pooled: float) -> float:
    """The threshold whose point on the ROC curve is nearest to `target`; `pooled` if it is as near."""
    distinct = np.unique(scores)
    candidates = np.concatenate([[pooled, -np.inf, np.inf], (distinct[:-1] + distinct[1:]) / 2])
    return float(candidates[np.square(rates(labels, scores, candidates) - target).sum(1).argmin()])
