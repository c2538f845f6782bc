"""Reorders a note's phrases and swaps them for equivalents, in the same letter case."""

import random
import re
from collections.abc import Callable

from fairbench.text import SIDE, SIDES, Paraphraser, phrase_pattern, text_seed

from .grammar import ARTICLE, article_for, cased_like
from .moves import MOVES
from .swaps import SWAPS

PHRASE = re.compile(rf"(?P<article>{ARTICLE})??(?P<phrase>{phrase_pattern(SWAPS)})")
REACH = 20


class RuleParaphraser(Paraphraser):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def rewrite(self, passages: list[str], *, seed: int, device: str) -> list[str]:
        return [_Rewording(passage, self.rate, seed).text() for passage in passages]


class _Rewording:
    def __init__(self, passage: str, rate: float, seed: int) -> None:
        self.passage, self.rate = passage, rate
        self.chance = random.Random(text_seed(passage, seed))
        self.in_capitals = passage.isupper()

    def text(self) -> str:
        text = self.passage
        for pattern, change in (*MOVES, (PHRASE, self._other_phrase), (SIDE, self._other_spelling_of_side)):
            text = self._applied(pattern, change, text)
        return text.upper() if self.in_capitals else text

    def _applied(self, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str) -> str:
        return pattern.sub(
            lambda match: change(match) if self.chance.random() < self.rate else match[0], text
        )

    def _other_phrase(self, match: re.Match[str]) -> str:
        phrase, text = match["phrase"], match.string
        start, end = match.span("phrase")
        for swap in SWAPS[phrase]:
            if swap.after.match(text, end) and swap.before.search(text[max(start - REACH, 0) : start]):
                other = cased_like(phrase, self.chance.choice(swap.alternatives))
                return article_for(other, match["article"], phrase) + other
        return match[0]

    def _other_spelling_of_side(self, match: re.Match[str]) -> str:
        old = match[1]
        side = "left" if old[0] in "Ll" else "right"
        new = self.chance.choice([spelling for spelling in (side, *SIDES[side]) if spelling != old.lower()])
        return f"{new.upper() if len(new) == 1 else cased_like(old, new)} "
