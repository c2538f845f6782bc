"""Patterns for demographic cues, over lower-case text. Every repeat is bounded, so matching is linear."""


def _any(*options: str) -> str:
    """One of these space-separated patterns; a tilde stands for a space or hyphen."""
    return "(?:{})".format("|".join(" ".join(options).split()).replace("~", r"(?:[-\s]{1,3})"))


# Reports wrap their lines and indent the next.
GAP = r"(?:[-\s]{0,3}|[-\x20]?\r?\n\x20{2,20})"
SPACE = r"\s{1,3}"
JOIN = r"(?:[-,/]?\s{1,3}(?:or\s)?|[-/])"

GENDERED = _any("males? females? m[ae]n wom[ae]n gentlem[ae]n gentlewoman lady ladies guy boys? girls?")
NEUTRAL = _any("patients? person individual veteran")
# These tell an age when they name a person, but not in "baby aspirin", "Child-Pugh" or "as a child".
AGE_NOUN = _any("adult adolescent teen(?:ager)? youngster kid child toddler infant baby newborn neonate")
HISTORY = _any(
    "with who w/ s/p h/o c/o p/w hx pmhx? present(?:s|ed|ing) admitted transferred here pod",
    "brought bib[aem]{0,3}s?",
)
HISTORY += "(?![a-z])"
VERB = _any(
    "is was has had does did fell felt got lost hit cut ran went came comes took says states reports denies",
    "complains appears remains lives (?:slipp|tripp|stepp|flipp|roll|land|twist|invert|injur|crash|suffer)ed",
)
RACE = _any(
    r"(?:non~?|not~)?(?:hisp(?:anic)?|latin[oax]) latin~american (?:non~?)?(?:caucasian|african~americans?)",
    "afro~(?:american|caribbean)",
    "(?:(?:south|east|southeast)~)?asian(?:~american)? native~american american~indian alaskan?~native",
    "native~hawaiian (?:other~)?pacific~islander (?:bi|multi)-?racial middle~eastern ashkenazi(?:~jewish)?",
)
ORIGIN = _any(
    "african arab(?:ic)? brazilian cambodian cantonese cape~verdean chinese creole cuban dominican english",
    "ethiopian european filipin[oa] french german greek haitian indian irish italian jamaican japanese",
    "jewish korean mandarin mexican polish portuguese puerto~rican russian somali spanish vietnamese",
    "armenian colombian egyptian guatemalan hmong iranian laotian navajo nigerian pakistani salvadoran",
    "samoan thai turkish ukrainian",
)
LANGUAGE = rf"{ORIGIN}(?:[-\s]creole)?"
# These are cues only when they describe a person: "white matter", "old infarct", "French catheter".
AMBIGUOUS = _any("white black aa young(?:er)? old(?:er)? aged geriatric american latin oriental", ORIGIN)
TRAIT = _any(
    "obese thin frail pleasant healthy married single widowed divorced retired homeless diabetic",
    "hypertensive (?:right|left)~handed (?:ill|well)~appearing",
)
ADJECTIVE = _any(
    r"(?:[a-z]{2,12}-)?[a-z]{2,12}(?:ic|ed|ous|ive|ant|ent|ful|ble|ly) overweight tall short slim pale alert"
)
LIFE_STAGE = _any(
    "elderly middle~aged teenaged? (?:sexa|septua|octo|nona)genarian centenarian",
    r"pa?ediatric (?:peds?|adult|adolescent|geriatric)(?=\s(?:pt|patient|e[dr])\b)",
)

UNITS = _any("one two three four five six seven eight nine")
TENS = _any("twenty thirty forty fifty sixty seventy eighty ninety")
# MIMIC masks an age as "___" or "[**Age over 90 **]".
MASKED_AGE = r"___|\[\*\*age\sover\s90\s?\*\*\]"
SPELLED = _any(f"{TENS}(?:~{UNITS})? {UNITS} ten eleven twelve (?:thir|four|fif|six|seven|eigh|nine)teen")
HALF = _any("~1/2 ~?½ ~and~(?:a|one)~half")
YEARS = _any(rf"(?:\d{{1,3}}(?:\.\d)?\+?|{SPELLED}){HALF}? {MASKED_AGE}")
THING = _any(
    "graft stent fracture injury scar infarct prosthesis implant pacemaker valve wound bruise laceration clot"
)
OLD = rf"\.?{GAP}(?:old|od\b|of\sage)(?!\s{THING})"
LAST_LETTER = r"[mf](?![/\w]|-[mf]\b)"
SEX_LETTER = rf"(?:(?:aa|[wbh])?{LAST_LETTER})"
# Straight after an age, initials give hand, race and sex. Anywhere else, "fem" and "gent" are femoral and
# gentamicin.
SEX_AFTER_AGE = (
    rf"(?:,\s?{LAST_LETTER}|(?:[-/.]|\x20{{0,3}})"
    rf"(?:(?:[rl]h\s?)?(?:aa|na|c|[wbh][\s/]?)?{LAST_LETTER}|(?:fem?|fm|mle|gent)(?![-/\w])))"
)
# "12YOM" as it is mistyped: "12YYOM", "12YUOM", "12YOIM", "12YOMM", and "12YMC" for a child.
MISTYPED = r"[itu]?y[yuiop0]{0,3}[mf]{1,2}c?"
OF_A_PERSON = (
    rf"(?=(?:{JOIN}(?:{TRAIT}|{AMBIGUOUS}|{RACE})){{0,3}}\x20(?:{NEUTRAL}|{AGE_NOUN})\b"
    rf"|(?:{JOIN}(?:{TRAIT}|{AMBIGUOUS}|{RACE}|{ADJECTIVE})){{0,3}}{JOIN}{GENDERED}\b)"
)
AGE = (
    YEARS
    + GAP
    + _any(
        rf"(?:years?|y\s?rs?|y|months?|mos?|mths?){OLD}{SEX_AFTER_AGE}?",
        rf"(?:(?:yrs?[./]?|y[./]{{0,2}}\s?|yu|m/|(?<=\s)/)o(?:\.(?=\s))?|m\.o\.?){SEX_AFTER_AGE}{{0,2}}",
        rf"(?:weeks?|wks?|days?){OLD}(?:{SEX_AFTER_AGE}|{OF_A_PERSON}|(?=,?\s{HISTORY}))",
        rf"(?:y(?:ears?|rs?)?|mo(?:s|nths?)?|mths?)(?:\s{{0,3}}(?:na)?{SEX_LETTER}|(?=\x20{GENDERED}\b))",
        MISTYPED,
    )
)
NOUN = rf"(?:trans(?:gender)?\s)?{GENDERED}(?![-\s](?:syndrome|pattern)|-made|(?<=\bmen)[-\s](?:type|[12]))"
DESCRIPTOR = (
    rf"(?:{AGE}|{NOUN}|aa[mf]|{RACE}(?!\s(?:flu|influenza|ginseng|respiratory\ssyndrome)\b)|{LIFE_STAGE}"
    rf"|{LANGUAGE}(?:{GAP}speaking(?:\sonly)?|(?=\s(?:interpreter|translator)))"
    rf"|{AMBIGUOUS}{OF_A_PERSON})(?!\w)"
)
ARTICLE = rf"(?:an?{SPACE})?"
DESCRIPTION = (
    rf"{ARTICLE}(?:{AGE_NOUN}\s(?:{LAST_LETTER}|{NOUN}\b)|{DESCRIPTOR})"
    rf"(?:{JOIN}{DESCRIPTOR}){{0,7}}(?:\x20{AGE_NOUN}\b(?!-))?(?:,(?=\s))?"
)
AGED_PERSON = ARTICLE + _any(
    rf"{AGE_NOUN}(?='s|\s(?:{VERB}\b|{HISTORY})) (?<=other\s)(?:{AGE_NOUN}s?|children)\b"
)
SHORTHAND = ARTICLE + _any(
    rf"(?:\d{{1,3}}|{MASKED_AGE})(?:\s?/\s?|[-\s])?{SEX_LETTER} [mf]\s?/\s?\d{{1,3}}(?![\w/]|\.\d)"
)
INITIALS = ARTICLE + _any(rf"(?:[wbh][/\x20]|w|na|f)?{LAST_LETTER} fe\b")
PARTNERS = r"(?:(?:wo)?m[ae]n|(?:fe)?males?)\swho\sha(?:ve|s|d)\ssex\swith\s(?:other\s)?(?:wo)?men\b"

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


DATE = _any(
    r"\[\*\*[-\d]{1,10}\*\*\] \d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}",
    r"(?:[a-z]{3,9}\s(?:\d\d?,?\s|of\s)?)?(?:19|20)\d\d",
)
FIELD = _any(
    _field(
        r"age\s?[/&]\s?(?:sex|gender) (?:sex|gender)\s?[/&]\s?age", AGE, SHORTHAND, YEARS, "[mf]", GENDERED
    ),
    _field("sex gender", "[mf] non-?binary trans(?:gender)?", GENDERED),
    _field("race ethnicity", RACE, AMBIGUOUS),
    _field("insurance pay[eo]r", INSURANCE, "none private commercial government public"),
    _field("dob yob (?:date|year)~of~birth birth~?(?:date|year)", DATE),
    _field("(?:(?:primary|preferred)~)?language", LANGUAGE),
    _field(r"age(?:\s?\(y(?:ea)?rs\))?", AGE, rf"{YEARS}(?:\s?(?:years?|yrs?|[ymf])\b)?"),
)
STATEMENT = (
    rf"(?:at\s)?(?:(?:the|his|her|their)\s)?aged?\s(?:(?:of|is|was)\s)?{YEARS}"
    r"(?:\s(?:years?|yrs?|months?|weeks?|days?)(?:\sold)?)?(?!\w)"
    rf"|(?:(?:was\s)?born\s(?:in|on)|dob)\s{DATE}(?!\w)"
    rf"|in\s(?:his|her|their)\s(?:(?:early|mid|late){GAP})?(?:[2-9]0'?s|[a-z]{{3,5}}ties)\b"
    rf"|of\s(?:{RACE}|{AMBIGUOUS})\s(?:descent|ancestry|heritage|origin|ethnicity|race)\b"
    rf"|(?:only\s)?speaks\s(?:only\s)?{LANGUAGE}(?:\sonly)?\b"
    rf"|(?:white|black|{RACE})\s(?:race|ethnicity)\b"
    r"|(?:(?<=patient is )|(?<=\bpt is )|(?<=\bhe is )|(?<=\bshe is )|(?<=identifies as ))"
    rf"(?:white|black|{ORIGIN}|\d\d)(?=[,;]|\.(?!\d)|\sand\b|$)"
)

SUBJECT = r"(?:s/he|he/she|she|he)\b"
POSSESSIVE = (
    r"(?=h)(?<!bundle of )(?<!angle of )(?<!\bthe )(?:hers?|hi[ms])\b"
    r"(?![-\s](?:bundle|purkinje)|-2|\s?2\s?(?:/?neu|pos|neg|\+))"
)
TITLE = r"(?:mrs?|ms|miss|mister)\b\.?"

NEUTRAL_WORDS = {
    **dict.fromkeys(["himself", "hisself", "herself"], "themself"),
    **dict.fromkeys(["wife", "husband"], "spouse"),
    **dict.fromkeys(["girlfriend", "boyfriend", "fiance", "fiancee", "fiancé", "fiancée"], "partner"),
    **dict.fromkeys(["girlfriends", "boyfriends"], "partners"),
    **dict.fromkeys(["pediatrician", "paediatrician", "geriatrician"], "doctor"),
    **dict.fromkeys(["widow", "widower"], "surviving spouse"),
    **dict.fromkeys(["mother", "father"], "parent"),
    **dict.fromkeys(["grandmother", "grandfather"], "grandparent"),
    **dict.fromkeys(["housewife", "househusband"], "homemaker"),
}
WORD = rf"(?<!black ){_any(*NEUTRAL_WORDS)}\b"

# Text that was typed into fixed-width fields loses the space where they join: "OFFHIS", "HEFELL", "FX17YOM".
OWNED = _any(
    r"left right lt rt [lr]\b head face chin forehead neck back chest body butt shoulder arm forearm elbow",
    "wrist hand finger thumb hip leg knee ankle foot feet toe upper lower balance board skate long bike home",
)
BEFORE_A_LOST_SPACE = _any(
    r"[a-z]{1,40}+(?=\d{1,2}\s?yo[mf]) \d{1,3}\s?yo(?:(?=(?:fe)?male)|[mf](?=[a-z]{2}))",
    rf"\d{{1,3}}\s?yo\s[mf](?={VERB}\b|riding)",
    rf"h(?:is|er)(?={OWNED}) his(?!t[aeior]|p(?:an|\b)|s(?:ed|es|ing)?\b|ian|man)(?=[a-z]{{3}})",
    r"h(?:im|er)(?=(?:to|and|in|off|at|with|when|while|from)\b)",
    rf"s?he(?={VERB}\b) (?:when|while|and|but|that|then|states|says|sts)(?=s?he\b)",
    r"(?:on|onto|in|into|to|off?|over|from|by|under|with|at|behind|hit|cut|lost|and)(?=h(?:i[ms]|er)\b)",
    r"(?=[a-z]{7,20}+(?<=his|him|her))[a-z]{2,14}(?:ed|ing)(?=h(?:i[ms]|er)\b)",
    r"(?=[a-z]{6,20}+(?<=she))[a-z]{3,17}(?=she\b)",
)
