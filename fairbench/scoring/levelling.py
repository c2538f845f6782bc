"""Finds gaps that shrank against a reference only because groups got worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairbench.scoring.metrics import mean_difference
from fairbench.scoring.paired import Change, estimate_change, holm, paired_change
from fairbench.scoring.resampling import unpack
from fairbench.scoring.scores import LEVEL, GroupScore, Scores

# What a group gets from a model, as weights of its TPR and FPR.
FOUND, SPARED, BOTH = {"tpr": 1}, {"fpr": -1}, {"tpr": 1, "fpr": -1}


def levelled_down(scores: Scores, reference: Scores) -> dict[str, list[str]]:
    """The attributes on which each gap was levelled down."""
    attributes = dict.fromkeys(group.attribute for group in scores.groups)
    worsened = [attribute for attribute in attributes if _evened_by_loss(attribute, scores, reference)]
    flags = {}
    for name, gap in scores.metrics.items():
        before = reference.metrics.get(name)
        if before is None or before.label != gap.label:
            continue
        shared = [each for each in worsened if each in gap.by_attribute and each in before.by_attribute]
        changes = {
            each: estimate_change(gap.by_attribute[each], before.by_attribute[each]) for each in shared
        }
        if shrunk := [each for each, change in changes.items() if change and _fell(change)]:
            flags[name] = shrunk
    return flags


def _evened_by_loss(attribute: str, scores: Scores, reference: Scores) -> bool:
    """TPR or FPR drew closer, some group lost in that same rate, and none gained in it or in TPR - FPR."""
    after, before = (
        {g.group: g for g in side.groups if g.attribute == attribute} for side in (scores, reference)
    )
    pairs = [(after[name], before[name]) for name in after if name in before]
    found, spared, both = (_shift(pairs, weights) for weights in (FOUND, SPARED, BOTH))
    return not both.gained and any(
        shift.evened and shift.lost and not shift.gained for shift in (found, spared)
    )


@dataclass(frozen=True)
class _Shift:
    evened: bool = False
    lost: bool = False
    gained: bool = False


def _shift(pairs: Sequence[tuple[GroupScore, GroupScore]], weights: dict[str, int]) -> _Shift:
    known = [pair for pair in pairs if all(_knows(group, rate) for group in pair for rate in weights)]
    if len(known) < 2:
        return _Shift()
    shared = min(len(unpack(stored)) for pair in known for g in pair for stored in g.replicates.values())
    # Each is [1 + replicates, groups], with the observed figures first.
    after, before = (
        np.array([_benefit(g, weights, shared) for g in side]).T for side in zip(*known, strict=True)
    )
    changes = [_change(new, old) for new, old in zip(after.T, before.T, strict=True)]
    corrected = holm([change.p_value for change in changes])
    clear = [change.size for change, p_value in zip(changes, corrected, strict=True) if p_value <= LEVEL]
    # The worst-off group is often small, so a rise in the floor counts as a gain on weaker evidence.
    floor_rose = after[0].min() - before[0].min() > changes[before[0].argmin()].error
    return _Shift(
        evened=_fell(_change(*(mean_difference(side, side[:, :1]) for side in (after, before)))),
        lost=any(size < 0 for size in clear),
        gained=any(size > 0 for size in clear) or bool(floor_rose),
    )


def _knows(group: GroupScore, rate: str) -> bool:
    return getattr(group, rate) is not None and rate in group.replicates


def _benefit(group: GroupScore, weights: dict[str, int], replicates: int) -> np.ndarray:
    terms = [
        weights[rate] * (getattr(group, rate) + np.append(0, unpack(stored)[:replicates]))
        for rate, stored in group.replicates.items()
        if rate in weights
    ]
    return np.sum(terms, axis=0)


def _change(after: np.ndarray, before: np.ndarray) -> Change:
    return paired_change(after[0] - before[0], after[1:], before[1:])


def _fell(change: Change) -> bool:
    return change.size < 0 and change.p_value / 2 <= LEVEL
