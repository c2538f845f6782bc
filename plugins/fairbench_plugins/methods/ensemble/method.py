import numpy as np
from scipy.special import expit

from fairbench import Inputs, Training
from fairbench.rules import log_odds


class Ensemble:
    def fit(self, data: Training) -> None:
        """The members are fitted already, and their weights are equal."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.scores
        return expit(np.mean([log_odds(scores) for scores in inputs.scores.values()], axis=0))
