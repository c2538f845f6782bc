"""Sentences on what was done: the task, who was tested, and who is flagged."""

from collections.abc import Iterator

from fairbench.protocol.operating_points import OperatingPoint
from fairbench.results.section import Section
from fairbench.results.wording import capitalised, listing, percent
from fairbench.scoring.scores import GroupScore

SAME_SHARE = 0.01


def task(section: Section) -> str:
    first = section.first
    if not (first.cohort and first.run):
        return ""
    cohort, run, overall = first.cohort, first.run, first.scores.overall
    what = f"The task: {cohort.task[:1].lower()}{cohort.task[1:].rstrip('.')}. " if cohort.task else ""
    about = "about " if first.scores.banded else ""
    who = f"{about}{cohort.patients:,} patients" if cohort.patients else "its patients"
    if overall and overall.rows and overall.events is not None:
        unit = f"pairs of a patient and a {first.level}" if first.level else "records"
        who = f"{about}{overall.rows:,} {unit}, {overall.events:,} of them positive"
    how = {
        "folds": f"by models that never saw those patients ({run.folds} folds)",
        "site": f"at sites that their model never saw ({run.folds} folds)",
        "time": "which are the latest patients'",
        "given": "which are the dataset's own test part",
    }[run.split]
    repeated = f" The study was run {run.repeats} times over." if run.repeats > 1 else ""
    return f"{what}Tested on {who}, {how}.{repeated}"


def operating_point(section: Section) -> Iterator[str]:
    first = section.first
    text, threshold = first.decisions.operating_point, first.decisions.threshold
    if first.level:
        yield "Each criterion gets its likeliest class."
        return
    usual = [result for result in section.results if not result.decisions.own]
    expected = None
    if usual and text:
        point = OperatingPoint.parse(text)
        if first.run:
            crossed = any(result.decisions.cross_fitted for result in usual)
            yield f"{capitalised(_rule(point, 'training', crossed))} (operating point {point})."
        else:
            cuts = [f"{cut:.4g}" for result in usual if (cut := result.decisions.threshold) is not None]
            at = f", threshold {listing(dict.fromkeys(cuts))}" if cuts and point.rule != "risk" else ""
            yield f"{capitalised(_rule(point, 'the audited rows', False))} (operating point {point}{at})."
            if point.rule == "prevalence" or point.searches_labels:
                yield "The threshold is derived from the audited labels, so new patients may fare worse."
        expected = point.target if point.rule == "flagged" else None
    elif threshold is not None:
        yield f"A score of {threshold:g} or more is flagged."
    yield from _shares(section, expected)


def _rule(point: OperatingPoint, source: str, cross_fitted: bool) -> str:
    if point.rule == "prevalence":
        return f"the riskiest are flagged, as many as had the outcome in {source}"
    if point.rule == "flagged":
        return f"the highest {100 * point.target:g}% of scores are flagged"
    if point.rule == "risk":
        return f"a risk of {100 * point.target:g}% or more is flagged"
    aim = "has the best F1" if point.rule == "f1" else f"finds {100 * point.target:g}% of the events"
    return f"the threshold {aim} in {source}" + (", on cross-fitted scores" if cross_fitted else "")


def shares_flagged(section: Section) -> dict[str, GroupScore]:
    known = {label: scores.overall for label, scores in section.rows.items()}
    return {
        label: overall for label, overall in known.items() if overall and overall.selection_rate is not None
    }


def workloads_differ(section: Section) -> bool:
    """Whether the rows, near-constant ones aside, flag different shares or decide for themselves."""
    overall = shares_flagged(section)
    shares = [overall[label].selection_rate or 0 for label in section.varying if label in overall]
    own = any(result.decisions.own for result in section.results)
    return (
        bool(shares) and not section.first.level and (own or round(max(shares) - min(shares), 9) > SAME_SHARE)
    )


def other_workloads(section: Section) -> dict[str, float]:
    """The share flagged by each row, near-constant ones aside, that flags more or fewer than the anchor."""
    shares = {label: overall.selection_rate or 0 for label, overall in shares_flagged(section).items()}
    if section.first.level or section.anchor not in shares:
        return {}
    return {
        label: share
        for label, share in shares.items()
        if label in section.varying and round(abs(share - shares[section.anchor]), 9) > SAME_SHARE
    }


def _shares(section: Section, expected: float | None) -> Iterator[str]:
    others, anchor = other_workloads(section), shares_flagged(section).get(section.anchor)
    if own := [result.label for result in section.results if result.decisions.own]:
        yield f"{listing(own)} {'has a rule of its' if len(own) == 1 else 'have rules of their'} own."
    if not anchor:
        return
    share = anchor.selection_rate or 0
    written = percent(share, anchor.steps.get("selection_rate"))
    if others:
        rest = listing(f"{label} {percent(other, 0.01)}" for label, other in others.items())
        yield (
            f"{section.anchor} flags {written} but {rest}. Flagging more raises sensitivity and often the "
            "gaps."
        )
    elif expected is None or abs(share - expected) > SAME_SHARE:
        yield f"That flags {written}."


def drift(section: Section) -> Iterator[str]:
    """What a threshold fixed on the training part would flag among the new patients."""
    result = next(result for result in section.results if result.label == section.anchor)
    if (carried := result.decisions.carried) and carried.value is not None:
        value, low, high = (
            percent(share or 0, carried.step) for share in (carried.value, carried.low, carried.high)
        )
        yield (
            f"With the threshold fixed on the training part, {result.label} would flag {value} ({low} to "
            f"{high})."
        )
