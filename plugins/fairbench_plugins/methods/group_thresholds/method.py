import numpy as np

from fairbench import Inputs, Training
from fairbench.rules import shifted

from . import ThresholdSettings
from .search import choose_offsets


class GroupThresholds:
    """A threshold for each group, held as an offset to its log-odds, so that any operating point applies."""

    def __init__(self, settings: ThresholdSettings) -> None:
        self.settings = settings

    def fit(self, data: Training) -> None:
        assert data.operating_point
        labels, groups = data.train.labels == 1, self.settings.crossed(data.train.attributes).to_numpy()
        members = {group: groups == group for group in np.unique(groups)}
        large_enough = {
            group: rows
            for group, rows in members.items()
            if np.bincount(labels[rows], minlength=2).min() >= self.settings.min_events
        }
        self.offsets: dict[str, float] = {}
        if len(large_enough) > 1:
            scores = self.predict(data.train.inputs)
            pooled = data.operating_point.threshold(labels, scores)
            self.offsets = choose_offsets(labels, scores, pooled, large_enough, self.settings.gap_weight)

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.scores
        return inputs.scores[self.settings.base]

    def adjust(self, inputs: Inputs, scores: np.ndarray) -> np.ndarray:
        assert inputs.attributes is not None
        offsets = self.settings.crossed(inputs.attributes).map(self.offsets).to_numpy(float)
        return shifted(scores, np.nan_to_num(offsets))
