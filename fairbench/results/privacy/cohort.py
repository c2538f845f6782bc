"""The published form of a cohort's summary."""

from itertools import product

from fairbench.results.privacy.cells import GroupTable, sizes_of, small
from fairbench.results.schema import CohortSummary, GroupSize


def publish_cohort(cohort: CohortSummary) -> CohortSummary:
    examples, positives = cohort.examples or 0, cohort.positives or 0
    totals: list[int] = []
    shown_examples = _show(examples, totals)
    shown_patients = _show(cohort.patients or 0, totals)
    classes_hidden = small(positives) or small(examples - positives)
    remaining = [count or 0 for _, count in cohort.flow]
    flow = _flow(remaining, totals)

    hidden = {count for count, shown in zip(remaining, flow, strict=True) if shown is None}
    # A further count may repeat a hidden figure, or the drop that leads to it.
    telling = hidden | {abs(a - b) for a, b in product(hidden, remaining)}
    if classes_hidden:
        telling |= {positives, examples - positives}
    else:
        totals += [positives, examples - positives]
    counts = {
        name: None if count and count in telling else _show(count or 0, totals)
        for name, count in cohort.counts.items()
    }
    return cohort.model_copy(
        update={
            "examples": shown_examples,
            "patients": shown_patients,
            "positives": None if classes_hidden else positives,
            "flow": [(step, count) for (step, _), count in zip(cohort.flow, flow, strict=True)],
            "counts": counts,
            "groups": _groups(cohort),
        }
    )


def _show(count: int, shown: list[int]) -> int | None:
    """The count, unless it or its difference from one already shown is small. It joins those shown."""
    if count and any(small(abs(count - other)) for other in (0, *shown)):
        return None
    shown.append(count)
    return count


def _flow(remaining: list[int], totals: list[int]) -> list[int | None]:
    # The two ends come first: the last is the cohort's size, and the first is often public already.
    order = [*remaining[-1:], *remaining[:1], *reversed(remaining)]
    shown = {count: _show(count, totals) for count in order}
    return [shown[count] for count in remaining]


def _groups(cohort: CohortSummary) -> list[GroupSize]:
    table = GroupTable(
        sizes_of({(g.attribute, g.group): (g.examples, g.positives) for g in cohort.groups}, cohort)
    )
    shown = {key: table.shown(key) for key in table.listed()}
    return [
        GroupSize(attribute=attribute, group=group, examples=examples, positives=positives)
        for (attribute, group), (examples, positives) in shown.items()
    ]
