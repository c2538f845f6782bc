import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

from fairbench import Inputs, Training

from . import FairlearnSettings

CONSTRAINTS = {"eo": "equalized_odds", "equal_opportunity": "true_positive_rate_parity"}


class StoredScores(BaseEstimator):
    """The estimator that Fairlearn expects. Its one input column is already the score."""

    def fit(self, scores: np.ndarray, labels: np.ndarray) -> "StoredScores":
        self.fitted_ = True
        return self

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]


class Fairlearn:
    def __init__(self, settings: FairlearnSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        settings, parts = self.settings, (data.train, data.validation)
        scores = np.concatenate([self.predict(part.inputs) for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        groups = pd.concat([settings.crossed(part.attributes) for part in parts], ignore_index=True)
        # Fairlearn refuses a group with one class, and holds every group to the worst one's ROC curve.
        sizes = pd.crosstab(groups, labels)
        self.large = sizes.index[sizes.min(axis=1) >= settings.min_events]
        self.largest, self.seed = (
            sizes.loc[self.large].sum(axis=1).idxmax() if len(self.large) else "",
            data.seed,
        )
        self.optimizer = ThresholdOptimizer(
            estimator=StoredScores(),
            constraints=CONSTRAINTS[settings.target],
            objective=settings.objective,
            predict_method="predict",
        ).fit(scores[:, None], labels, sensitive_features=self._merged(groups))

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.scores
        return inputs.scores[self.settings.base]

    def decide(self, inputs: Inputs, scores: np.ndarray) -> np.ndarray:
        """Fairlearn's `predict` draws its lots in row order. These follow from the seed and the row alone."""
        assert inputs.attributes is not None
        groups = self._merged(self.settings.crossed(inputs.attributes))
        chances = self.optimizer._pmf_predict(scores[:, None], sensitive_features=groups)[:, 1]
        hashes = pd.util.hash_pandas_object(
            inputs.attributes.assign(_score=scores, _seed=self.seed), index=False
        )
        return (hashes.to_numpy() / 2.0**64 < chances).astype(np.int8)

    def _merged(self, groups: pd.Series) -> np.ndarray:
        return groups.where(groups.isin(self.large), self.largest).to_numpy(str)
