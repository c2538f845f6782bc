"""Removes the words that state how a visit ended, which is the label.

The patterns are for Arrow's engine, which takes linear time and has no lookaround.
"""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

WARD = r"[PNSMT]?ICU|OBS|OBSV|OBSERVATION|INPT|IN-?PATIENT"
TRANSFER = r"(?:TRANSFE?R|TRANSF|TRANSER|TRNSFR?|T?XFE?R|TFR?)(?:R?ED|'?D)?"
OUTCOME = "|".join(
    (
        r"(?:PT|RE-?)?ADM(?:IT|ITT?ED|ITTING|ISSION|TD?|'?D)?|HOSPITALI[SZ](?:ED|ATION)",
        rf"{TRANSFER}|TRANS TO|(?:TRANS|FLOWN) OUT|AIR-?LIFTED|(?:LIFE|MED) ?FLIGHT(?:ED)?|MEDEVAC(?:ED)?",
        r"(?:SENT|TAKEN) TO (?:THE )?(?:OR|SURGERY|OPERATING ROOM)",
        rf"(?:(?:HELD|KEPT|PLACED) (?:FOR|IN|ON) |TO ?)?(?:{WARD})|(?:HELD|KEPT) OVERNIGHT",
        r"EXPIRED|DIED|DECEASED|DOA|DEAD ON ARRIVAL|PRONOUNCED(?: DEAD)?|FATAL(?:ITY)?|DEATH",
        r"DISCHARGED|(?:DISCHARGE|D/?C(?:'?D)?|SENT|RELEASED)(?: TO)? HOME|TREATED (?:AND|&) RELEASED",
        r"LWBS|LWOT|ELOPED|(?:LEFT )?AMA|LEFT (?:WITHOUT|W/O|BEFORE) (?:BEING SEEN|TREATMENT)",
    )
)
LEAD_IN = r"\b(?:(?:AND|BUT|PT|PATIENT|HE|SHE|WAS|IS|WILL|BE|BEING|THEN|NOT) )*"
PLACE = (
    rf"{WARD}|HOSP|HOSPITAL|FACILITY|MEDICAL|CENTER|CTR|CHILDREN'?S|TRAUMA|BURN|UNIT|FLOOR|SERVICE|SURGERY|"
    r"HOME|ED|ER|HIGHER LEVEL OF CARE"
)
# The publisher writes *** for a name.
DESTINATION = rf" ?(?:(?:TO|AT|IN|FOR|FROM|THE|AN?|ANOTHER|OUTSIDE|OUR|\*+) ?)*(?:{PLACE})\b"
LINK = r"(?: (?:TO|FOR|WITH|DUE TO)\b)?(?: ?\*+)?"
# Before 2019 a narrative was typed into two fields, and the space where they join is often lost.
RUN_TOGETHER = r"(?:ADMITTED|TRANSFERRED)(?:TO|FOR)?|ADMIT(?:TO|FOR)?\b"
STATEMENT = (
    # A single word that closes the clause, as in "XFER DUKE.", is a hospital's name.
    rf"(?i){LEAD_IN}{TRANSFER}(?: TO)? [A-Z]{{3,}}(?:[.,;]|$)|"
    rf"(?:{LEAD_IN}(?:{OUTCOME})\b|{RUN_TOGETHER})(?:{DESTINATION})*{LINK}"
)
# The same words in other senses are first swapped for ones that cannot be taken for a disposition.
OTHER_SENSES = {
    r"(?i)\b(?:DOES ADMIT|ADMIT(?:TED)?)( TO (?:ETOH|ALCOHOL|DRUG|[A-Z]+ING)\b)": r"ADMITS\1",
    r"(?i)\bTRANSFER(?:RED)?( (?:FROM|TO|INTO|OUT OF) (?:\w+ )?(?:BED|CHAIR|WHEELCHAIR|TOILET))": r"MOVE\1",
}
TIDYING = {r"\( *\)": "", r"\( +": "(", r" +([.,;])": r"\1", r"([.,;])[.,;]+": r"\1", "  +": " "}


def without_dispositions(narratives: pd.Series) -> tuple[pd.Series, int]:
    """The narratives without such statements, and how many had one.

    Punctuation is tidied in every narrative alike, since a stray "; " would show where "ADMITTED" stood.
    """
    text = _replaced(narratives, {r"\s\s+|[^\S ]": " ", **OTHER_SENSES})
    cut = _replaced(text, {STATEMENT: " "})
    return _replaced(cut, TIDYING).str.strip(" .,;:/-&("), int((cut != text).sum())


def _replaced(text: pd.Series, replacements: dict[str, str]) -> pd.Series:
    # pandas hands some patterns to Python's engine, which is ten times slower here.
    cells = pa.array(text)
    for pattern, replacement in replacements.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pd.Series(cells, dtype="string")
