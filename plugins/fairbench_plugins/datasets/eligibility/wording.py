"""Which attributes a criterion rightly turns on, as far as its wording shows."""

import re

KINDS = ("inclusion", "exclusion")

_REPRODUCTIVE = r"pregnan\w*|child-?\s?bearing|lactat(?:ing|ion)|breast-?\s?feeding|\w*menopaus\w*"
_CUES = {
    "age": r"aged?|ages|(?:years?|months?)[ -]old|older|younger|adults?|elderly|infants?"
    r"|child(?!-pugh)|children",
    "gender": r"(?:fe)?males?|(?:wo)?m[ae]n|boys?|girls?",
}
# "Male or female" admits everyone.
_EITHER_SEX = re.compile(
    rf"\b(?:{_CUES['gender']})\s*(?:or|and|and/or|/|&)\s*(?:{_CUES['gender']})\b", re.IGNORECASE
)


def depends_on(text: str) -> str:
    text = _EITHER_SEX.sub("", text)
    return ",".join(
        attribute
        for attribute, cues in _CUES.items()
        if re.search(rf"\b(?:{cues}|{_REPRODUCTIVE})\b", text, re.IGNORECASE)
    )
