"""The criteria discrepancy loss, and FairPM's constraint on it."""

import torch
from torch import Tensor


def discrepancies(recalled: Tensor, query: Tensor, pulled: Tensor, margin: float) -> Tensor:
    """Each pair's loss: 1 - cosine where it is `pulled`, otherwise the cosine's excess over the margin."""
    lengths = (recalled.square().sum(1) * query.square().sum(1)).clamp(min=1e-12).sqrt()
    cosine = (recalled * query).sum(1) / lengths
    return torch.where(pulled, 1 - cosine, (cosine - margin).relu())


def mean_where(losses: Tensor, counted: Tensor) -> Tensor:
    """The mean of the counted losses, or 0 if there are none."""
    return (losses * counted).sum() / counted.sum().clamp(min=1)


def group_gap(losses: Tensor, groups: Tensor, counted: Tensor) -> Tensor:
    """The sum, over unordered pairs of the groups present, of the distance between their mean losses."""
    sizes = groups.bincount(counted.to(losses.dtype))
    totals = torch.zeros_like(sizes).index_add(0, groups, losses * counted)
    means = totals[sizes > 0] / sizes[sizes > 0]
    return (means[:, None] - means).abs().sum() / 2
