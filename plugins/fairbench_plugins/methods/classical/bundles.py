"""One-hot columns folded back into categories, since trees pay for every column of every row."""

import numpy as np

BINS = 127


class Bundles:
    """Runs of neighbouring 0/1 columns of which no training row has more than one set."""

    def __init__(self, rows: np.ndarray) -> None:
        ones = rows == 1
        binary = (ones | (rows == 0)).all(0)
        self.runs: list[list[int]] = []
        taken = None
        for column, is_set in enumerate(np.ascontiguousarray(ones.T)):
            if (
                binary[column]
                and taken is not None
                and len(self.runs[-1]) < BINS - 1
                and not (taken & is_set).any()
            ):
                self.runs[-1].append(column)
                taken |= is_set
            else:
                self.runs.append([column])
                taken = is_set if binary[column] else None
        self.categorical = [len(run) > 1 for run in self.runs]

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """A column per run: which of its columns is set, from 1, or 0 for none. Other columns are kept."""
        bundled = rows[:, [run[0] for run in self.runs]]
        for position in np.flatnonzero(self.categorical):
            run = self.runs[position]
            is_set = rows[:, run[0] : run[-1] + 1] == 1
            bundled[:, position] = (is_set.argmax(1) + 1) * is_set.any(1)
        return bundled
