"""An approximation of the Fair Patient Model, whose exact loss we could not consult."""

from typing import Literal

from pydantic import Field

from fairbench import AttributeSettings, Method, MethodPlugin, Range, hookimpl
from fairbench.nn import PAPER_NETWORK, NetworkSettings, trainer_spaces


class FpmSettings(AttributeSettings, NetworkSettings):
    units: int = Field(256, ge=1, le=8192, description="Width of each of the autoencoder's three layers.")
    noise: float = Field(0.05, ge=0, le=0.9, description="Share of the inputs that are zeroed in training.")
    autoencoder_epochs: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Most epochs of the autoencoder; 0 chooses 3 to 20 by the size of the cohort.",
    )
    group_weights: bool = Field(
        True, description="Give each group an equal share of the reconstruction loss."
    )
    feature_weights: Literal["uniform", "modality"] = Field(
        "uniform", description="Give an equal share of that loss to each column, or to each block of inputs."
    )


def build(settings: FpmSettings) -> Method:
    from .method import FairPatientModel

    return FairPatientModel(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="fpm",
            summary="Fair Patient Model: an autoencoder that weighs groups equally.",
            caveat="It is an approximation from the paper's abstract, and not its authors' result.",
            colour="#17a2b8",
            citation="Sivarajkumar et al. 2023, as a baseline in arXiv:2402.00955",
            factory=build,
            settings=FpmSettings,
            presets={"paper": {**PAPER_NETWORK, "units": 500, "autoencoder_epochs": 20}},
            spaces=trainer_spaces(noise=Range(0.0, 0.3), paper={}),
        )
    ]
