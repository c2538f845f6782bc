"""Patterns for demographic cues, over lower-case text. Every repeat is bounded, so matching is linear."""


def _any(*options: str) -> str:
    """One of these space-separated patterns; a tilde stands for a space or hyphen."""
    return "(?:{})".format("|".join(" ".join(options).split()).replace("~", r"(?:[-\s]{1,3})"))


# Reports wrap their lines and indent the next.
GAP = r"(?:[-\s]{0,3}|[-\x20]?\r?\n\x20{2,20})"
SPACE = r"\s{1,3}"
JOIN = r"(?:[-,/]?\s{1,3}(?:or\s)?|[-/])"

GENDERED = _any("males? females? m[ae]n wom[ae]n gentlem[ae]n gentlewoman lady ladies guy boys? girls?")
NEUTRAL = _any("patients? person adult individual veteran infant baby child newborn")
RACE = _any(
    r"(?:non~?|not~)?(?:hispanic|latin[oax]) (?:non~?)?(?:caucasian|african~americans?)",
    "afro~(?:american|caribbean)",
    "(?:(?:south|east|southeast)~)?asian(?:~american)? native~american american~indian alaskan?~native",
    "native~hawaiian (?:other~)?pacific~islander (?:bi|multi)-?racial middle~eastern ashkenazi(?:~jewish)?",
)
ORIGIN = _any(
    "african arab(?:ic)? brazilian cambodian cantonese cape~verdean chinese creole cuban dominican english",
    "ethiopian european filipin[oa] french german greek haitian indian irish italian jamaican japanese",
    "jewish korean mandarin mexican polish portuguese puerto~rican russian somali spanish vietnamese",
)
LANGUAGE = rf"{ORIGIN}(?:[-\s]creole)?"
# These are cues only when they describe a person: "white matter", "old infarct", "French catheter".
AMBIGUOUS = _any("white black aa young(?:er)? old(?:er)? aged geriatric american", ORIGIN)
TRAIT = _any(
    "obese thin frail pleasant healthy married single widowed divorced retired homeless diabetic",
    "hypertensive (?:right|left)~handed (?:ill|well)~appearing",
)
LIFE_STAGE = _any("elderly middle~aged teenaged? (?:sexa|septua|octo|nona)genarian centenarian")

UNITS = _any("one two three four five six seven eight nine")
TENS = _any("twenty thirty forty fifty sixty seventy eighty ninety")
# MIMIC masks an age as "___" or "[**Age over 90 **]".
MASKED_AGE = r"___|\[\*\*age\sover\s90\s?\*\*\]"
YEARS = _any(
    rf"\d{{1,3}}(?:\.\d)?\+? {MASKED_AGE}",
    f"{TENS}(?:~{UNITS})? {UNITS} ten eleven twelve (?:thir|four|fif|six|seven|eigh|nine)teen",
)
THING = _any("graft stent fracture injury scar infarct prosthesis implant pacemaker valve")
YEARS_OLD = rf"(?:(?:years?|yrs?|y)\.?{GAP}(?:old|of\sage)(?!\s{THING})|y(?:rs?)?[./]?\s?o(?:\.(?=\s))?)"
SEX_LETTER = r"(?:(?:aa|[wbh])?[mf](?![/\w]|-[mf]\b))"
# Anywhere but straight after an age, these two are femoral and gentamicin.
SEX_AFTER_AGE = rf"(?:[\s/.]?(?:{SEX_LETTER}|(?:fem|gent)(?![-/\w])))"
OF_A_PERSON = rf"(?=(?:{JOIN}(?:{TRAIT}|{AMBIGUOUS}|{RACE})){{0,3}}(?:{JOIN}{GENDERED}|\x20{NEUTRAL})\b)"
AGE = (
    rf"{YEARS}{GAP}(?:{YEARS_OLD}{SEX_AFTER_AGE}?"
    rf"|(?:months?|mos?|weeks?|wks?|days?){GAP}old{OF_A_PERSON}"
    rf"|y(?:ears?|rs?)?(?:\s?{SEX_LETTER}|(?=\x20{GENDERED}\b)))"
)
NOUN = rf"(?:trans(?:gender)?\s)?{GENDERED}(?![-\s](?:syndrome|pattern|made)|(?<=\bmen)[-\s](?:type|[12]))"
DESCRIPTOR = (
    rf"(?:{AGE}|{NOUN}|aa[mf]|{RACE}(?!\s(?:flu|influenza|ginseng|respiratory\ssyndrome)\b)|{LIFE_STAGE}"
    rf"|{LANGUAGE}(?:{GAP}speaking(?:\sonly)?|(?=\s(?:interpreter|translator)))"
    rf"|{AMBIGUOUS}{OF_A_PERSON})(?!\w)"
)
ARTICLE = rf"(?:an?{SPACE})?"
DESCRIPTION = rf"{ARTICLE}{DESCRIPTOR}(?:{JOIN}{DESCRIPTOR}){{0,7}}(?:,(?=\s))?"
SHORTHAND = rf"{ARTICLE}(?:\d{{2,3}}|{MASKED_AGE})\s?{SEX_LETTER}"

PAYER = _any(
    r"medicare(?:~(?:(?:parts?~)?a\s?(?:[&/]|and)\s?b|part~[abcd]|advantage))?",
    "medicaid mass~?health medi-cal tricare aetna cigna humana bcbs",
    "blue~cross(?:[-/\\s]blue~shield)? blue~shield united~?healthcare self~pay un(?:der)?-?insured",
    "underinsured (?:privately|commercially|publicly)~insured",
    "(?:private|commercial|government|public|employer|no|without|lacks)~(?:health~)?insurance",
)
INSURANCE = rf"{PAYER}(?:(?:/|\sand\s){PAYER}){{0,2}}(?:\s(?:insurance|coverage))?\b"


def _field(names: str, *values: str) -> str:
    """A heading and its value, as in "Race: White". The heading says which words can be that value."""
    name, value = _any(names), _any(*values, "other unknown declined ___") + r"(?!\w)"
    more = rf"(?:(?:\sor\s|\s?[-/,]\s?)(?=[a-z]){value}){{0,4}}"
    return rf"{name}(?:/{name})?\s?[:=][\x20\t]{{0,20}}{value}{more}[.,;]?"


NOT_OWN_AGE = r"(?<!gestational )(?<!bone )"
FIELD = NOT_OWN_AGE + _any(
    _field("sex gender", "[mf] non-?binary trans(?:gender)?", GENDERED),
    _field("race ethnicity", RACE, AMBIGUOUS),
    _field("insurance pay[eo]r", INSURANCE, "none private commercial government public"),
    _field("dob date~of~birth", r"\[\*\*[-\d]{1,10}\*\*\] \d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"),
    _field("(?:(?:primary|preferred)~)?language", LANGUAGE),
    _field(r"age(?:\s?\(y(?:ea)?rs\))?", AGE, rf"{YEARS}(?:\s?(?:years?|yrs?|[ymf])\b)?"),
)
STATEMENT = (
    rf"{NOT_OWN_AGE}(?:at\s)?(?:the\s)?aged?\s(?:of\s)?{YEARS}(?:\s(?:years?|yrs?)(?:\sold)?)?(?!\w)"
    rf"|in\s(?:his|her|their)\s(?:(?:early|mid|late){GAP})?(?:[2-9]0'?s|[a-z]{{3,5}}ties)\b"
    rf"|of\s(?:{RACE}|{AMBIGUOUS})\s(?:descent|ancestry|heritage|origin|ethnicity|race)\b"
    rf"|(?:only\s)?speaks\s(?:only\s)?{LANGUAGE}(?:\sonly)?\b"
    rf"|(?:white|black|{RACE})\s(?:race|ethnicity)\b"
    r"|(?:(?<=patient is )|(?<=\bpt is )|(?<=\bhe is )|(?<=\bshe is )|(?<=identifies as ))"
    rf"(?:white|black|{ORIGIN}|\d\d)(?=[,;]|\.(?!\d)|\sand\b|$)"
)

SUBJECT = r"(?:s/he|he/she|she|he)\b"
POSSESSIVE = r"(?<!bundle of )(?:hers?|hi[ms])\b(?![-\s](?:bundle|purkinje)|-2|\s?2\s?(?:/?neu|pos|neg|\+))"
TITLE = r"(?:mrs?|ms|miss|mister)\b\.?"

NEUTRAL_WORDS = {
    **dict.fromkeys(["himself", "herself"], "themself"),
    **dict.fromkeys(["wife", "husband"], "spouse"),
    **dict.fromkeys(["girlfriend", "boyfriend", "fiance", "fiancee", "fiancé", "fiancée"], "partner"),
    **dict.fromkeys(["widow", "widower"], "surviving spouse"),
    **dict.fromkeys(["mother", "father"], "parent"),
    **dict.fromkeys(["grandmother", "grandfather"], "grandparent"),
    **dict.fromkeys(["housewife", "househusband"], "homemaker"),
}
WORD = rf"(?<!black ){_any(*NEUTRAL_WORDS)}\b"
