"""A cell is the examples of one group that have one label."""

import pandas as pd
from torch import Tensor
from torch.nn import functional

from fairbench.nn import group_codes


class Cells:
    """The cells of every attribute, as a `[groups, 2]` table. An example is in one for each attribute."""

    def __init__(self, groups: pd.DataFrame, labels: Tensor) -> None:
        codes = group_codes(groups, str(labels.device))
        counts = codes.amax(0) + 1
        self.count = 2 * int(counts.sum())
        self.of_example = 2 * (codes + counts.cumsum(0) - counts) + labels.long()[:, None]
        self.label_flags = functional.one_hot(labels.long(), 2).float()
        self.sizes = self.of_example.flatten().bincount(minlength=self.count).view(-1, 2).float()
        self.label_sizes = self.label_flags.sum(0)

    def gaps(self, values: Tensor, batch: Tensor) -> Tensor:
        """Each cell's mean value less its label's, estimated from the values of a batch.

        Sums are divided by the count that a batch holds on average. Dividing by the actual count would let
        a lone member speak for a whole group, and leave an absent group undefined.
        """
        flags, cells = self.label_flags[batch], self.of_example[batch]
        deviations = values - flags @ (values @ flags / flags.sum(0).clamp(min=1))
        repeated = deviations[:, None].expand_as(cells).flatten()
        sums = values.new_zeros(self.count).index_add(0, cells.flatten(), repeated).view(-1, 2)
        return sums / (self.sizes.clamp(min=1) * self.share(batch))

    def share(self, batch: Tensor) -> float:
        """The share of all examples that the batch holds."""
        return len(batch) / len(self.of_example)

    def trust(self, shrinkage: float) -> Tensor:
        """n / (n + shrinkage) for a cell of n examples, and 0 for an empty one."""
        return self.sizes / (self.sizes + shrinkage).clamp(min=1)
