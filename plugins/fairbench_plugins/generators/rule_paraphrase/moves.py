"""Changes of word order that keep the meaning. Each applies only to a phrase that is complete by itself."""

import re
from collections.abc import Callable

from fairbench.text import BODY_PART

from .grammar import ARTICLE, article_for
from .swaps import SITE

FEWEST_WORDS_OF_A_STORY = 3

# The space before "DX" is often lost.
_DIAGNOSIS_LAST = re.compile(
    r"^(?P<story>(?:(?!dx|diagnosis).){1,500}?)(?<!\bno )(?<!with )(?<!\ba )(?<!the )"
    r"(?P<heading>dx\b|diagnosis(?= *:))(?! (?:of|with|as)\b)(?P<diagnosis>(?:(?!dx).){3,300})$",
    re.I | re.M,
)
_LOOSE_END = " ,;:./-=*%#$@\r"


def _diagnosis_first(match: re.Match[str]) -> str:
    """ "Fell. Dx: sprain" becomes "Dx: sprain. Fell." """
    story, diagnosis = match["story"].strip(_LOOSE_END), match["diagnosis"].strip(_LOOSE_END)
    if not diagnosis or len(story.replace(",", " ").split()) < FEWEST_WORDS_OF_A_STORY:
        return match[0]
    return f"{match['heading']}: {diagnosis}. {story}."


_INJURY = (
    r"(?:fracture|fx|sprain|strain|contusion|abrasion|laceration|lac|dislocation|hematoma|injury|pain)s?"
)
_KIND = r"(?:(?:closed|open|acute|mild|severe|(?:non-?)?displaced|buckle|avulsion) ){0,2}"
_OPENS = rf"(?P<opening>(?:^|[.,;:]|dx\b-?|\b(?:with|c/o|has|sustained)\b) *)(?P<article>{ARTICLE})?"
_CLOSES = rf"(?= *(?:$|[.;]|,(?! *(?:{SITE}|swelling))|dx\b|(?:after|when|while|from|since|s/p)\b))"
_EITHER_ORDER = re.compile(
    rf"{_OPENS}(?P<kind>{_KIND})(?:(?P<site>{SITE}) (?P<injury>{_INJURY})\b"
    rf"|(?P<leading>{_INJURY}) (?:(?:of|to|in) (?:the )?)?(?P<trailing>{SITE})){_CLOSES}",
    re.I,
)
# In "knee, ankle pain" the injury belongs to both, and in "rt. ankle pain" the full stop ends nothing.
_PHRASE_BEGAN_EARLIER = re.compile(rf"(?:\b{BODY_PART} ?,|\b(?:[lr]t?|bilat|dist|prox|lat|med)\.) *$", re.I)
_PREPOSITIONS = {"pain": "in", "injury": "to", "laceration": "to", "lac": "to", "abrasion": "to"}


def _other_order(match: re.Match[str]) -> str:
    """ "Left wrist fracture" becomes "fracture of left wrist", and the reverse."""
    start = match.end("opening")
    if _PHRASE_BEGAN_EARLIER.search(match.string[max(start - 20, 0) : start]):
        return match[0]
    if match["site"]:
        preposition = _PREPOSITIONS.get(match["injury"].lower().removesuffix("s"), "of")
        phrase = f"{match['kind']}{match['injury']} {preposition} {match['site']}"
    else:
        phrase = f"{match['kind']}{match['trailing']} {match['leading']}"
    old = match.string[match.start("kind") : match.end()]
    return match["opening"] + article_for(phrase, match["article"], old) + _recased(old, phrase)


_PLAIN_WORD = (
    r"(?!(?:and|an|but|or|when|while|after|then|now|who|that|no|not|states?|sts|reports?|pt|dx|c/o|"
    rf"{_INJURY}(?!\s(?:after|while|since))|fell)\b)[\w']+"
)
_CIRCUMSTANCE_LAST = re.compile(
    r"(?P<opening>(?:^|[.;] +))(?P<subject>(?:the |this |a )?(?:person|patient|pt)) "
    rf"(?P<event>(?:fell|was|hit|presents|[a-z]+ed)(?: (?:with|{_PLAIN_WORD})){{0,7}}?) "
    rf"(?P<circumstance>(?:while|after) (?:{_PLAIN_WORD})(?: (?!\w+ing\b){_PLAIN_WORD}){{0,6}}"
    r"|yesterday|today|last night|this morning|(?<![\d-] )(?<!about )\d+ (?:days?|weeks?|hours?) ago)"
    r"(?= *(?:$|\.(?!\d)|;))",
    re.I | re.M,
)


def _circumstance_first(match: re.Match[str]) -> str:
    """ "Patient fell while running" becomes "While running, patient fell"."""
    subject, circumstance = match["subject"], match["circumstance"]
    if subject[0].isupper() and not subject.isupper():
        subject, circumstance = subject.lower(), circumstance[0].upper() + circumstance[1:]
    return f"{match['opening']}{circumstance}, {subject} {match['event']}"


_SENTENCE = r"[A-Z][^.:\n]{6,200}(?<=[a-z\d]{3})\."
_TWO_SENTENCES = re.compile(rf"(?<=[a-z\d]{{3}}\.\s)({_SENTENCE}) ({_SENTENCE})(?=\s+[A-Z]|\s*$)")
# A sentence keeps its place if it tells of an event or of another person, or leans on its neighbours.
_TIED_TO_ITS_PLACE = re.compile(
    r"\b(?:was|were|had|did|[a-z]{3,}ed|fell|began|went|underwent|undergoes|took|got|will|if|it|its|they|them"
    r"|these|those|that|this(?! person)|both|same|other|otherwise|also|then|next|later|now|after|afterwards"
    r"|but|however|so|therefore|thus|since|again|still"
    r"|parent|brother|sister|son|daughter|spouse|partner)\b",
    re.I,
)
_LEANS_BACK = re.compile(r"\s+(?:It|Its|They|These|Those|That|This(?! person)|Both|However|But|So|Then)\b")


def _other_sentence_first(match: re.Match[str]) -> str:
    """Two statements of how things stand change places."""
    if _TIED_TO_ITS_PLACE.search(match[0]) or _LEANS_BACK.match(match.string, match.end()):
        return match[0]
    return f"{match[2]} {match[1]}"


def _recased(original: str, phrase: str) -> str:
    """A reordered phrase, with the capital of its first word, if any, on the word that now comes first."""
    if original.isupper():
        return phrase.upper()
    words = [word if word.isupper() else word.lower() for word in phrase.split(" ")]
    if original[0].isupper() and original[1].islower():
        words[0] = words[0][0].upper() + words[0][1:]
    return " ".join(words)


MOVES: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (_EITHER_ORDER, _other_order),
    (_DIAGNOSIS_LAST, _diagnosis_first),
    (_CIRCUMSTANCE_LAST, _circumstance_first),
    (_TWO_SENTENCES, _other_sentence_first),
)
