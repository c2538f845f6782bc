"""Results that may be ranked together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairbench.results.schema import CohortSummary, Result
from fairbench.results.section import Section
from fairbench.results.storage import SHARED_OPTIONS, board_key, conditions, slug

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
    def title(self) -> str:
        remarks = ", ".join(filter(None, ["SIMULATED" if self.cohort.simulated else "", self.variant]))
        return f"{self.section.name} ({remarks})" if remarks else self.section.name

    @cached_property
    def section(self) -> Section:
        """Its rows, best first by utility. Nothing is ranked by its gap."""
        utilities = Section(self.results).utilities

        def order(result: Result) -> tuple[Any, ...]:
            merits = (_merit(result, name) for name in utilities)
            # A rule ties with the method whose scores it reads, and follows it.
            built_on = len(result.run.plugins) if result.run else 0
            return (*((merit is None, -(merit or 0)) for merit in merits), built_on, result.label)

        return Section(sorted(self.results, key=order))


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
                _condition(name, value)
                for name, value in settings[key].items()
                if any(other.get(name) != value for other in settings.values())
            )
            boards.append(
                Board(variants[key], stem if key == keys[0] else f"{stem}.{key}", ", ".join(differing))
            )
    return sorted(boards, key=lambda board: board.cohort.simulated)


def _condition(name: str, value: str) -> str:
    if name == "trials":
        return "untuned" if value == "0" else f"tuned in {value} trials"
    return f"{name} {value or 'none'}"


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


def _merit(result: Result, metric: str) -> float | None:
    """The metric's value, signed so that more is better."""
    score = result.scores.metrics.get(metric)
    if score is None or score.value is None:
        return None
    return score.value if score.higher_is_better else -score.value
