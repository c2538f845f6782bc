"""Finds gaps that shrank against a reference because some group lost while none gained."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairbench.scoring.paired import estimate_change, holm, paired_change
from fairbench.scoring.resampling import unpack
from fairbench.scoring.scores import LEVEL, GroupScore, Scores

GAIN = 0.01
"""A group whose rate improves by more than this has gained, however uncertain that is."""
BETTER = {"tpr": 1, "fpr": -1}

Pairs = Sequence[tuple[GroupScore, GroupScore]]
"""Each group under the method and under the reference."""


@dataclass(frozen=True)
class Levelling:
    attribute: str
    gaps: tuple[str, ...]
    """The metrics that shrank on this attribute."""
    rate: str
    group: str
    """Of the groups that clearly lost in that rate, the one that lost most."""
    before: float
    after: float


def levelled_down(scores: Scores, reference: Scores) -> list[Levelling]:
    before = {(group.attribute, group.group): group for group in reference.groups}
    cases = []
    for attribute in dict.fromkeys(group.attribute for group in scores.groups):
        pairs = [
            (group, before[attribute, group.group])
            for group in scores.groups
            if group.attribute == attribute and (attribute, group.group) in before
        ]
        if any(_gain(pair, "tpr") > GAIN for pair in _assessed(pairs, "tpr")):
            continue
        for rate in BETTER:
            if (loser := _loser(_assessed(pairs, rate), rate)) and (
                gaps := _shrunk(attribute, scores, reference)
            ):
                after, was = (getattr(group, rate) for group in loser)
                cases.append(Levelling(attribute, gaps, rate, loser[0].group, was, after))
                break
    return cases


def _assessed(pairs: Pairs, rate: str) -> Pairs:
    return [
        pair
        for pair in pairs
        if all(getattr(g, rate) is not None and rate not in g.too_small_for for g in pair)
    ]


def _gain(pair: tuple[GroupScore, GroupScore], rate: str) -> float:
    return round(BETTER[rate] * (getattr(pair[0], rate) - getattr(pair[1], rate)), 9)


def _loser(pairs: Pairs, rate: str) -> tuple[GroupScore, GroupScore] | None:
    """The group that clearly lost most in this rate, if the groups drew closer in it and none gained."""
    if len(pairs) < 2 or any(_gain(pair, rate) > GAIN for pair in pairs):
        return None
    after, before = ([getattr(group, rate) for group in side] for side in zip(*pairs, strict=True))
    if max(after) - min(after) > max(before) - min(before) - GAIN:
        return None
    tested = [pair for pair in pairs if all(rate in group.replicates for group in pair)]
    changes = [paired_change(_gain(p, rate), *(unpack(g.replicates[rate]) for g in p)) for p in tested]
    corrected = holm([change.p_value for change in changes])
    lost = [
        pair
        for pair, p_value in zip(tested, corrected, strict=True)
        if p_value <= LEVEL and _gain(pair, rate) < 0
    ]
    loser = min(lost, key=lambda pair: _gain(pair, rate), default=None)
    # In a rate as low as false alarms, groups can meet in the middle with no move reaching `GAIN`.
    return loser if loser and max(_gain(pair, rate) for pair in pairs) < -_gain(loser, rate) / 2 else None


def _shrunk(attribute: str, scores: Scores, reference: Scores) -> tuple[str, ...]:
    """The gaps that are smaller on this attribute than the reference's, by a one-sided test."""
    shrunk = []
    for name, gap in scores.metrics.items():
        before = reference.metrics.get(name)
        if (
            before
            and before.label == gap.label
            and attribute in gap.by_attribute.keys() & before.by_attribute
        ):
            change = estimate_change(
                gap.by_attribute[attribute].leading, before.by_attribute[attribute].leading, scores.repeats
            )
            if change and change.size < 0 and change.p_value / 2 <= LEVEL:
                shrunk.append(name)
    return tuple(shrunk)
