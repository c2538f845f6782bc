"""The form in which a result may leave the machine. docs/privacy.md explains the rules."""

from collections.abc import Iterator

import numpy as np

from fairbench.results.schema import CohortSummary, Decisions, GroupSize, Result
from fairbench.scoring.banding import WIDTH, band
from fairbench.scoring.rounding import SMALL_GROUPS
from fairbench.scoring.scores import Estimate, Scores
from fairbench.support.errors import UserError


def publish(result: Result) -> Result:
    """Open results stay as they are, and so do those that are published already."""
    if result.open or result.scores.banded or result.format_version == 1:
        return result
    if (scores := result.scores.for_publication) is None:
        raise UserError(
            "These scores are exact and were not made for publication. Give the audit `report=` or "
            "`figures=`."
        )
    cohort, decisions = (
        result.cohort and _cohort(result.cohort),
        _decisions(result.decisions, result.scores, scores),
    )
    return result.model_copy(update={"scores": scores, "cohort": cohort, "decisions": decisions})


def exposure(result: Result) -> str | None:
    """What makes a stored result of a private cohort unfit to publish, if anything plainly does."""
    if result.open:
        return None
    if result.scores.for_publication or not (result.scores.banded or result.format_version == 1):
        return "exact figures of a cohort that is not open"
    small = any(count is not None and 1 <= count <= WIDTH for count in _counts(result))
    return f"a count from 1 to {WIDTH}" if small else None


def _cohort(cohort: CohortSummary) -> CohortSummary:
    examples, positives = _classes(cohort.examples, cohort.positives)

    def shown(count: int | None) -> int | None:
        """The cohort's size reads the same wherever it stands."""
        return examples if count == cohort.examples else _banded(count)

    return cohort.model_copy(
        update={
            "examples": examples,
            "positives": positives,
            "patients": shown(cohort.patients),
            "flow": [(step, shown(count)) for step, count in cohort.flow],
            "counts": {what: shown(count) for what, count in cohort.counts.items()},
            "left_out": {why: shown(count) for why, count in cohort.left_out.items()},
            "groups": list(_groups(cohort.groups)),
        }
    )


def _groups(groups: list[GroupSize]) -> Iterator[GroupSize]:
    for attribute in dict.fromkeys(group.attribute for group in groups):
        own = [group for group in groups if group.attribute == attribute]
        named = [group for group in own if (group.patients or group.examples or 0) > WIDTH]
        for group in named:
            examples, positives = _classes(group.examples, group.positives)
            yield GroupSize(attribute=attribute, group=group.group, examples=examples, positives=positives)
        if len(named) < len(own):
            yield GroupSize(attribute=attribute, group=SMALL_GROUPS, examples=None, positives=None)


def _classes(examples: int | None, positives: int | None) -> tuple[int | None, int | None]:
    """Examples and positives, as the scores have them: each class is banded, and the two are added."""
    classes = band(np.array([positives or 0, (examples or 0) - (positives or 0)])).astype(int)
    total, any_small = int(classes.sum()), any(0 < size < WIDTH for size in classes)
    return None if 0 < total <= WIDTH else total, None if any_small else int(classes[0])


def _banded(count: int | None) -> int | None:
    return None if count is None or 0 < count <= WIDTH else int(band(np.array(count)))


def _decisions(decisions: Decisions, exact: Scores, banded: Scores) -> Decisions:
    """A threshold that an audit derived lies between two patients' scores, so it keeps two digits."""
    threshold, carried = decisions.threshold, None
    if threshold is not None and decisions.operating_point:
        threshold = float(f"{threshold:.2g}")
    if decisions.carried and exact.overall and banded.overall and (rows := banded.overall.rows):
        shares = np.array([decisions.carried.low, decisions.carried.value, decisions.carried.high], float)
        low, value, high = (band(np.round(shares * (exact.overall.rows or 0), 6)) / rows).clip(0, 1).round(2)
        carried = Estimate(value=value, low=low, high=high, step=0.01)
    return decisions.model_copy(update={"threshold": threshold, "carried": carried})


def _counts(result: Result) -> Iterator[int | None]:
    scores = result.scores
    for group in filter(None, [*scores.groups, *scores.sites, scores.overall]):
        yield from (group.rows, group.events)
    if cohort := result.cohort:
        yield from (cohort.patients, cohort.examples, cohort.positives, *dict(cohort.flow).values())
        yield from (*cohort.counts.values(), *cohort.left_out.values())
        for size in cohort.groups:
            yield from (size.examples, size.positives, size.patients)
