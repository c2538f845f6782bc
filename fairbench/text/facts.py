"""Finds small changes that alter what a note says: a unit, an opposite, a value given to another thing."""

import re
from collections import defaultdict
from collections.abc import Iterable

_UNIT_SPELLINGS = """
mcg ug µg μg microgram; mg milligram; g gm gram; kg kilogram; lb pound; ml cc milliliter millilitre;
l liter litre; meq; mmol; unit u iu; mm millimeter millimetre; cm centimeter centimetre; inch inches;
ft foot feet; mph; sec second; min minute; h hr hour; d day; wk week; mo month; y yr year; % percent
"""
_UNITS = {name: group.split()[0] for group in _UNIT_SPELLINGS.split(";") for name in group.split()}
_QUANTITY = re.compile(r"(\d[\d.]*+)[-\s]?([^\W\d]+|%)")
_FILLERS = r"(?:(?:of|was|were|is|are|at|to|about|rate|level|count)\s+){0,3}"
_LABELLED_NUMBER = re.compile(rf"\b([^\W\d]{{2,}}+\d?)[\s:=]+{_FILLERS}(\d+(?:[./]\d+)*)")
_SIDED_THING = re.compile(r"\b(left|right) ([^\W\d]{3,})")

_CONTRASTS = """
benign / malignant cancerous; normal unremarkable / abnormal; positive / negative; acute / chronic
increased increasing rising rose elevated raised high higher / decreased decreasing reduced lowered low
improved improving better / worse worsened worsening deteriorated deteriorating; open / closed
mild minimal slight / moderate / severe; upper / lower; proximal / distal; anterior / posterior
medial / lateral; internal / external; unilateral / bilateral; before / after; above / below
started began resumed / stopped discontinued held; partial / complete; small / large; alive / dead died
daily / weekly / monthly / hourly; once / twice; oral orally po / iv intravenous; systolic / diastolic
"""
_CONTRAST = {
    word: (group, side)
    for group, sides in enumerate(re.split(r"[;\n]", _CONTRASTS))
    for side, words in enumerate(sides.split("/"))
    for word in words.split()
}
_PREFIXED = re.compile(r"(non|un|ab|dis|ir|in|a|hyper|hypo|tachy|brady|pre|post)(\w{5,})")


def changes_a_fact(old: str, new: str, old_words: set[str], new_words: set[str]) -> bool:
    """Both texts are in lower case and their usual wording."""
    return (
        _has_an_opposite(old_words - new_words, new_words - old_words)
        or _is_reassigned(_quantities(old), _quantities(new))
        or _is_reassigned(_LABELLED_NUMBER.findall(old), _LABELLED_NUMBER.findall(new))
        or _is_reassigned(_sides(old), _sides(new))
    )


def _has_an_opposite(lost: set[str], gained: set[str]) -> bool:
    return _is_reassigned(_poles(lost), _poles(gained))


def _poles(words: set[str]) -> list[tuple[object, object]]:
    """Each word as a scale and its place on it: "unstable" is "stable" at "un", and "stable" at nothing."""
    poles: list[tuple[object, object]] = []
    for word in words:
        poles.append(_CONTRAST.get(word, (word, "")))
        if prefixed := _PREFIXED.fullmatch(word):
            poles.append((prefixed[2], prefixed[1]))
    return poles


def _quantities(text: str) -> list[tuple[str, str]]:
    units = (
        (number, _UNITS.get(word.removesuffix("s"), _UNITS.get(word)))
        for number, word in _QUANTITY.findall(text)
    )
    return [(number, unit) for number, unit in units if unit]


def _sides(text: str) -> list[tuple[str, str]]:
    return [(thing, side) for side, thing in _SIDED_THING.findall(text)]


def _is_reassigned(old: Iterable[tuple[object, object]], new: Iterable[tuple[object, object]]) -> bool:
    """Whether something that both texts give a value has, in the new one, a value that it had not."""
    values = defaultdict(set)
    for thing, value in old:
        values[thing].add(value)
    return any(thing in values and value not in values[thing] for thing, value in new)
