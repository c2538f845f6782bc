"""Rows that belong to owners in differing numbers, such as the pairs of each patient."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Selection(NamedTuple):
    rows: Tensor
    owner: Tensor
    """For each row, its owner's position among those asked for."""
    rank: Tensor
    """For each row, its position among its owner's rows."""


class Ragged:
    def __init__(self, owner_of_row: np.ndarray, owners: int, device: str) -> None:
        self.order = torch.tensor(np.argsort(owner_of_row, kind="stable"), device=device)
        self.counts = torch.tensor(np.bincount(owner_of_row, minlength=owners), device=device)
        self.starts = self.counts.cumsum(0) - self.counts

    def select(self, owners: Tensor) -> Selection:
        """The rows of these owners, one owner after another."""
        counts = self.counts[owners]
        owner = torch.repeat_interleave(counts)
        rank = torch.arange(len(owner), device=owner.device) - (counts.cumsum(0) - counts)[owner]
        return Selection(self.order[self.starts[owners][owner] + rank], owner, rank)
