"""Swaps each known phrase for one of its equivalents, in the same letter case."""

import random
import re
from collections.abc import Iterator

from fairbench.text import EQUIVALENTS, Paraphraser, phrase_pattern, text_seed


def _alternatives() -> Iterator[tuple[str, list[str]]]:
    for group in EQUIVALENTS:
        for phrase in group:
            others = [other for other in group if other != phrase]
            yield phrase.upper(), [other.upper() for other in others]
            yield _capitalised(phrase), [_capitalised(other) for other in others]
            # Last, since an abbreviation's three spellings are one.
            yield phrase, others


def _capitalised(phrase: str) -> str:
    return phrase[0].upper() + phrase[1:]


ALTERNATIVES = dict(_alternatives())
PHRASE = re.compile(phrase_pattern(ALTERNATIVES))


class RuleParaphraser(Paraphraser):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def rewrite(self, passages: list[str], *, seed: int, device: str) -> list[str]:
        return [self._reword(passage, random.Random(text_seed(passage, seed))) for passage in passages]

    def _reword(self, passage: str, chance: random.Random) -> str:
        def swap(match: re.Match[str]) -> str:
            return chance.choice(ALTERNATIVES[match[0]]) if chance.random() < self.rate else match[0]

        return PHRASE.sub(swap, passage)
