"""Standardisation that passes over missing values."""

import numpy as np

# One wild value would otherwise swamp a network's first layer and the imputer's regressions.
MOST_DEVIATIONS = 6.0


class Scaler:
    """Standardises the last axis by the training mean and SD. A variable that did not vary becomes zero."""

    def __init__(self, training: np.ndarray) -> None:
        rows = training.reshape(-1, training.shape[-1])
        seen = ~np.isnan(rows)
        count = np.maximum(seen.sum(axis=0), 1)
        self.mean = rows.sum(axis=0, where=seen, dtype=np.float64) / count
        deviation = np.sqrt(np.square(rows - self.mean).sum(axis=0, where=seen) / count)
        varies = deviation > 1e-12 * np.abs(self.mean)
        self.scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)

    def transform(self, values: np.ndarray) -> np.ndarray:
        standard = ((values - self.mean) * self.scale).astype(np.float32)
        return standard.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=standard)
