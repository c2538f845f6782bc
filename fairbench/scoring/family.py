"""All that is counted about one grouping: the attributes together, an intersection, or the sites."""

from dataclasses import dataclass, field

from fairbench.scoring.calibration import Calibration
from fairbench.scoring.chance import Null
from fairbench.scoring.counts import Counts
from fairbench.scoring.excess import FoldRates
from fairbench.scoring.metrics import Rate
from fairbench.scoring.ranking import Curves


@dataclass
class Family:
    counts: Counts
    null: Null
    calibration: Calibration | None
    """None unless the scores are risks."""
    curves: list[Curves]
    """The ranking metrics by group, for each attribute; empty if no metric is reported by group."""
    _fold_rates: dict[Rate, FoldRates] = field(default_factory=dict, init=False)

    def fold_rates(self, rate: Rate) -> FoldRates:
        if rate not in self._fold_rates:
            self._fold_rates[rate] = FoldRates(self.counts, rate)
        return self._fold_rates[rate]
