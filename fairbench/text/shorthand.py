"""Tells "67M", "M/67" and "WF" from the temperatures, catheter sizes and distances that look like them."""

import re

from fairbench.text import cues
from fairbench.text.context import Found

OLDEST = 110
FAHRENHEIT = range(94, 109)
# No catheter is this wide, and no body this cold. Dilators, which are, come with a word that says so.
NEVER_FRENCH_OR_FAHRENHEIT = range(41, FAHRENHEIT.start)

_DEVICE = (
    r"foley|cath|sheath|tube|drain|ngt?\b|ogt?\b|stent|pigtail|cannula|introducer|bougie|picc|dilat|maloney"
    r"|savary|coude|(?:3|three)-way|via\s+(?:the\s+)?urethra|(?:cysto|resecto|uretero|endo)scope|tegaderm|tape\b|dressing"
)
_MEASURED = re.compile(
    rf"\b(?:t\b|tm|tc\b|temp|fever|a?febrile|spik|vitals|vs\b|walk|ambulat|ran\b|6mw|size|{_DEVICE})"
    r"(?:[^.;\n]|\.\d){0,20}$",
    re.I,
)
_DEVICE_FOLLOWS = re.compile(rf"\s+(?!{cues.HISTORY})(?:[\w-]+\s+){{0,2}}(?:{_DEVICE})", re.I)
_WALK_FOLLOWS = re.compile(
    r"\s+(?:walk\b|(?:with|w/)\s*(?:\w+\s+){0,2}(?:assist|walker|cane|rw\b|crutch))", re.I
)
_CHILLS_FOLLOW = re.compile(r"\s+(?:with|w/)\s*(?:rigors|chills|sweats)", re.I)
_VITALS_FOLLOW = re.compile(
    r"\W*(?:$|\d|(?:oral|rectal|axillary|tympanic|temp|hr\b|bp\b|rr\b|pulse|p\b|fever|at\b|on\b|this|today"
    r"|overnight|yesterday|last|and\b))",
    re.I,
)
_HISTORY_FOLLOWS = re.compile(rf",?\s+(?:{cues.HISTORY}|g\d{{1,2}}\s?p\d)", re.I)
_VERB_FOLLOWS = re.compile(rf"\s+{cues.VERB}\b", re.I)
_WORD_FOLLOWS = re.compile(r",?\s+[a-z]{2}", re.I)
_INTRODUCED = re.compile(r"\b(?:is|this|hpi:|pt|patient)\s+$", re.I)
_ARTICLE = re.compile(r"an?\s+", re.I)
_NUMBER = re.compile(r"\d+")


def is_age_and_sex(found: Found) -> bool:
    if _is_a_measurement(found):
        return False
    digits = _NUMBER.search(found.text)
    # With no digits, the age was masked.
    number = int(digits[0]) if digits else NEVER_FRENCH_OR_FAHRENHEIT.start
    if number > OLDEST:
        return False
    may_be_a_temperature = found.text[-1] in "Ff" and number in FAHRENHEIT
    if may_be_a_temperature and _CHILLS_FOLLOW.match(found.after):
        return False
    if _HISTORY_FOLLOWS.match(found.after) or _INTRODUCED.search(found.before):
        return True
    if found.text.endswith("m"):
        return found.opens_note and number >= 10 and bool(_VERB_FOLLOWS.match(found.after))
    if may_be_a_temperature and _VITALS_FOLLOW.match(found.after):
        return False
    if found.opens_note or (found.opens_sentence and number >= 10 and _WORD_FOLLOWS.match(found.after)):
        return True
    return not found.text.islower() and number in NEVER_FRENCH_OR_FAHRENHEIT


def _is_a_measurement(found: Found) -> bool:
    continues_a_number = found.before[-2:-1].isdigit() and found.before[-1] in ".-/"
    return bool(
        continues_a_number
        or _MEASURED.search(found.before)
        or _DEVICE_FOLLOWS.match(found.after)
        or (found.text.endswith("m") and _WALK_FOLLOWS.match(found.after))
    )


def is_race_or_sex(found: Found) -> bool:
    """Whether capitals with no age, such as "WF" or "W/M", name a person. Most have other meanings too."""
    article = _ARTICLE.match(found.text)
    initials = found.text[article.end() :] if article else found.text
    if not initials.isupper():
        return False
    history_follows = bool(_HISTORY_FOLLOWS.match(found.after))
    if initials == "WF" or (initials == "WM" and article):
        return history_follows or found.opens_sentence or bool(article)
    if not found.opens_note:
        return False
    # Alone, these are white matter, fetal movement and iron.
    if initials in ("WM", "FM", "FE") and not article:
        return history_follows or bool(_VERB_FOLLOWS.match(found.after))
    return bool(_WORD_FOLLOWS.match(found.after)) or history_follows
