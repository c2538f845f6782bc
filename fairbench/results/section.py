"""The results of one task, set against each other. Reports and leaderboards both present these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairbench.discovery.registry import installed
from fairbench.results.schema import Result
from fairbench.scoring.comparison import Comparison, compare
from fairbench.scoring.scores import MetricScore, Scores

DEFAULT_REFERENCES = ("erm", "compose")


@dataclass(frozen=True)
class Section:
    results: Sequence[Result]
    """They share a dataset, task and level, and are shown in this order."""
    wanted_reference: str | None = None
    """A label or a method; by default `erm`, `compose`, or else the first row."""
    shown: Sequence[str] = ()
    """The metrics that the user asked for, if any."""

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def name(self) -> str:
        first = self.first
        return f"{first.dataset}: {first.task}" + (f", {first.level} level" if first.level else "")

    @cached_property
    def rows(self) -> dict[str, Scores]:
        return {result.label: result.scores for result in self.results}

    @cached_property
    def reference(self) -> str | None:
        """The label of the row that the others are set against."""
        for name in [self.wanted_reference] if self.wanted_reference else DEFAULT_REFERENCES:
            for key in ("label", "method"):
                if labels := [result.label for result in self.results if getattr(result, key) == name]:
                    return labels[0]
        return None if self.wanted_reference else next(iter(self.varying), self.first.label)

    @property
    def anchor(self) -> str:
        """The row that stands for the task where only one can be described."""
        return self.reference or self.first.label

    @cached_property
    def varying(self) -> list[str]:
        """The rows that are not near-constant."""
        return [label for label, scores in self.rows.items() if not scores.near_constant]

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.rows, self.reference)

    @cached_property
    def metrics(self) -> dict[str, MetricScore]:
        """One score of each metric that some row has, to read its label and kind from."""
        return {name: metric for scores in self.rows.values() for name, metric in scores.metrics.items()}

    @cached_property
    def headline(self) -> list[str]:
        """The metrics that the user asked for, or else those that their plugins put first."""
        wanted = self.shown or installed().headline_metrics(self.first.kind)
        return [name for name in wanted if name in self.metrics] or list(self.metrics)

    @property
    def utilities(self) -> list[str]:
        """The headline metrics, other than gaps, on which methods can be ranked."""
        ranked = (name for name in self.headline if self.metrics[name].higher_is_better is not None)
        return [name for name in ranked if self.metrics[name].kind == "utility"]

    @property
    def gap(self) -> str | None:
        """The gap that verdicts are about."""
        names = [*self.headline, *installed().headline_metrics(self.first.kind)]
        return next(
            (name for name in names if name in self.metrics and self.metrics[name].kind == "gap"), None
        )
