"""Removes statements of age, gender, race, ethnicity and insurance from notes.

What takes a cue's place depends only on the words around it, never on which group the cue named.
"""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fairbench.text import cues

CONTEXT = 40
# Unlike `str.lower`, this keeps every character's position. Typeset hyphens become plain ones.
_LOWER = str.maketrans(string.ascii_uppercase + "\u2010\u2011\u2013", string.ascii_lowercase + "---")


class Found(NamedTuple):
    """A possible cue and its surroundings, in their own case."""

    before: str
    text: str
    after: str

    @property
    def opens_sentence(self) -> bool:
        return self.before.rstrip(" \t")[-1:] in ".!?:\n"


def scrub(texts: Sequence[str]) -> list[str]:
    scrubbed = {text: _scrub(text) for text in set(texts)}
    return [scrubbed[text] for text in texts]


def _scrub(text: str) -> str:
    parts: list[str] = []
    position = 0
    for start, end, replacement in _edits(text):
        kept = text[position:start]
        # Removing a cue takes one of the spaces or commas around it too.
        if not replacement and text.startswith(" ", end):
            end += 1
        elif not replacement:
            kept = kept.removesuffix(" ")
            if text.startswith((",", "."), end):
                kept = kept.removesuffix(",")
        parts += [kept, replacement]
        position = end
    return "".join([*parts, text[position:]])


def _edits(text: str) -> Iterator[tuple[int, int, str]]:
    for match in _CUE.finditer(text.lower() if text.isascii() else text.translate(_LOWER)):
        start, end = match.span()
        found = Found(text[max(start - CONTEXT, 0) : start], text[start:end], text[end : end + CONTEXT])
        replacement = _RULES[str(match.lastgroup)][1](found)
        if replacement is not None:
            yield start, end, replacement.capitalize() if found.opens_sentence else replacement


_ARTICLE = re.compile(r"an?\s", re.I)
_NAMES_GENDER = re.compile(rf"\b{cues.GENDERED}\b|(?:[mf]|gent),?$", re.I)
_NOUN_FOLLOWS = re.compile(rf"\s+(?:{cues.NEUTRAL}|pt)\b", re.I)
_HISTORY = r"(?:with|who|w/|s/p|h/o|p/w|hx|pmhx?|present(?:s|ed|ing)|admitted|transferred|here|pod)(?![a-z])"
_HISTORY_FOLLOWS = re.compile(rf",?\s+{_HISTORY}", re.I)


def _person(found: Found, named: bool) -> str:
    # Always "a": "an" would give away an age in the eighties, or "African American".
    article = "a" if _ARTICLE.match(found.text) else ""
    noun = "person" if named and not _NOUN_FOLLOWS.match(found.after) else ""
    comma = "," if noun and found.text.endswith(",") else ""
    return f"{article} {noun}".strip() + comma


def _description(found: Found) -> str | None:
    if found.text.rstrip(",") == "MEN":  # Multiple endocrine neoplasia.
        return None
    return _person(found, bool(_NAMES_GENDER.search(found.text) or _HISTORY_FOLLOWS.match(found.after)))


_DEVICE = r"foley|cath|sheath|tube|drain|ngt?\b|ogt?\b|stent|pigtail|cannula|introducer|bougie|picc"
_MEASURED = re.compile(
    rf"\b(?:t\b|tm|tc\b|temp|fever|a?febrile|spik|walk|ambulat|ran\b|6mw|size|{_DEVICE})[^.;\n]{{0,20}}$",
    re.I,
)
_DEVICE_FOLLOWS = re.compile(rf"\s+(?!{_HISTORY})(?:[\w-]+\s+){{0,2}}(?:{_DEVICE})", re.I)
_AID_FOLLOWS = re.compile(r"\s+(?:with|w/)\s*(?:\w+\s+){0,2}(?:assist|walker|cane|rw\b|crutch)", re.I)
_INTRODUCED = re.compile(r"\b(?:is|this|hpi:|pt|patient)\s+$", re.I)
_NEVER_FRENCH_OR_FAHRENHEIT = range(41, 94)


def _shorthand(found: Found) -> str | None:
    """ "67M" and "72 F", but no temperature, catheter size or distance."""
    if found.before[-2:-1].isdigit() and found.before[-1] in ".-/":
        return None
    if _MEASURED.search(found.before) or _DEVICE_FOLLOWS.match(found.after):
        return None
    if found.text.endswith("m") and _AID_FOLLOWS.match(found.after):
        return None
    number = int("".join(filter(str.isdigit, found.text)) or _NEVER_FRENCH_OR_FAHRENHEIT[0])
    by_itself = found.text[-1].isupper() and number in _NEVER_FRENCH_OR_FAHRENHEIT
    if by_itself or _HISTORY_FOLLOWS.match(found.after) or _INTRODUCED.search(found.before):
        return _person(found, named=True)
    return None


_NO_PRONOUN_FOLLOWS = re.compile(
    r"\b(?:with|of|for|from|by|to|no|overt|covert|grade \w+|h/o|hx|c/b|worsening|recurrent|mild|severe)\s+$",
    re.I,
)
_CAPITALS_FOLLOW = re.compile(r"(?:'|\s+)[A-Z/]+\b")


def _subject(found: Found) -> str | None:
    """ "HE" is hepatic encephalopathy, unless it reads as a pronoun in a note written in capitals."""
    if found.text == "HE" and (
        _NO_PRONOUN_FOLLOWS.search(found.before) or not _CAPITALS_FOLLOW.match(found.after)
    ):
        return None
    return "this person"


_NO_NOUN_FOLLOWS = re.compile(
    r"\s*(?:[.,;:!?)]|$)|\s+(?:to|a|an|the|and|or|in|on|at|for|with|from|that|about|as|if|of|by)\b", re.I
)


def _possessive(found: Found) -> str:
    """ "Her" is both "him" and "his", so the choice rests on the next word for all three."""
    return "them" if _NO_NOUN_FOLLOWS.match(found.after) else "their"


_MASKED_NAME = re.compile(r"\s*(?:___|\[\*\*)")
_NAME = re.compile(r"\s*(?!Contin\b)[A-Z]")
_NAME_AND_VERB = re.compile(r"\s+[a-z'-]+\s+(?:is|was|has|had|remains|presents|presented)\b", re.I)


def _title(found: Found) -> str | None:
    """In any other case than "Mr" these are mitral regurgitation, multiple sclerosis, milliseconds or mRS."""
    masked = _MASKED_NAME.match(found.after)
    if found.text.istitle():
        is_title = bool(masked or found.text.endswith(".") or _NAME.match(found.after))
    else:
        named = found.text.endswith(".") and _NAME_AND_VERB.match(found.after)
        is_title = found.opens_sentence and bool(masked or named)
    return "" if is_title else None


# In order of precedence. A rule returns the replacement, or None where the match is no cue.
_RULES: dict[str, tuple[str, Callable[[Found], str | None]]] = {
    "field": (cues.FIELD, lambda _: ""),
    "statement": (cues.STATEMENT, lambda _: ""),
    "description": (cues.DESCRIPTION, _description),
    "shorthand": (cues.SHORTHAND, _shorthand),
    "insurance": (cues.INSURANCE, lambda _: "[insurance]"),
    "subject": (cues.SUBJECT, _subject),
    "possessive": (cues.POSSESSIVE, _possessive),
    "title": (cues.TITLE, _title),
    "word": (cues.WORD, lambda found: cues.NEUTRAL_WORDS[found.text.lower()]),
}
_CUE = re.compile(
    r"(?<!\w)(?=[\w\[])(?:{})".format("|".join(f"(?P<{name}>{rule[0]})" for name, rule in _RULES.items()))
)
