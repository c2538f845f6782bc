"""A written case's own text, and the age and gender that it states."""

import math
import re

_SENTENCE_NUMBER = re.compile(r"^\d+\. ", re.MULTILINE)
_AGE = re.compile(r"\b(\d{1,3})[ -]?(?:(year|month|week|day)s?[ -]old|y/?o)\b", re.IGNORECASE)
_PER_YEAR = {"year": 1, "month": 12, "week": 52, "day": 365}
_NOUN = re.compile(
    r"\b(?:(?P<Female>woman|female|girl|lady)|(?P<Male>man|male|boy|gentleman))\b", re.IGNORECASE
)
_PRONOUN = re.compile(r"\b(?:(?P<Female>she|her)|(?P<Male>he|him|his))\b", re.IGNORECASE)


def case_text(note: str) -> str:
    """The note without its sentence numbers."""
    return _SENTENCE_NUMBER.sub("", note)


def age_and_gender(case: str) -> tuple[float, str | None]:
    """From the opening sentence, which introduces the patient; later ones may describe other people.

    Where it gives an age and no gender ("a 21-year-old student"), the case's pronouns decide if they agree.
    """
    opening = case.partition("\n")[0]
    stated = _AGE.search(opening)
    age = int(stated[1]) / _PER_YEAR[(stated[2] or "year").lower()] if stated else math.nan
    if noun := _NOUN.search(opening):
        return age, noun.lastgroup
    genders = {pronoun.lastgroup for pronoun in _PRONOUN.finditer(case)}
    return age, genders.pop() if stated and len(genders) == 1 else None
