import numpy as np
import pandas as pd

from fairbench import Inputs, Training
from fairbench.rules import FRONTIER_WEIGHTS, OffsetProblem, log_odds, shifted

from . import JointSettings


class JointThresholds:
    def __init__(self, settings: JointSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        assert data.operating_point
        settings, parts = self.settings, (data.train, data.validation)
        scores = np.concatenate([self.predict(part.inputs) for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        problem = OffsetProblem(
            log_odds(scores),
            labels,
            settings.groups(pd.concat([part.attributes for part in parts], ignore_index=True)),
            # Each part numbers its patients from zero.
            np.append(data.train.patients, -1 - data.validation.patients),
            float(log_odds(data.operating_point.threshold(labels, scores))),
            settings.target,
        )
        self.offsets = {
            weight: problem.solve(weight) for weight in sorted({*FRONTIER_WEIGHTS, settings.weight})
        }

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.scores
        return inputs.scores[self.settings.base]

    def adjust(self, inputs: Inputs, scores: np.ndarray) -> np.ndarray:
        return shifted(scores, self.offsets[self.settings.weight].of(self._groups(inputs)))

    def frontier(self, inputs: Inputs, scores: np.ndarray) -> dict[float, np.ndarray]:
        groups = self._groups(inputs)
        return {weight: shifted(scores, offsets.of(groups)) for weight, offsets in self.offsets.items()}

    def _groups(self, inputs: Inputs) -> pd.DataFrame:
        assert inputs.attributes is not None
        return self.settings.groups(inputs.attributes)
