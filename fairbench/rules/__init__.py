"""Decision rules that add an offset for each group to a score's log-odds, and the fit that chooses them."""

from fairbench.rules.fitting import DEFAULT_WEIGHT, FRONTIER_WEIGHTS, OffsetProblem, Target
from fairbench.rules.offsets import Offsets, log_odds, shifted

__all__ = ["DEFAULT_WEIGHT", "FRONTIER_WEIGHTS", "OffsetProblem", "Offsets", "Target", "log_odds", "shifted"]
