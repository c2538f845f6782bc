"""The rules that turn scores into decisions. A score at or above a threshold is flagged.

Every threshold lies halfway between two distinct scores, so ties are never split and a rounding error in a
score changes no decision.
"""

from dataclasses import dataclass

import numpy as np

from fairbench.support.errors import UserError

EXAMPLES = {"prevalence": None, "flagged": 0.1, "sensitivity": 0.8, "risk": 0.2, "f1": None}
"""Each rule, with a typical target if it takes one."""


@dataclass(frozen=True)
class OperatingPoint:
    """Who is flagged: as many as have the outcome, a share, enough for a sensitivity, a risk, or best F1."""

    rule: str = "prevalence"
    target: float = 0.0

    @classmethod
    def parse(cls, text: object) -> "OperatingPoint":
        rule, equals, number = (part.strip() for part in str(text).lower().partition("="))
        if rule not in EXAMPLES or (equals and EXAMPLES[rule] is None):
            choices = ", ".join(f"{name}={value}" if value else name for name, value in EXAMPLES.items())
            raise UserError(f"Unknown --operating-point {text!r}. Write one of: {choices}.")
        if EXAMPLES[rule] is None:
            return cls(rule)
        try:
            target = float(number[:-1]) / 100 if number.endswith("%") else float(number)
        except ValueError:
            target = np.nan
        if not (0 < target < 1 or (rule == "sensitivity" and target == 1)):
            raise UserError(
                f"--operating-point {text} needs a number between 0 and 1, as in {rule}={EXAMPLES[rule]}."
            )
        return cls(rule, round(target, 12))

    def __str__(self) -> str:
        return f"{self.rule}={self.target}" if self.target else self.rule

    @property
    def searches_labels(self) -> bool:
        """Whether its threshold is found by trying scores against labels."""
        return self.rule in ("sensitivity", "f1")

    def share(self, labels: np.ndarray) -> float | None:
        """The share to flag, if the rule fixes one."""
        if self.rule == "prevalence":
            return float(np.mean(labels == 1))
        return self.target if self.rule == "flagged" else None

    def threshold(self, labels: np.ndarray, scores: np.ndarray) -> float:
        """Where the rule cuts these labelled scores."""
        if (share := self.share(labels)) is not None:
            return share_threshold(scores, share)
        if self.rule == "sensitivity":
            return sensitivity_threshold(labels, scores, self.target)
        return best_f1_threshold(labels, scores) if self.rule == "f1" else self.target


def share_threshold(scores: np.ndarray, share: float) -> float:
    """The threshold that comes nearest to flagging this share."""
    distinct, counts = np.unique(np.asarray(scores, dtype=np.float64), return_counts=True)
    flagged = np.append(_from_top(counts), 0)
    return _below(distinct, int(np.abs(flagged - share * len(scores)).argmin()))


def sensitivity_threshold(labels: np.ndarray, scores: np.ndarray, sensitivity: float) -> float:
    """The highest threshold that flags at least this share of the positives; 0.5 if there are none."""
    if not np.any(labels == 1):
        return 0.5
    distinct, _, found = _curve(labels, scores)
    return _below(distinct, int(np.sum(found >= sensitivity * found[0] - 1e-9)) - 1)


def best_f1_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The threshold of highest F1; 0.5 if nothing is positive."""
    if not np.any(labels == 1):
        return 0.5
    distinct, flagged, found = _curve(labels, scores)
    return _below(distinct, int(np.argmax(found / (flagged + found[0]))))


def _curve(labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores in rising order, with the examples and the positives at or above each."""
    distinct, position = np.unique(np.asarray(scores, dtype=np.float64), return_inverse=True)
    return distinct, _from_top(np.bincount(position)), _from_top(np.bincount(position, weights=labels == 1))


def _from_top(counts: np.ndarray) -> np.ndarray:
    return counts[::-1].cumsum()[::-1]


def _below(distinct: np.ndarray, position: int) -> float:
    """A threshold that flags the distinct score at this position and all above it."""
    if position == len(distinct):
        return np.inf
    if position == 0:
        return min(0.0, float(distinct[0]))
    lower, upper = distinct[position - 1 : position + 1]
    # Between two neighbouring floats, halfway may round down to the lower one.
    return float(max((lower + upper) / 2, np.nextafter(lower, np.inf)))
