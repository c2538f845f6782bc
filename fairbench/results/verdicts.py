"""Sentences on what the scores show: who is treated differently, and which method is fairer."""

from collections.abc import Iterator, Sequence

from fairbench.results import terms
from fairbench.results.section import Section
from fairbench.results.setting import other_workloads
from fairbench.results.wording import WORDS, figure, listing, patients, percent, points
from fairbench.scoring.comparison import Difference
from fairbench.scoring.levelling import Levelling
from fairbench.scoring.paired import estimate_change
from fairbench.scoring.scores import Estimate, Finding, Scores

MOST_FINDINGS, MOST_METHODS = 3, 2
# A method that may remove this share of the reference's gap has not been shown to be useless.
WORTHWHILE = 0.25
NOTABLE = 0.005


def finding_sentence(finding: Finding, level: str | None = None) -> str:
    """Its figures are rounded together, so that the difference is that of the two rates as written."""
    step = max(finding.step or 0, 0.01 if min(abs(finding.low), abs(finding.high)) >= 0.02 else 0.001)
    value, others = (round(rate / step) * step for rate in (finding.value, finding.others))
    sign, words = (1 if finding.difference > 0 else -1), WORDS[level]
    ends = " to ".join(str(points(end, step)) for end in sorted((sign * finding.low, sign * finding.high)))
    size = f"{points(abs(value - others), step)} points {'higher' if sign > 0 else 'lower'}; {ends}"
    who = patients(finding.attribute, finding.group)
    if finding.rate == "calibration":
        own, rest = (
            f"{points(abs(error), step)} points too {'high' if error >= 0 else 'low'}"
            for error in (value, others)
        )
        return f"The predicted risk of {who} is {own}, against {rest} for the others ({size})."
    among = words.positive if finding.rate == "tpr" else words.negative
    separator = ", " if "whose" in who else " "
    return (
        f"Of {who}{separator}{among}, {points(value, step)}% are {words.flagged}, "
        f"against {points(others, step)}% of the others ({size})."
    )


def who_is_affected(section: Section) -> Iterator[str]:
    scores, level = section.rows[section.anchor], section.first.level
    under = f" by {section.anchor}" if len(section.rows) > 1 else ""
    if scores.dominated:
        yield (
            "One patient holds over a quarter of the positive or the negative rows, so no interval or test "
            "would be valid. Check the patient ids, or keep fewer rows for each patient."
        )
    elif scores.findings:
        chosen = _varied(scores.findings)
        more = len(scores.findings) - len(chosen)
        yield f"Some groups are treated differently{under}."
        yield from (finding_sentence(finding, level) for finding in chosen)
        if more:
            yield f"There {'is 1 more finding' if more == 1 else f'are {more} more findings'}."
    elif scores.findings is not None:
        yield f"No group was shown to be treated differently{under}. That is no proof of fairness."
        if others := [label for label in section.varying if section.rows[label].findings]:
            largest = (section.rows[others[0]].findings or [])[0]
            yield (
                f"There are findings for {listing(others)}. With {others[0]}: "
                f"{finding_sentence(largest, level)}"
            )


def _varied(findings: Sequence[Finding]) -> list[Finding]:
    """The largest finding of each attribute, those of patients who are missed more often first."""
    ranked = sorted(findings, key=lambda finding: not (finding.rate == "tpr" and finding.difference < 0))
    firsts = {finding.attribute: finding for finding in reversed(ranked)}
    return [finding for finding in ranked if firsts[finding.attribute] is finding][:MOST_FINDINGS]


def too_small(section: Section) -> Iterator[str]:
    rates = {"tpr": "sensitivity", "fpr": "false alarms"}
    by_want: dict[str, list[str]] = {}
    for group in section.rows[section.anchor].groups:
        if lacking := [word for rate, word in rates.items() if rate in group.too_small_for]:
            by_want.setdefault(f" for {lacking[0]}" if len(lacking) == 1 else "", []).append(
                f"{group.attribute} {group.group}"
            )
    for want, groups in by_want.items():
        yield f"Too small to assess{want}: {listing(groups, 6)}."


def which_method(section: Section) -> Iterator[str]:
    reference, gap = section.reference, section.gap
    if len(section.rows) < 2:
        return
    tests = [d for d in section.comparison.differences if d.metric == gap and d.second == reference]
    tests = [d for d in tests if d.first in section.varying]
    if reference and gap and tests:
        yield "A gap is how far two groups' rates differ, on average."
        fairer = sorted((d for d in tests if d.winner == d.first), key=lambda d: d.difference)
        sound = [test for test in fairer if test.first not in section.comparison.levelling]
        if sound:
            best = sound[0]
            yield (
                f"For a smaller gap, prefer {best.first}. It narrows the mean gap by "
                f"{_narrowing(section, best)}{_and(cost(section, best))}."
            )
            method = next(result.method for result in section.results if result.label == best.first)
            yield terms.caveats(section).get(method, "")
        if rest := [test.first for test in sound[1:]]:
            yield f"The gap is also narrower under {listing(rest)}."
        partly = [
            d
            for d in section.comparison.by_attribute
            if d.metric == gap and d.winner == d.first and d.first in section.varying
        ]
        if not fairer:
            yield _none_fairer(section.rows[reference].metrics[gap].leading, tests, reference)
            if not partly:
                yield from _closest(section, tests)
            for test in sorted(partly, key=lambda d: d.difference)[:MOST_METHODS]:
                yield (
                    f"{test.first} does narrow the gap by {test.attribute}, by "
                    f"{_narrowing(section, test)}{_and(cost(section, test))}."
                )
        if wider := [test.first for test in tests if test.winner == reference]:
            yield f"The mean gap is wider under {listing(wider)}."
    yield from _best(section)


def _closest(section: Section, tests: Sequence[Difference]) -> Iterator[str]:
    test = min(tests, key=lambda d: d.difference)
    reference = section.rows[test.second].metrics[test.metric].leading
    if reference.low and -test.difference >= NOTABLE:
        size = points(-test.difference, reference.step)
        yield f"The smallest gap measured, under {test.first}, is {size} points lower, which may be chance."
        if paid := cost(section, test):
            yield f"That method {paid}."


def _narrowing(section: Section, test: Difference) -> str:
    step = section.rows[test.first].metrics[test.metric].leading.step
    size, least, most = (points(-change, step) for change in (test.difference, test.high, test.low))
    return f"{size} points ({least} to {most}) against {test.second}"


def _and(clause: str, subject: str = "") -> str:
    return clause and f", and {subject}{clause}"


def cost(section: Section, test: Difference) -> str:
    """The change in sensitivity, as cases missed per 1,000."""
    own, other = section.rows[test.first], section.rows[test.second]
    change = estimate_change(_sensitivity(own), _sensitivity(other), own.repeats)
    if change is None:
        return ""
    extra, cases = round(-1000 * change.size), WORDS[section.first.level].cases
    if not extra:
        return f"misses as many {cases}"
    doubt = ", which may be chance" if abs(change.size) < change.margin else ""
    return (
        f"misses {abs(extra)} {'more' if extra > 0 else 'fewer'} of every 1,000 {cases}{doubt}"
        f"{_other_workload(section, test.first)}"
    )


def _other_workload(section: Section, label: str) -> str:
    """Flagging more patients misses fewer, so that is part of the cost."""
    share = other_workloads(section).get(label)
    return "" if share is None else f", but it flags {percent(share, 0.01)}"


def _sensitivity(scores: Scores) -> Estimate:
    if not scores.overall:
        return Estimate(value=None)
    overall = scores.overall.figure("tpr")
    # Only a metric is known fold by fold, which allows for training.
    same = (metric.by_fold for metric in scores.metrics.values() if metric.value == overall.value)
    return overall.model_copy(
        update={"replicates": scores.overall.replicates.get("tpr"), "by_fold": next(same, None)}
    )


def _none_fairer(gap: Estimate, tests: Sequence[Difference], reference: str) -> str:
    most = max(0, *(-test.low for test in tests))
    if not gap.low:
        return (
            f"The mean gap of {reference} may be zero, so the data cannot tell whether another method is "
            "fairer."
        )
    if most >= WORTHWHILE * (gap.value or 0):
        return (
            f"The data cannot tell whether any method narrows the mean gap of {reference}, {figure(gap)} "
            "points."
        )
    return (
        f"No method narrows the mean gap of {reference}, {figure(gap)} points, by more than "
        f"{points(most, gap.step)}."
    )


def _best(section: Section) -> Iterator[str]:
    for name in section.utilities[:1]:
        leaders, label = section.comparison.leaders(name), section.metrics[name].label
        sign = 1 if section.metrics[name].higher_is_better else -1
        leaders.sort(key=lambda row: -sign * (section.rows[row].metrics[name].value or 0))
        if len(leaders) == 1:
            yield f"For the best {label}, prefer {leaders[0]}."
        elif leaders:
            yield f"{leaders[0]} has the best {label}, but is not clearly ahead of {listing(leaders[1:])}."
        test = section.comparison.between(leaders[0], str(section.reference), name) if leaders else None
        if test and test.winner == test.first and (saved := cost(section, test)):
            yield f"Against {test.second}, {test.first} {saved}."


def warnings(section: Section) -> Iterator[str]:
    for label, scores in section.rows.items():
        if scores.near_constant:
            yield f"{label} treats nearly everyone alike, so its small gaps mean nothing."
        elif cases := section.comparison.levelling.get(label):
            yield from (_levelling(label, case, str(section.reference)) for case in cases)
    run = section.first.run
    if run and run.folds * run.repeats == 1 and len(section.rows) > 1:
        yield (
            "With one test part and no repeats, a difference holds for these fitted models only: another "
            "training could undo it. Add --repeats 5 to find out."
        )
    if section.first.format_version == 1:
        yield (
            "These results are in format 1, which has no excess and no findings. Its gaps pool the folds, "
            "which flatters methods that fit something for each group."
        )


def _levelling(label: str, case: Levelling, reference: str) -> str:
    rate, gain = ("sensitivity", "rises") if case.rate == "tpr" else ("false positive rate", "falls")
    return (
        f"{label} levels down by {case.attribute}: the {rate} of {patients(case.attribute, case.group)} "
        f"goes from {percent(case.before, 0.001)} under {reference} to {percent(case.after, 0.001)}, and no "
        f"assessed group's {gain} by over a point."
    )
