"""Rewords notes with an instruction-tuned language model that runs on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import GeneratorPlugin, Settings, hookimpl

if TYPE_CHECKING:
    from .paraphraser import LlmParaphraser


class LlmSettings(Settings):
    model: str = Field("Qwen/Qwen2.5-1.5B-Instruct", description="Chat model, by hub name or folder.")
    temperature: float = Field(0.6, ge=0, le=2, description="Sampling temperature; 0 is greedy.")
    passage_characters: int = Field(
        1200, ge=100, le=20_000, description="A longer note is rewritten in passages of at most this length."
    )
    batch_size: int = Field(16, ge=1, le=1024, description="Passages rewritten at once.")


def create(settings: LlmSettings) -> LlmParaphraser:
    from .paraphraser import LlmParaphraser

    return LlmParaphraser(settings)


@hookimpl
def fairbench_generators() -> Iterator[GeneratorPlugin]:
    yield GeneratorPlugin(
        name="llm_paraphrase",
        summary="Paraphrases notes with a local chat model and the paper's prompt.",
        citation="Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955",
        modality="notes",
        settings=LlmSettings,
        presets={"paper": {"model": "meta-llama/Llama-2-70b-chat-hf"}},
        factory=create,
    )
