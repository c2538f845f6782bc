"""What the stock phrases of eligibility text mean."""

import re


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# A line of these words alone says nothing about a patient, as in "Subjects must meet all of the following".
_BOILERPLATE = _pattern(
    r"a|an|the|this|these|those|of|in|into|to|for|from|if|as|at|on|with|and|or|who|that|they|only|order|be|is|"
    r"are|will|must|should|shall|can|cannot|may|need|not|no|none|all|any|each|every|one|more|least|following|"
    r"follows?|below|listed|criteri(?:a|on)|conditions?|requirements?|meets?|meeting|met|fulfill?\w*|satisf\w+|"
    r"appl(?:y|ies)|holds?|true|ha(?:s|ve)|includ\w+|inclusion|exclu\w+|(?:in)?eligib\w+|qualify|enroll?\w*|"
    r"participat\w+|join|take|part|enter|entry|considered|study|trial|potential|patients?|subjects?|"
    r"participants?|individuals?|anyone|people|persons?|you|key|main|major|principal|general|common|core|specific|"
    r"additional|other|but|limited|summary|abbreviated|screening"
)
NOTHING = _pattern(
    r"\W*(?:none(?: (?:specified|stated|listed))?|nil|n/?a|not (?:applicable|specified|provided)|"
    r"(?:there (?:are|is) )?no (?:\w+ )?(?:exclusions?|(?:in|ex)clusion criteri\w+)(?: (?:for|in) this \w+)?|"
    r"(?:note: )?(?:other|additional|further)\b.{0,60}criteria.{0,30} appl(?:y|ies)\b.{0,40})?\W*"
)
ALTERNATIVES = _pattern(
    r"\b(?:any|one|two|three|[1-9])(?: \(\d\))?(?: or (?:more|both))?(?: of\b|$)|\b(?:either|such as)\b|"
    r"\bat least (?:one|two|three|[1-9]) (?!hours?|days?|weeks?|months?|years?)|\bor$"
)
ALL_TOGETHER = _pattern(r"\b(?:all|both|each|two|three|[2-9])(?: or more)? (?:of|the)\b|\bboth$")
EXCLUDING = _pattern(r"\bexclu(?:ded|sion)|\bineligible|\bnot (?:be )?eligible")
NEGATED = _pattern(r"\b(?:no|not|none|cannot)\b(?! limited)")
ANNOUNCING = _pattern(r"\bfollowing(?: criteria)?\W*$")
TOPIC = _pattern(
    r"(?:(?:age|sex|gender|weight|type|of|participants?|patients?|subjects?|disease|characteristics|medical|"
    r"conditions|history|prior|concomitant|concurrent|therapy|clinical|study|experience|diagnostic|assessments|"
    r"informed|consent|laboratory|general|other|exclusions|all|and)\b\W*)+"
)
COHORT = _pattern(
    r"\b(?:cohort|arm|group|part|phase|step|stratum|sub-?study) (?:\d|[A-Z]\b|I+[ab]?\b)|"
    r"\b(?:cohort|group|controls|volunteers|donors?|recipients|caregivers|parents|children|adults|cases)\W*$|"
    r"^(?!.*\b(?:all|eligible|(?:fe)?male|of)\b)(?:[\w-]+ ){0,3}(?:patients|subjects|participants)\W*$"
)
# Nearly always a rule in its own right, and so unlikely to be one of several alternatives.
STANDS_ALONE = _pattern(r"\bconsent|^(?:aged?|able|willing|ability)\b|\bpregnan")


def is_boilerplate(text: str) -> bool:
    return all(_BOILERPLATE.fullmatch(word) for word in re.findall(r"\w+", text))
