"""Cuts notes into passages and keeps each reply, so that an interrupted run carries on."""

import re
from collections.abc import Iterator

from fairbench.text import Paraphraser, model_identity, remember

from . import LlmSettings

# Quoted from Wang et al. 2024 (FairEHR-CLP), section 3.2.
INSTRUCTION = (
    "Please paraphrase the provided clinical notes, ensuring no critical medical components such as medical "
    "history, diagnoses, and treatments are omitted while maintaining the integrity of authentic "
    "documentation"
)
# From the best place to cut to the worst.
BREAKS = ("\n\n", ". ", ".\n", "\n", " ")
# "Sure! Here is the paraphrased note:" is the model's own remark.
PREAMBLE = re.compile(r"\A[^\n]{0,120}\b(?:here(?: is| are|'s)|paraphrase)[^\n]{0,160}:\**\s*\n", re.I)


class LlmParaphraser(Paraphraser):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__()
        self.settings = settings

    def split(self, note: str) -> list[str]:
        longest = self.settings.passage_characters
        passages, start = [], 0
        while len(note) - start > longest:
            places = (note.rfind(mark, start + longest // 2, start + longest) for mark in BREAKS)
            end = next((place + 1 for place in places if place >= 0), start + longest)
            passages.append(note[start:end])
            start = end
        return [*passages, note[start:]]

    def rewrite(self, passages: list[str], *, seed: int, device: str) -> list[str]:
        settings = self.settings

        def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
            from .writer import Writer

            for replies in Writer(settings, device).reply(INSTRUCTION, missing, seed):
                yield {passage: reply.encode() for passage, reply in replies.items()}

        model = model_identity(settings.model)
        recipe = ("paraphrase", model, INSTRUCTION, settings.temperature, seed, device == "cpu")
        return [PREAMBLE.sub("", reply.decode().strip()) for reply in remember(recipe, passages, compute)]
