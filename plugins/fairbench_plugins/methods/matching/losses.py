"""The criteria discrepancy loss, and FairPM's constraint on it."""

import numpy as np
import torch
from torch import Tensor

from fairbench_plugins.methods.matching.ragged import beside, rows_at


def discrepancies(recalled: Tensor, query: Tensor, pulled: Tensor, margin: float) -> Tensor:
    """Each pair's loss: 1 - cosine where it is `pulled`, otherwise the cosine's excess over the margin."""
    lengths = (recalled.square().sum(1) * query.square().sum(1)).clamp(min=1e-12).sqrt()
    cosine = (recalled * query).sum(1) / lengths
    return torch.where(pulled, 1 - cosine, (cosine - margin).relu())


def mean_where(losses: Tensor, counted: Tensor) -> Tensor:
    """The mean of the counted losses, or 0 if there are none."""
    return (losses * counted).sum() / counted.sum().clamp(min=1)


def group_gap(losses: Tensor, groups: np.ndarray, records: np.ndarray, tolerance: float) -> Tensor:
    """The mean, over pairs of the groups present, of the distance between their mean losses.

    Each distance is first cut by `tolerance` standard errors. The losses of a record go together, so the
    error is that of a mean of records.
    """
    group, record = (np.unique(values, return_inverse=True)[1] for values in (groups, records))
    if not group.any():
        return losses.new_zeros(())
    means = _means(losses, group)
    first, second = np.triu_indices(len(means), 1)
    distances = (rows_at(means, first) - rows_at(means, second)).abs()

    rows = np.zeros((len(means), record.max() + 1), np.float32)
    np.add.at(rows, (group, record), 1)
    # The variance of a group's mean, in units of one record's: 1 / records, where they have equal rows.
    variances = np.square(rows / rows.sum(1, keepdims=True)).sum(1)
    spread = _means(losses.detach(), record).std(correction=min(record.max().item(), 1))
    errors = spread * beside(losses, np.sqrt(variances[first] + variances[second]))
    return (distances - tolerance * errors).relu().mean()


def _means(losses: Tensor, owner: np.ndarray) -> Tensor:
    sizes = beside(losses, np.bincount(owner))
    return losses.new_zeros(len(sizes)).index_add(0, beside(losses, owner), losses) / sizes
