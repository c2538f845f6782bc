"""Compares a paraphrase with its original, word by word. It catches common faults and proves nothing."""

import re
from functools import lru_cache
from typing import NamedTuple

from fairbench.text.facts import changes_a_fact
from fairbench.text.scrubbing import scrub
from fairbench.text.vocabulary import (
    CONDITIONS,
    DRUGS,
    EQUIVALENTS,
    NEAR_CONDITIONS,
    NEAR_EQUIVALENTS,
    SIDE,
    phrase_pattern,
)

FINDINGS = (
    "empty",
    "verbatim",
    "lost_numbers",
    "lost_terms",
    "invented",
    "flipped_negation",
    "changed_meaning",
    "demographic_cues",
)
LEAST_WORDS_KEPT = 0.5
MOST_GROWTH = 2
# A short note may gain this many words, whatever its length.
FREE_WORDS = 5
# A shorter clause may be reworded with none of its words left.
WORDS_OF_A_STATEMENT = 3
STEM_LETTERS = 6
NEGATION_REACH = 6

_USUAL_WORDING = {
    wording.lower(): group[0].lower() for group in EQUIVALENTS + NEAR_EQUIVALENTS for wording in group
}
_WORDING = re.compile(phrase_pattern(_USUAL_WORDING))
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(value) for value, word in enumerate(_SPELLED.split())}
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?|(?<![\w.])\.\d+")
_WORD = re.compile(r"[^\W\d_]+")
_COMMON = """
and the for with was were are has had have been being this that these those their them they there from into
onto over under after before during while which who whom will would can could may might should shall also but
not any all some its per than then when where patient person per does did without denies denied now very
"""
_STOP_WORDS = frozenset(_COMMON.split()) | _DIGITS.keys()
_KEY_TERM = re.compile(
    r"\w{2,}(?:itis|osis|emia|ectomy|otomy|ostomy|plasty|scopy|pathy|oma|olol|pril|sartan|statin|cillin|mycin"
    r"|floxacin|azole|azepam|azolam|parin|xaban|odone|orphine|orphone|adone|dipine|semide|formin|ephrine)"
    r"|cef\w{4,}|delirium|sepsis|pneumonia|dementia|asthma|seizure|concussion|left|right|"
    + "|".join(
        [*DRUGS.split(), *(group[0].lower() for group in CONDITIONS + NEAR_CONDITIONS if " " not in group[0])]
    )
)
# A name in the middle of a sentence, or a word before a dose: most are drugs that no list holds.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b|\b[A-Za-z]{5,}(?= \d[\d.,]* ?(?i:mg|mcg|units)\b)")
_NOT_KEY_TERMS = frozenset({"diagnosis", "prognosis"})

_DENIES_WHAT_FOLLOWS = (
    r"no|not|never|neither|nor|without|w/o|den(?:y|ies|ied|ying)|cannot|\w{2,6}n['’]t|negative for|free of"
    r"|absence of|excluding|lacks"
)
_DENIES_WHAT_PRECEDES = r"ruled out|excluded|absent|negative|none|denied(?=\s*(?:[.,;]|$))"
_NEGATION = re.compile(
    rf"\b(?:(?P<backward>(?!negative for)(?:{_DENIES_WHAT_PRECEDES})"
    rf"|not (?:present|seen|noted|found|detected)\b(?! [a-z]))|{_DENIES_WHAT_FOLLOWS})\b"
)
_CLAUSE_END = re.compile(
    r"[.;!?](?!\d)|\n\n|\b(?:but|however|although|except|diagnosis)\b"
    r"|(?:,|\band) (?:the|this|is|was|has|reports)\b"
)


class _Content(NamedTuple):
    text: str
    """In lower case and the usual wording."""
    words: set[str]
    numbers: set[float]
    spelled_numbers: set[float]
    stems: set[str]
    clauses: list[str]
    key_terms: set[str]
    denied: set[str]
    affirmed: set[str]
    """Stems clear of any negation. Those near one, but beyond its reach, are in neither set."""


def screen(original: str, paraphrase: str) -> tuple[str, ...]:
    """Which of `FINDINGS` apply, in that order."""
    cues = ("demographic_cues",) if scrub([paraphrase]) != [paraphrase] else ()
    return content_findings(original, paraphrase) + cues


def content_findings(original: str, paraphrase: str) -> tuple[str, ...]:
    if not paraphrase.strip():
        return ("empty",)
    if original.lower().split() == paraphrase.lower().split():
        return ("verbatim",)
    old, new = _content(original), _content(paraphrase)
    found = {
        "lost_numbers": old.numbers - new.numbers - new.spelled_numbers,
        "lost_terms": old.key_terms - new.key_terms
        or _lost_names(original, old, new)
        or len(old.stems & new.stems) < LEAST_WORDS_KEPT * len(old.stems)
        or (old.stems - new.stems and any(_vanished(clause, new) for clause in old.clauses)),
        "invented": new.numbers - old.numbers - old.spelled_numbers
        or new.key_terms - old.key_terms
        or len(new.stems) > MOST_GROWTH * len(old.stems) + FREE_WORDS,
        "flipped_negation": _flipped(old, new) or _flipped(new, old),
        "changed_meaning": changes_a_fact(old.text, new.text, old.words, new.words),
    }
    return tuple(name for name, evidence in found.items() if evidence)


def _lost_names(original: str, old: _Content, new: _Content) -> bool:
    lost = old.stems - new.stems
    return bool(lost) and any(_stem(name.lower()) in lost for name in _NAME.findall(original))


def _vanished(clause: str, paraphrase: _Content) -> bool:
    stems = set(_stems(clause))
    return len(stems) >= WORDS_OF_A_STATEMENT and stems.isdisjoint(paraphrase.stems)


def _flipped(first: _Content, second: _Content) -> set[str]:
    return (first.denied - first.affirmed) & (second.affirmed - second.denied)


def _in_usual_wording(text: str) -> str:
    text = _THOUSANDS.sub("", text.lower()).replace("dx", " dx ").replace("non-", "non")
    text = _WORDING.sub(lambda match: _USUAL_WORDING[match[0]], text)
    return SIDE.sub(lambda match: "left " if match[1][0] == "l" else "right ", text)


def _content(text: str) -> _Content:
    text = _in_usual_wording(text)
    words = set(_WORD.findall(text))
    denied: set[str] = set()
    plain = []
    clauses = _CLAUSE_END.split(text)
    for clause in clauses:
        if not _NEGATION.search(clause):
            plain.append(clause)
            continue
        # The pieces alternate: words, the negation if it looks backward (else None), words, and so on.
        pieces = _NEGATION.split(clause)
        for before, backward, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            near = _stems(before)[-NEGATION_REACH:] if backward else _stems(after)[:NEGATION_REACH]
            denied.update(near)
        if not any(pieces[1::2]):
            # What comes before the last comma or "and" is clear of a negation that looks forward.
            plain.append(pieces[0].replace(" and ", ",").rpartition(",")[0])
    return _Content(
        text=text,
        words=words,
        numbers={float(number) for number in set(_NUMBER.findall(text))},
        spelled_numbers={float(_DIGITS[word]) for word in words & _DIGITS.keys()},
        stems=set(filter(None, map(_stem, words))),
        clauses=clauses,
        key_terms=set(filter(None, map(_key_term, words))),
        denied=denied,
        affirmed=set(_stems(" ".join(plain))),
    )


def _stems(text: str) -> list[str]:
    return list(filter(None, map(_stem, _WORD.findall(text))))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return "" if len(word) < 3 or word in _STOP_WORDS else word.removesuffix("s")[:STEM_LETTERS]


@lru_cache(maxsize=1 << 16)
def _key_term(word: str) -> str:
    """A diagnosis, procedure, drug or side, which a paraphrase must neither lose nor add."""
    forms = {word, word.removesuffix("s")} - _NOT_KEY_TERMS
    return next((form for form in forms if _KEY_TERM.fullmatch(form)), "")
