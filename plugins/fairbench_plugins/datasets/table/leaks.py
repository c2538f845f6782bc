"""Finds inputs that give away the label."""

import re
from collections.abc import Sequence
from functools import cached_property
from math import lgamma, log, sqrt

import numpy as np
import pandas as pd

from fairbench.files import name_words

# The mean of sensitivity and specificity.
GIVEAWAY_ACCURACY, SURE_ACCURACY = 0.95, 0.9
# A value gives the label away in part if it is this pure, and marks this share of the rarer class.
GIVEAWAY_PURITY, GIVEAWAY_SHARE = 0.99, 0.25
FEWEST_IN_A_LEVEL, FEWEST_MARKED = 10, 20
LOG_CHANCE = log(1e-6)

# An input's own AUROC must reach the first, and lie surely above the second, which a good score can have.
GIVEAWAY_AUROC, HONEST_AUROC = 0.95, 0.9
FOLLOW_UP_AUROC = 0.65
STANDARD_ERRORS = 2.5
# An outcome is simply easy, as a diagnosis from its own images is, if several honest inputs are strong.
STRONG_AUROC, FEWEST_STRONG = 0.85, 3
FOLLOW_UP = re.compile(
    r"follow(ed|up)|^fu(time|days|months|years)|last(contact|seen)|censor"
    r"|^(survival|surv|os|pfs)(time|days|months|years)|(time|days|months|years)(to|until)(death|event)"
)

# To rule the label out, a value must cover this share of the commoner class and this little of the rarer.
RULED_OUT_SHARE, RULED_OUT_ERRORS = 0.1, 0.005
# Among fewer events than this, a merely good sign can be present in them all by luck.
FEWEST_EVENTS = 40
MOST_STATES = 6


def find_leaks(
    inputs: Sequence[tuple[str, pd.Series]], labels: np.ndarray, attributes: Sequence[str]
) -> dict[str, str]:
    """Why each input that gives away the label does so. An attribute may rule it out, as sex can."""
    rare = labels == (labels.mean() <= 0.5)
    leaks, near_perfect, strong = {}, {}, 0
    for name, values in inputs:
        column = _Column(values, rare)
        if reason := column.giveaway():
            leaks[name] = reason
        elif column.auroc >= GIVEAWAY_AUROC and column.surely_above(HONEST_AUROC):
            near_perfect[name] = f"on its own it ranks the label almost perfectly (AUROC {column.auroc:.2f})"
        elif column.surely_above(FOLLOW_UP_AUROC) and FOLLOW_UP.search("".join(name_words(name))):
            leaks[name] = f"it is named like follow-up, and it ranks the label (AUROC {column.auroc:.2f})"
        elif name not in attributes and (rows := column.ruled_out()):
            leaks[name] = f"it rules out the rarer label for {rows:,} rows, as a status at follow-up would"
        else:
            strong += column.auroc >= STRONG_AUROC
    return leaks if strong >= FEWEST_STRONG else leaks | near_perfect


class _Column:
    """An input's distinct values in order, with the rows of each class. Level 0 is the missing value."""

    def __init__(self, values: pd.Series, rare: np.ndarray) -> None:
        self.rare, self.is_number = rare, pd.api.types.is_numeric_dtype(values)
        codes, levels = pd.factorize(values.to_numpy() if self.is_number else values, sort=True)
        self.level, self.distinct = codes + 1, len(levels)
        self.of_rare, self.of_common = (
            np.bincount(self.level[rows], minlength=len(levels) + 1) for rows in (rare, ~rare)
        )

    def giveaway(self) -> str | None:
        rare, missing = self.rare, self.level == 0
        if _reveals(missing, rare) or _reveals(~missing, rare):
            return "whether it is filled in gives away the label"
        if self.is_number and _separates(cut := self._best_cut(), rare) and _is_sure(cut, rare):
            return "one threshold on it gives away the label"
        # Each row is judged by the other rows of its level, or a column of unique values would look perfect.
        rare_beside, common_beside = self.of_rare[self.level] - rare, self.of_common[self.level] - ~rare
        by_level = rare_beside / rare.sum() > common_beside / (~rare).sum()
        # The far end of a good measurement is pure as well, so only categories and flags are held to that.
        is_category = not self.is_number or self.distinct <= 2
        if _separates(by_level, rare) and (is_category or _is_sure(by_level, rare)):
            return "its values give away the label"
        rows = self.of_rare + self.of_common
        pure = self.of_rare >= np.maximum(FEWEST_IN_A_LEVEL, GIVEAWAY_PURITY * rows)
        if is_category and _marks(pure[self.level], rare):
            return "some of its values occur with one label only"
        return None

    @cached_property
    def auroc(self) -> float:
        """Of a quantity, in its better direction. A pair with a missing value counts as a tie."""
        if not self.is_number:
            return 0.5
        of_rare, of_common = self.of_rare[1:], self.of_common[1:]
        lower = np.cumsum(of_common) - of_common
        higher = of_common.sum() - lower - of_common
        return 0.5 + abs(of_rare @ (lower - higher)) / (2 * self.of_rare.sum() * self.of_common.sum())

    def surely_above(self, area: float) -> bool:
        """Whether an input with this AUROC would hardly show this one's, by Hanley and McNeil's variance."""
        events, others = int(self.of_rare.sum()), int(self.of_common.sum())
        spread = area / (2 - area) + 2 * area**2 / (1 + area) - 2 * area**2
        variance = (area * (1 - area) + spread * (events + others - 2) / 2) / (events * others)
        return self.auroc > area + STANDARD_ERRORS * sqrt(variance)

    def ruled_out(self) -> int:
        """The number of rows whose value, or lack of one, excludes the rarer class; 0 if too few do."""
        of_rare, of_common = self.of_rare, self.of_common
        level = self.level
        if self.distinct > MOST_STATES:
            of_rare, of_common = (np.array([rows[0], rows[1:].sum()]) for rows in (of_rare, of_common))
            level = np.minimum(level, 1)
        events, rows = of_rare.sum(), of_rare + of_common
        clear = of_rare <= RULED_OUT_ERRORS * np.minimum(events, 2 * rows)
        # The grades of an honest score rise through low risks; a status leaps from none to high.
        leaps = (of_rare[~clear] >= self.rare.mean() * rows[~clear]).all()
        many = of_common[clear].sum() >= max(RULED_OUT_SHARE * of_common.sum(), FEWEST_MARKED)
        sure = events >= FEWEST_EVENTS and leaps and many and _beyond_chance(clear[level], self.rare)
        return int(rows[clear].sum()) if sure else 0

    def _best_cut(self) -> np.ndarray:
        """The rows on the rarer class's side of the best threshold. The missing go where they fit best."""
        codes = self.level - 1
        excess = self.of_rare / self.of_rare.sum() - self.of_common / self.of_common.sum()
        below = np.cumsum(np.r_[0, excess[1:]])
        above = below[-1] - below
        side = codes < below.argmax() if below.max() > above.max() else codes >= above.argmax()
        return np.where(codes < 0, excess[0] > 0, side)


def _reveals(marked: np.ndarray, rare: np.ndarray) -> bool:
    return _separates(marked, rare) or _marks(marked, rare)


def _separates(marked: np.ndarray, rare: np.ndarray) -> bool:
    accuracy = (marked[rare].mean() + 1 - marked[~rare].mean()) / 2
    return accuracy >= GIVEAWAY_ACCURACY and _beyond_chance(marked, rare)


def _is_sure(marked: np.ndarray, rare: np.ndarray) -> bool:
    """Among few rows, the best cut of a merely good measurement can reach the mark by luck."""
    sizes = np.array([rare.sum(), (~rare).sum()])
    errors = np.array([(~marked[rare]).sum(), marked[~rare].sum()])
    smoothed = (errors + 1) / (sizes + 2)
    standard_error = np.sqrt((smoothed * (1 - smoothed) / (sizes + 2)).sum()) / 2
    return not errors.any() or 1 - (errors / sizes).mean() - 2 * standard_error >= SURE_ACCURACY


def _marks(marked: np.ndarray, rare: np.ndarray) -> bool:
    hits = (marked & rare).sum()
    enough = max(GIVEAWAY_SHARE * rare.sum(), GIVEAWAY_PURITY * marked.sum(), FEWEST_MARKED)
    return hits >= enough and _beyond_chance(marked, rare)


def _beyond_chance(marked: np.ndarray, rare: np.ndarray) -> bool:
    """By the hypergeometric probability of this agreement, since in a tiny table anything can separate."""
    ways = _log_choose(rare.sum(), marked[rare].sum()) + _log_choose((~rare).sum(), marked[~rare].sum())
    return ways - _log_choose(len(rare), marked.sum()) < LOG_CHANCE


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
