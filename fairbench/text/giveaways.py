"""Finds words in notes that give away the label.

Counts alone cannot do it. In emergency narratives "subdural" foretells admission as surely as "admitted"
does, and only the second is a leak. So any word is named if it all but settles the label, and a word that
states an outcome is named on weaker evidence.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# The spellings of an outcome are judged one by one and together, since each may be too rare alone.
OUTCOMES = {
    "death": r"died|dies|dead|death|deceased|expired|passed away|pronounced|autopsy|postmortem|morgue|doa",
    "end_of_life": r"comfort (?:care|measures)|cmo|hospice|withdr[ae]w\w* (?:of )?(?:care|support)",
    "admission": r"admit(?:t?ed|ting)?|adm|admission|hospitali[sz](?:ed|ation)|inpatient|[pnsm]?icu",
    "readmission": r"re-?admi(?:t|tted|ssion)",
    "transfer": r"transf(?:er(?:r?ed)?)?|xfer(?:r?ed)?",
    "observation": r"obs|observation",
    "discharge": r"discharged|released|(?:sent|went|discharge) home|survived",
}
# Any word: it is in this share of the rarer class, and this share of its notes are of that class.
SETTLING_SHARE, SETTLING_PURITY = 0.25, 0.98
# Any word: the mean of sensitivity and specificity.
SEPARATING_ACCURACY = 0.95
# A word for an outcome: it multiplies or divides the odds of the label by this much. If it
# multiplies them, most notes that have it are also of the rarer class.
OUTCOME_ODDS_RATIO = 15
FEWEST_NOTES = 11
CHANCE = 1e-4
# Past this a random sample is read. A leak that matters shows in it.
MOST_CHARACTERS = 50_000_000

_WORD = re.compile(r"[^\W\d_]{2,}")
_NAMES_NO_OUTCOME = frozenset(
    {"label", "outcome", "target", "flag", "day", "days", "year", "has", "had", "any"}
)


class _Counts(NamedTuple):
    """Notes by class and by whether they have a word."""

    rare_with: int
    common_with: int
    rare_without: int
    common_without: int


def giveaway_words(
    notes: Sequence[str], labels: Sequence[int] | np.ndarray, label_name: str = ""
) -> list[str]:
    """The words that give away 0/1 labels, in lower case, the commonest first.

    The words of `label_name`, such as "sepsis", count as stating an outcome.
    """
    texts, rare = _sample(notes, np.asarray(labels))
    outcome = _outcome_pattern(label_name)
    # For the common class and the rare one: how many notes have each word, and each outcome or its spelling.
    words: list[Counter[str]] = [Counter(), Counter()]
    stated: list[Counter[str]] = [Counter(), Counter()]
    outcome_of: dict[str, str] = {}
    for text, side in zip(texts, rare.tolist(), strict=True):
        words[side].update(set(_WORD.findall(text)))
        here = {match[0]: f"<{match.lastgroup}>" for match in outcome.finditer(text)}
        stated[side].update({*here, *here.values()})
        outcome_of |= here
    rare_notes, common_notes = int(rare.sum()), int((~rare).sum())

    def counts(seen: list[Counter[str]], key: str) -> _Counts:
        return _Counts(seen[1][key], seen[0][key], rare_notes - seen[1][key], common_notes - seen[0][key])

    found: Counter[str] = Counter()
    every_word = words[0] + words[1]
    for word, total in every_word.items():
        if total >= FEWEST_NOTES and _settles(counts(words, word), len(every_word)):
            found[word] = total
    for spelling, name in outcome_of.items():
        if _tells(counts(stated, spelling)) or _tells(counts(stated, name)):
            found[spelling] = stated[0][spelling] + stated[1][spelling]
    return sorted(found, key=lambda word: (-found[word], word))


def _sample(notes: Sequence[str], labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Written notes in lower case, and whether each is of the rarer class."""
    rows = np.flatnonzero([bool(note.strip()) for note in notes])
    share = MOST_CHARACTERS / max(sum(map(len, notes)), 1)
    rows = rows[np.random.default_rng(0).random(len(rows)) < share]
    positive = labels[rows] == 1
    return [notes[row].lower() for row in rows.tolist()], positive if 2 * positive.sum() <= len(
        rows
    ) else ~positive


def _outcome_pattern(label_name: str) -> re.Pattern[str]:
    own = {word for word in _WORD.findall(label_name.lower()) if len(word) > 2} - _NAMES_NO_OUTCOME
    patterns = OUTCOMES | {f"own_{number}": word for number, word in enumerate(sorted(own))}
    return re.compile(
        r"\b(?:{})\b".format("|".join(f"(?P<{name}>{text})" for name, text in patterns.items()))
    )


def _settles(counts: _Counts, words_tried: int) -> bool:
    rare, common = counts.rare_with + counts.rare_without, counts.common_with + counts.common_without
    if not rare:
        return False
    accuracy = (counts.rare_with / rare + counts.common_without / common) / 2
    enough = max(SETTLING_SHARE * rare, SETTLING_PURITY * (counts.rare_with + counts.common_with))
    telling = counts.rare_with >= enough or max(accuracy, 1 - accuracy) >= SEPARATING_ACCURACY
    return telling and _chance(counts) < CHANCE / words_tried


def _tells(counts: _Counts) -> bool:
    rare_with, common_with, rare_without, common_without = (count + 0.5 for count in counts)
    ratio = rare_with * common_without / (common_with * rare_without)
    telling = ratio <= 1 / OUTCOME_ODDS_RATIO or (ratio >= OUTCOME_ODDS_RATIO and rare_with > common_with)
    return telling and counts.rare_with + counts.common_with >= FEWEST_NOTES and _chance(counts) < CHANCE


def _chance(counts: _Counts) -> float:
    from scipy.stats import fisher_exact

    return fisher_exact([counts[:2], counts[2:]]).pvalue
