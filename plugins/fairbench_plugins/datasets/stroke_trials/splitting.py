"""Splits eligibility text into criteria that can each be judged alone.

A patient must meet every inclusion and no exclusion. So alternative inclusions make one criterion, and so do
exclusions that hold only together.
"""

import re
from collections import deque
from dataclasses import replace
from itertools import takewhile

from fairbench_plugins.datasets.stroke_trials import phrases
from fairbench_plugins.datasets.stroke_trials.outline import Item, Section, listed, outline

MOST_UNMARKED_SUB_ITEMS = 4
LONGEST_COHORT_NAME = 8
NO_HEADINGS = "are not all under 'Inclusion Criteria' and 'Exclusion Criteria' headings on lines of their own"
_BURIED_HEADING = re.compile(r"exclusion criteria[^.]{0,60}:", re.IGNORECASE)
# What ties an item to its neighbour. A small "and" is only the grammar of a list.
_TIES = {"inclusion": "(?i:or|and/or)", "exclusion": "AND"}


class UnclearError(Exception):
    """Completes the sentence "The criteria ..."."""


def split_criteria(text: str) -> dict[str, list[str]]:
    """The inclusions and the exclusions."""
    unplaced, *sections = outline(text)
    if unplaced.items:
        raise UnclearError(NO_HEADINGS)
    criteria = {
        kind: _of_kind(kind, [section for section in sections if section.kind == kind]) for kind in _TIES
    }
    buried = not criteria["exclusion"] and any(map(_BURIED_HEADING.search, criteria["inclusion"]))
    if buried or not any(criteria.values()):
        raise UnclearError(NO_HEADINGS)
    plain = "".join(str(section.kind)[0] for section in sections if section.items and not section.qualifier)
    if re.search("ie+i", plain):
        raise UnclearError("begin again after the exclusions, as for a second cohort")
    return criteria


def _of_kind(kind: str, sections: list[Section]) -> list[str]:
    named = [section.qualifier for section in sections if _names_cohort(section.qualifier)]
    named += [name for section in sections for item in section.items if (name := _cohort_of(item))]
    cohorts = list(dict.fromkeys(name.lower().strip(": ") for name in named))
    if len(cohorts) > 1:
        raise UnclearError(f"differ between cohorts ({cohorts[0]!r} and {cohorts[1]!r})")
    criteria = []
    for section in sections:
        found = _criteria(kind, section.items)
        if len(sections) > 1 and _names_cohort(section.qualifier):
            found = [f"{section.qualifier}: {text}" for text in found]
        criteria += found
    return criteria


def _names_cohort(qualifier: str) -> bool:
    return not phrases.is_boilerplate(qualifier)


def _cohort_of(item: Item) -> str | None:
    name = item.lead or item.text
    is_label = item.lead or not item.marker or name.endswith(":")
    is_short = len(name.split()) <= LONGEST_COHORT_NAME and not name.endswith(".")
    return name if is_label and is_short and phrases.COHORT.search(name) else None


def _criteria(kind: str, items: list[Item]) -> list[str]:
    criteria: list[str] = []
    rest = deque(_tied(kind, [item for item in items if not phrases.NOTHING.fullmatch(item.text)]))
    while rest:
        item = rest.popleft()
        if criteria and not item.marker and re.match(r"(?i)\(?note\b", item.text):
            criteria[-1] += f" {item.text}"
        elif _is_label(item, rest):
            criteria += _under_label(kind, item, rest)
        else:
            criteria.append(item.text)
    return criteria


def _tied(kind: str, items: list[Item]) -> list[Item]:
    """Joins the items on either side of a tie, and drops any other lone "and" or "or"."""
    tie, joined = _TIES[kind], list[Item]()
    for item in items:
        if joined and (re.search(rf"\b{tie}\W*$", joined[-1].text) or re.match(rf"\W*{tie}\b", item.text)):
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text} {item.text}", tied=True)
        elif not re.fullmatch(r"(?i)\W*(?:and|or|and/or)\W*", item.text):
            joined.append(item)
    return joined


def _is_label(item: Item, rest: deque[Item]) -> bool:
    """Whether it only introduces what follows."""
    if item.lead:
        return False
    if item.text.endswith(":") or phrases.ANNOUNCING.search(item.text):
        return True
    heads_a_list = bool(rest) and not item.marker and rest[0].marker is not None
    return heads_a_list and bool(phrases.TOPIC.fullmatch(item.text) or _cohort_of(item))


def _under_label(kind: str, label: Item, rest: deque[Item]) -> list[str]:
    """The criteria that a label introduces, which are taken from the start of `rest`."""
    text = label.text.rstrip(":. ")
    if kind == "inclusion" and not label.marker and phrases.EXCLUDING.search(text):
        raise UnclearError(NO_HEADINGS)
    negated = kind == "inclusion" and phrases.NEGATED.search(text)
    as_one = negated or (phrases.ALTERNATIVES if kind == "inclusion" else phrases.ALL_TOGETHER).search(text)
    if not as_one and phrases.is_boilerplate(text):
        return []

    run = list(takewhile(lambda item: item.marker == rest[0].marker and not item.text.endswith(":"), rest))
    if not run:
        if as_one and rest:
            raise _no_end(text)
        return [] if phrases.TOPIC.fullmatch(text) else [text]
    if run[0].marker != label.marker:
        # The list is marked off from its label, so its end is plain.
        texts = [rest.popleft().text for _ in run]
        if as_one and rest and rest[0].marker == run[0].marker and not label.marker:
            raise _no_end(text)
        if as_one or label.marker:
            return [listed([f"{text}:", *texts])]
        return [f"{text}: {each}" for each in texts]

    count = _unmarked_sub_items(run)
    if count is None and (as_one or kind == "exclusion"):
        raise _no_end(text)
    # Inclusions that must all hold mean the same wherever their list ends.
    return [listed([f"{text}:", *(rest.popleft().text for _ in range(count or 1))])]


def _unmarked_sub_items(run: list[Item]) -> int | None:
    """How many of these belong to a label that is marked just as they are, or None if that is unclear."""
    open_ended = len(list(takewhile(lambda item: item.text.endswith((",", ";")), run)))
    # "A, B or C" ends with its "or", and otherwise with its first item that no comma or semicolon follows.
    last_tied = next((place for place, item in enumerate(run[: open_ended + 1]) if item.tied), None)
    if last_tied is not None:
        return last_tied + 1
    count = min(open_ended + 1, len(run)) if open_ended else len(run)
    too_many = not open_ended and count > MOST_UNMARKED_SUB_ITEMS
    return None if too_many or any(phrases.STANDS_ALONE.search(item.text) for item in run[1:count]) else count


def _no_end(label: str) -> UnclearError:
    return UnclearError(f"do not show where the list under {label[:60]!r} ends")
