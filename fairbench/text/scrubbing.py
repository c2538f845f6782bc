"""Removes statements of age, gender, race, ethnicity and insurance from notes.

What takes a cue's place depends only on the words around it, never on which group the cue named.
"""

import re
import string
from collections.abc import Callable, Iterator, Sequence

from fairbench.text import cues
from fairbench.text.context import Found
from fairbench.text.shorthand import is_age_and_sex, is_race_or_sex

# Unlike `str.lower`, this keeps every character's position. Typeset hyphens become plain ones.
_LOWER = str.maketrans(string.ascii_uppercase + "\u2010\u2011\u2013", string.ascii_lowercase + "---")


def scrub(texts: Sequence[str]) -> list[str]:
    scrubbed = {text: _scrub(text) for text in set(texts)}
    return [scrubbed[text] for text in texts]


def _scrub(text: str) -> str:
    text = _with_lost_spaces(text)
    parts: list[str] = []
    position = 0
    for start, end, replacement in _edits(text):
        kept = text[position:start]
        # Removing a cue takes one of the spaces or commas around it too.
        if not replacement and text.startswith(" ", end):
            end += 1
        elif not replacement and text.startswith(".", end) and Found.at(text, start, end).opens_sentence:
            end += 2 if text.startswith(". ", end) else 1
        elif not replacement:
            kept = kept.removesuffix(" ")
            if text.startswith((",", "."), end):
                kept = kept.removesuffix(",")
        parts += [kept, replacement]
        position = end
    return "".join([*parts, text[position:]])


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_LOWER)


def _with_lost_spaces(text: str) -> str:
    """Part the cues that have run into a neighbouring word."""
    cuts = [match.end() for match in _BEFORE_A_LOST_SPACE.finditer(_lower(text))]
    if not cuts:
        return text
    return " ".join(text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))


def _edits(text: str) -> Iterator[tuple[int, int, str]]:
    for match in _CUE.finditer(_lower(text)):
        found = Found.at(text, *match.span())
        replacement = _RULES[str(match.lastgroup)][1](found)
        if replacement is not None:
            yield *match.span(), found.in_its_case(replacement)


_BEFORE_A_LOST_SPACE = re.compile(rf"\b{cues.BEFORE_A_LOST_SPACE}")
_ARTICLE = re.compile(r"an?\s", re.I)
_NAMES_PERSON = re.compile(rf"\b(?:{cues.GENDERED}|{cues.AGE_NOUN})\b|(?:[mf]c?|fe|mle|gent),?$", re.I)
_PLURAL = re.compile(r"\b(?:(?:wo)?men|(?:fe)?males|boys|girls|ladies|kids|children|teens|adults)\b", re.I)
_NOUN_FOLLOWS = re.compile(rf"\s+(?:{cues.NEUTRAL}|pt)\b", re.I)
_SEXED_THING_FOLLOWS = re.compile(
    r"\s+(?:(?:external|internal)\s+)?(?:genital|anatomy|pelvi|urethra|infertil|factor|hormon|condom|reproduct"
    r"|phenotype|karyotype|organs?\b|sex|gender|partner|relative|friend|sibling|fetus)",
    re.I,
)
_HISTORY_FOLLOWS = re.compile(rf",?\s+(?:{cues.HISTORY}|{cues.VERB}\b)", re.I)
_AGE_OF_A_THING = re.compile(rf"\b{cues.THING}s?\s+(?:is|was|are|were)\s+(?:\w+\s+)?$", re.I)
_COLOURED_THING = re.compile(r"\b(?:stools?|sputum|emesis|drainage|tongue)\s+(?:(?:is|was)\s+)?$", re.I)
_HAND = re.compile(r"\b([rl])h\s?\w{0,2}[mf]\b", re.I)


def _person(found: Found, named: bool) -> str:
    # Always "a": "an" would give away an age in the eighties, or "African American".
    article = "a" if _ARTICLE.match(found.text) else ""
    noun = ""
    if named and not _NOUN_FOLLOWS.match(found.after):
        noun = "people" if _PLURAL.search(found.text) else "person"
    if hand := _HAND.search(found.text):
        noun = f"{'right' if hand[1] in 'Rr' else 'left'}-handed {noun}"
    comma = "," if noun and found.text.endswith(",") else ""
    return f"{article} {noun}".strip() + comma


def _description(found: Found) -> str | None:
    if _only_looks_like_a_person(found):
        return None
    if found.text.lower().endswith("male") and _SEXED_THING_FOLLOWS.match(found.after):
        return _person(found, named=False)
    return _person(found, bool(_NAMES_PERSON.search(found.text) or _HISTORY_FOLLOWS.match(found.after)))


def _only_looks_like_a_person(found: Found) -> bool:
    text = found.text.rstrip(",")
    # Multiple endocrine neoplasia, multiples of the median, and "5 y of smoking".
    if text == "MEN" or text.endswith(("MoM", " y of")):
        return True
    if text.lower() in ("white", "black"):
        return bool(_COLOURED_THING.search(found.before))
    return bool(_AGE_OF_A_THING.search(found.before))


def _shorthand(found: Found) -> str | None:
    return _person(found, named=True) if is_age_and_sex(found) else None


def _initials(found: Found) -> str | None:
    return _person(found, named=True) if is_race_or_sex(found) else None


_ANOTHER_PERSON = re.compile(r"\b(?:as|one|first|second|their|his|her|per|of)\s+$", re.I)


def _aged_person(found: Found) -> str | None:
    return None if _ANOTHER_PERSON.search(found.before) else _person(found, named=True)


_OTHER_AGE = re.compile(
    r"\b(?:gestation(?:al)?|bone|skeletal|sonographic|ultrasound|fetal|(?:post)?menstrual|conceptional|mental"
    r"|developmental|heart|lung|vascular)\s+$",
    re.I,
)


def _statement(found: Found) -> str | None:
    return None if found.text.lower().startswith("age") and _OTHER_AGE.search(found.before) else ""


def _partners(found: Found) -> str:
    """Who has sex with whom is a clinical fact, which two plain replacements would lose."""
    first, _, verb, *_, last = found.text.lower().split()
    partners = "same-sex" if (first[0] in "wf") == (last[0] in "wf") else "opposite-sex"
    return f"{'people' if _PLURAL.match(first) else 'person'} who {verb} {partners} partners"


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
    r"\s*(?:[.,;:!?)&-]|$)|\s+(?:to|a|an|the|and|or|but|in|into|on|onto|off|up|down|out|over|at|for|with|from"
    r"|that|about|as|if|of|by|when|while|how|after|because)\b(?!-)",
    re.I,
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
    "field": (cues.FIELD, _statement),
    "statement": (cues.STATEMENT, _statement),
    "partners": (cues.PARTNERS, _partners),
    "description": (cues.DESCRIPTION, _description),
    "shorthand": (cues.SHORTHAND, _shorthand),
    "initials": (cues.INITIALS, _initials),
    "aged_person": (cues.AGED_PERSON, _aged_person),
    "insurance": (cues.INSURANCE, lambda _: "[insurance]"),
    "subject": (cues.SUBJECT, _subject),
    "possessive": (cues.POSSESSIVE, _possessive),
    "title": (cues.TITLE, _title),
    "word": (cues.WORD, lambda found: cues.NEUTRAL_WORDS[found.text.lower()]),
}
_CUE = re.compile(
    r"(?<!\w)(?=[\w\[])(?:{})".format("|".join(f"(?P<{name}>{rule[0]})" for name, rule in _RULES.items()))
)
