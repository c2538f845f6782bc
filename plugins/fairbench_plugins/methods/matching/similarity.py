"""Logistic regression on a criterion, and on how near the record's words come to it."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fairbench import Inputs, Pairs, Training
from fairbench_plugins.methods.matching.evidence import sentences, similarities, unit_vectors
from fairbench_plugins.methods.matching.settings import CLASSES, SimilaritySettings


class Similarity:
    def __init__(self, settings: SimilaritySettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        self.device, inputs = data.device, data.train.inputs
        # The weights lie in the span of the training criteria. Few criteria thus need few columns.
        seen = self._criteria(_pairs(inputs))[np.unique(_pairs(inputs).criterion)]
        self.span = np.linalg.svd(seen, full_matrices=False)[2].T
        nearness = self._nearness(inputs)
        self.scaler = StandardScaler().fit(nearness)
        self.model = LogisticRegression(C=1 / self.settings.penalty, max_iter=2000)
        self.model.fit(self._features(_pairs(inputs), nearness), data.train.labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        scores = np.zeros((len(inputs), CLASSES))
        features = self._features(_pairs(inputs), self._nearness(inputs))
        scores[:, self.model.classes_] = self.model.predict_proba(features)
        return scores

    def _criteria(self, pairs: Pairs) -> np.ndarray:
        return unit_vectors(pairs.criteria.table["text"].tolist(), self.settings, self.device).astype(float)

    def _nearness(self, inputs: Inputs) -> np.ndarray:
        """A code's description counts as a sentence, so that records with no notes are read too."""
        assert inputs.raw is not None
        statements, codes = sentences(inputs.raw.notes), inputs.raw.codes
        if codes is not None:
            described = codes[["record", "level_4"]].drop_duplicates().set_index("record")["level_4"]
            statements = pd.concat([statements, described.astype(object)])
        return similarities(_pairs(inputs), statements, self.settings, self.device).astype(float)

    def _features(self, pairs: Pairs, nearness: np.ndarray) -> np.ndarray:
        inclusion = pairs.criteria.table["kind"] == "inclusion"
        criteria = np.column_stack([self._criteria(pairs) @ self.span, inclusion])
        return np.hstack([criteria[pairs.criterion], self.scaler.transform(nearness)])


def _pairs(inputs: Inputs) -> Pairs:
    if inputs.pairs is None:
        raise ValueError("matching needs Inputs.pairs")
    return inputs.pairs
