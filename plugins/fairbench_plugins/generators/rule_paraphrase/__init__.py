"""Rewords and reorders notes by rule, with no model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import GeneratorPlugin, Settings, hookimpl

if TYPE_CHECKING:
    from .rules import RuleParaphraser


class RuleSettings(Settings):
    rate: float = Field(0.9, gt=0, le=1, description="Chance that each possible change is made.")


def create(settings: RuleSettings) -> RuleParaphraser:
    from .rules import RuleParaphraser

    return RuleParaphraser(settings.rate)


@hookimpl
def fairbench_generators() -> Iterator[GeneratorPlugin]:
    yield GeneratorPlugin(
        name="rule_paraphrase",
        summary="Swaps phrases and abbreviations, and their order. A quick stand-in for the paper's LLM.",
        modality="notes",
        settings=RuleSettings,
        factory=create,
    )
