"""Rows that belong to owners in differing numbers, such as the pairs of each patient.

Which rows a batch has decides the shapes of its tensors. That is worked out in NumPy and sent to the device,
since reading it back from a GPU would stall each step.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Selection(NamedTuple):
    rows: np.ndarray
    owner: np.ndarray
    """For each row, its owner's position among those asked for."""
    rank: np.ndarray
    """For each row, its position among its owner's rows."""


class Ragged:
    def __init__(self, owner_of_row: np.ndarray, owners: int = 0) -> None:
        self.order = np.argsort(owner_of_row, kind="stable")
        self.counts = np.bincount(owner_of_row, minlength=owners)
        self.starts = self.counts.cumsum() - self.counts

    def rows_of(self, owner: int) -> np.ndarray:
        return self.order[self.starts[owner] : self.starts[owner] + self.counts[owner]]

    def select(self, owners: np.ndarray) -> Selection:
        """The rows of these owners, one owner after another."""
        counts = self.counts[owners]
        owner = np.repeat(np.arange(len(owners)), counts)
        rank = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
        return Selection(self.order[self.starts[owners][owner] + rank], owner, rank)


def beside(tensor: Tensor, values: np.ndarray) -> Tensor:
    """The values on the tensor's device, without waiting for the work that is queued there."""
    return torch.from_numpy(values).to(tensor.device, non_blocking=True)


def rows_at(tensor: Tensor, rows: np.ndarray) -> Tensor:
    return tensor.index_select(0, beside(tensor, rows))
