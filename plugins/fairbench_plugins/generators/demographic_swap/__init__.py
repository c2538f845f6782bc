"""Counterparts that differ from the patient in every demographic attribute."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import GeneratorPlugin, Settings, hookimpl

if TYPE_CHECKING:
    from .swap import DemographicSwap


class SwapSettings(Settings):
    age_band: int = Field(10, ge=1, le=50, description="Width in years of the band that an age must leave.")


def create(settings: SwapSettings) -> DemographicSwap:
    from .swap import DemographicSwap

    return DemographicSwap(settings.age_band)


@hookimpl
def fairbench_generators() -> Iterator[GeneratorPlugin]:
    yield GeneratorPlugin(
        name="demographic_swap",
        summary="Redraws each demographic attribute to another category, and age to another decade.",
        citation="Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955",
        modality="demographics",
        settings=SwapSettings,
        factory=create,
    )
