"""What may replace each phrase, and where. Model-written; no clinician has reviewed the table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairbench.text import BODY_PART, EQUIVALENTS, PLACE_ON_THE_BODY

SITE = rf"(?:(?:left|right|[lr]t?)\b\.? ?)?(?:{PLACE_ON_THE_BODY} ){{0,2}}{BODY_PART}\b"
OWNER = r"(?:an?|the|their)"
CLAUSE_END = r" *(?:[.,;]|$)"

SUBJECT_OR_AND = r"(?:\b(?:person|patient|pt|and|then|fell)|[,&]) ?$"
ANYWHERE = ""
# Away from a body part, these are "continue", "pneumonia" and much else.
SHORTENED_INJURIES = """lac > laceration; lacs > lacerations; cont > contusion; contu > contusion
    spr > sprain; abr > abrasion; abras > abrasion; pn > pain; px > pain"""

# Each table comes after the patterns that must precede and follow its phrases. The first that fits is used.
# "a = b" swaps both ways. "a > b" swaps one way, since b has other senses: a nail that "went through" a hand
# underwent nothing.
TABLES = (
    (r"^\W*$", ANYWHERE, "person > patient = pt = the patient"),
    (ANYWHERE, r" *:", "diagnosis > dx"),
    (ANYWHERE, r" *[-:;.=]| +(?!of\b|with\b|w/|as\b)\w", "dx > diagnosis"),
    (r"\bdx\W{1,3}$", ANYWHERE, "CHI > closed head injury"),
    (r"(?:\bno |[-+?] ?)$", ANYWHERE, "LOC > loss of consciousness"),
    (SUBJECT_OR_AND, rf" (?:{OWNER} )?{SITE}", "hit > struck; hurt > injured; fx > fractured"),
    (SUBJECT_OR_AND, rf"{CLAUSE_END}| (?:while|when|and|onto|\w+ing)\b", "fell > had a fall = took a fall"),
    (
        ANYWHERE,
        rf" (?:{OWNER}|[a-z]*(?:board|bike|cycle|scooter|bed|chair|ladder))\b",
        """fell off = fell off of = fell from; fall off = fall off of = fall from
        falling off = falling off of = falling from""",
    ),
    (
        ANYWHERE,
        rf" (?:{OWNER} )?(?:{SITE}|outstretched\b)",
        """fell onto = fell on; falling onto = falling on; landed onto > landed on; landing onto > landing on
        hitting > striking; injured > hurt""",
    ),
    (ANYWHERE, rf" (?:to |of )?{SITE}", SHORTENED_INJURIES),
    (rf"\b{BODY_PART} $", ANYWHERE, f"{SHORTENED_INJURIES}; str > strain; inj > injury"),
    (ANYWHERE, rf"{CLAUSE_END}| (?:of|to) ", "fracture > fx; fractures > fxs"),
    # After these, "fx" is function, and a fever is a disease of its own.
    (
        r"(?<!\b[lr]v )(?<!al )(?<!ic )(?<!liver )(?<!kidney )$|(?:radi|tibi|nas|dist)al $",
        ANYWHERE,
        "fx > fracture",
    ),
    (r"(?<!hay )(?<!ic )(?<!scarlet )(?<!yellow )(?<!spotted )(?<!valley )$", ANYWHERE, "fever = pyrexia"),
    (ANYWHERE, r" (?!be\b|void|have|start|see|return)", "due to = because of"),
    (ANYWHERE, r" (?!sitting|lying|having|being)[a-z]{3,}ing\b", "while > when"),
    (
        ANYWHERE,
        r" (?:fell|states|sts|reports|presents|c/o|was [a-z]+ing|has)\b",
        "pt > patient = the patient",
    ),
    (ANYWHERE, r" (?:that|this person|pt|patient|was|fell)\b", "states = reports > says"),
    (ANYWHERE, r" (?!(?:an?|any|the|that|to|this|\w+ing)\b)\w", "denies > reports no; denied > reported no"),
    (SUBJECT_OR_AND, ANYWHERE, "c/o > complains of"),
    (ANYWHERE, r" an? ", "sustained = suffered"),
    (ANYWHERE, r" [a-z]", "with = w/; & > and"),
    (
        ANYWHERE,
        ANYWHERE,
        """fxs > fractures; laceration > lac; lacerations > lacs; abrasion > scrape; abrasions > scrapes
        contusion > bruise; contusions > bruises; injury > inj; symptoms > sx; hx > history
        clsd > closed; emesis > vomiting; pruritus > itching; syncope > fainting; diaphoresis > sweating
        vomited > threw up; diabetes mellitus > diabetes; loss of consciousness > LOC; w/o > without
        patient > pt; person > individual; complains of > c/o; complaining of > c/o
        presents with = p/w > comes in with = arrives with; presented with > came in with = arrived with
        presents to > comes to; presented to > came to; presents after > comes in after = arrives after
        underwent > went through; transferred to > moved to; started on > placed on; noted > observed
        appears > seems; remains > continues to be; remained > stayed; tolerating > coping with
        monitoring > surveillance; worsening > deteriorating; elevated > raised; comfortable > at ease
        ambulated > walked; ambulating > walking; medication > medicine; incision > surgical wound
        at the bedside > by the bed; oriented > orientated; also > additionally; initially > at first
        approximately > roughly = about; prior to > before; struck > hit; striking > hitting
        hit by > struck by; injuring > hurting; sts > states = says; stated > said = reported
        attempting to = trying to; attempted to = tried to; resulting in > leading to
        lost balance = lost their balance; landed on > came down on; landing on > coming down on
        after falling = after a fall = after fall > following a fall; s/p fall > after a fall
        undergoes > goes through; is found to have > turns out to have
        was found to have > turned out to have; several > a number of; recently > lately
        difficulty > trouble; is brought to > is taken to; was brought to > was taken to
        began > started; begins > starts; mainly > mostly; although > though; a car > an automobile
        is able to > can; was able to > could""",
    ),
)


class Swap(NamedTuple):
    alternatives: list[str]
    before: re.Pattern[str]
    after: re.Pattern[str]


def _rows(table: str) -> Iterator[tuple[list[str], list[str]]]:
    """The phrases that each row replaces, and all that may replace them."""
    for row in re.split(r"[;\n]", table.strip()):
        replaced = row.partition(">")[0].split("=")
        yield list(map(str.strip, replaced)), list(map(str.strip, re.split("[=>]", row)))


def _swaps() -> dict[str, list[Swap]]:
    rows = [(before, after, row) for before, after, table in TABLES for row in _rows(table)]
    rows += [(ANYWHERE, ANYWHERE, (list(group), list(group))) for group in EQUIVALENTS]
    swaps: dict[str, list[Swap]] = {}
    for before, after, (replaced, wordings) in rows:
        for phrase in replaced:
            others = [wording for wording in wordings if wording != phrase]
            swap = Swap(others, re.compile(before, re.I), re.compile(after, re.I))
            # An abbreviation in capitals is known only in capitals.
            for spelling in {phrase, phrase.upper(), phrase[0].upper() + phrase[1:]}:
                swaps.setdefault(spelling, []).append(swap)
    return swaps


SWAPS = _swaps()
"""For each spelling of a phrase, its swaps. The first whose surroundings match is the one to use."""
