"""Results that may be ranked together, and where each stands among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fairbench.results import score_tables
from fairbench.results.report import reference_row
from fairbench.results.schema import CohortSummary, Provenance, Result
from fairbench.results.storage import SHARED_OPTIONS, board_key, conditions, slug
from fairbench.scoring import Comparison, MetricScore, Scores, compare

SIMULATED_SUFFIX = "-simulated"


@dataclass(frozen=True)
class Board:
    results: Sequence[Result]
    stem: str
    """What its files are named after."""
    variant: str = ""
    """What tells it from the other boards of its task."""

    @property
    def cohort(self) -> CohortSummary:
        assert self.results[0].cohort
        return self.results[0].cohort

    @property
    def run(self) -> Provenance:
        assert self.results[0].run
        return self.results[0].run

    @property
    def title(self) -> str:
        first = self.results[0]
        name = f"{first.dataset}: {first.task}" + (f", {first.level} level" if first.level else "")
        remarks = ", ".join(filter(None, ["SIMULATED" if self.cohort.simulated else "", self.variant]))
        return f"{name} ({remarks})" if remarks else name

    @cached_property
    def columns(self) -> dict[str, MetricScore]:
        """The headline metrics."""
        rows = {result.label: result.scores for result in self.results}
        return score_tables.described(rows, score_tables.default_columns(rows, self.results[0].kind))

    @property
    def utilities(self) -> list[str]:
        return [name for name, metric in self.columns.items() if metric.kind == "utility"]

    @property
    def gap(self) -> str | None:
        """The gap that is set against utility."""
        return next((name for name, metric in self.columns.items() if metric.kind == "gap"), None)

    @cached_property
    def rows(self) -> dict[str, Scores]:
        """Best first, by utility. Nothing is ranked by its gap."""

        def order(result: Result) -> tuple[Any, ...]:
            merits = (_merit(result.scores, name) for name in self.utilities)
            return (*((merit is None, -(merit or 0)) for merit in merits), result.label)

        return {result.label: result.scores for result in sorted(self.results, key=order)}

    @cached_property
    def comparison(self) -> Comparison:
        made = compare(self.rows, reference_row(sorted(self.results, key=lambda result: result.label)))
        judged = {
            label: {gap: kept for gap, names in gaps.items() if (kept := self._judged(label, names, made))}
            for label, gaps in made.levelled_down.items()
        }
        return replace(made, levelled_down={label: gaps for label, gaps in judged.items() if gaps})

    def _judged(self, label: str, attributes: Sequence[str], comparison: Comparison) -> list[str]:
        """A hidden group may be the one that gained, so no row is flagged on an attribute that has one."""
        hidden = [*partly_hidden(self.rows[label]), *partly_hidden(self.rows[comparison.reference or label])]
        return [attribute for attribute in attributes if attribute not in hidden]

    def rank(self, label: str, metric: str) -> int | None:
        """One more than the number of rows that are clearly better. None if it could not be compared."""
        tests = [
            d for d in self.comparison.differences if d.metric == metric and label in (d.first, d.second)
        ]
        return 1 + sum(test.winner not in (None, label) for test in tests) if tests else None

    def excess_gap(self, label: str) -> float | None:
        """The row's gap less its chance level."""
        gap = self.rows[label].metrics.get(self.gap or "")
        return None if gap is None or gap.value is None or gap.chance is None else gap.value - gap.chance

    def frontier(self, utility: str) -> list[str]:
        """The rows that no other matches on both utility and excess gap while bettering one.

        Gaps at or below chance count as equal, and near-constant rows take no part.
        """
        points = {
            label: (merit, -max(excess, 0))
            for label, scores in self.rows.items()
            if (merit := _merit(scores, utility)) is not None
            and (excess := self.excess_gap(label)) is not None
            and not scores.near_constant
        }
        return [
            label
            for label, own in points.items()
            if not any(
                other != own and other[0] >= own[0] and other[1] >= own[1] for other in points.values()
            )
        ]


def partly_hidden(scores: Scores) -> list[str]:
    """The attributes with a group that is large enough to assess, but whose rates are hidden."""
    assessed = (group for group in scores.groups if not group.too_small_for)
    return list(dict.fromkeys(g.attribute for g in assessed if g.tpr is None or g.fpr is None))


def group_into_boards(results: Sequence[Result]) -> list[Board]:
    """Real boards come first. Of several boards of one task, the fullest takes the plain file name."""
    tasks: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        tasks[slug(result.dataset, result.task, result.level)][board_key(result)].append(result)
    boards = []
    for stem, variants in sorted(tasks.items()):
        keys = sorted(variants, key=lambda key: (-len(variants[key]), key))
        settings = {key: flat_conditions(variants[key][0]) for key in keys}
        for key in keys:
            differing = (
                f"{name} {value}"
                for name, value in settings[key].items()
                if any(other.get(name) != value for other in settings.values())
            )
            boards.append(
                Board(variants[key], stem if key == keys[0] else f"{stem}.{key}", ", ".join(differing))
            )
    return sorted(boards, key=lambda board: board.cohort.simulated)


def flat_conditions(result: Result) -> dict[str, str]:
    """What a board's rows share, with settings under the names that `--set` gives them."""
    shared = conditions(result)
    flat = {
        name: shared[name]
        for name in (*SHARED_OPTIONS, "operating_point", "format")
        if shared[name] is not None
    }
    for owner, settings in {
        "dataset": shared["rules"],
        "prepare": shared["prepare"],
        **shared["metrics"],
    }.items():
        flat |= {f"{owner}.{key}": value for key, value in sorted(settings.items())}
    flat["cohort"] = shared["cohort"][:12]
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in flat.items()
    }


def _merit(scores: Scores, metric: str) -> float | None:
    """The metric's value, signed so that more is better."""
    score = scores.metrics.get(metric)
    if score is None or score.value is None:
        return None
    return score.value if score.higher_is_better else -score.value
