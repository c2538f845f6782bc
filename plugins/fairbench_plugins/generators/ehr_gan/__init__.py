"""EHR-GAN: a synthetic series for each patient, drawn from an encoding of the real one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import GeneratorPlugin, Settings, hookimpl

if TYPE_CHECKING:
    from .generator import EhrGan


class GanSettings(Settings):
    layers: int = Field(1, ge=1, le=8, description="LSTM layers in each of the three networks.")
    width: int = Field(32, ge=1, le=2048, description="Width of the encoder and the decoder.")
    discriminator_width: int = Field(32, ge=1, le=2048, description="Width of the discriminator.")
    latent: int = Field(32, ge=1, le=1024, description="Size of each step's code.")
    dropout: float = Field(0, ge=0, lt=1, description="Dropout between LSTM layers.")
    batch_size: int = Field(64, ge=1, le=65_536, description="Patients in a batch.")
    linear_start: bool = Field(True, description="Start from the best linear encoder and decoder.")
    pretrain_epochs: int = Field(500, ge=1, le=100_000, description="Epochs of reconstruction alone.")
    joint_epochs: int = Field(100, ge=0, le=100_000, description="Epochs against the discriminator.")
    max_steps: int = Field(60, ge=0, description="Most batches in each of the two phases; 0 sets no limit.")
    pretrain_rate: float = Field(2e-2, gt=0, le=1, description="Adam's step size in pretraining.")
    joint_rate: float = Field(1e-3, gt=0, le=1, description="Adam's step size against the discriminator.")
    generator_updates: int = Field(1, ge=1, le=10, description="Generator updates per discriminator update.")
    discriminator_weight: float = Field(1, ge=0, le=1000, description="Weight of the discriminative loss.")
    adversarial_weight: float = Field(1, ge=0, le=1000, description="Weight of the adversarial loss.")
    matching_weight: float = Field(20, ge=0, le=1000, description="Weight of the feature-matching loss.")
    reconstruction_weight: float = Field(
        20, ge=0, le=10_000, description="Weight of reconstruction against the discriminator's losses."
    )
    kl_weight: float = Field(
        0.04, ge=0, le=100, description="Pull of the codes to the prior; more makes counterparts less alike."
    )
    max_mmd: float = Field(0.68, gt=0, le=2, description="Largest MMD from the real series that passes.")
    min_closeness: float = Field(
        0.8, ge=0, le=1, description="Least own-patient closeness that passes; 0.5 is chance."
    )
    attempts: int = Field(3, ge=1, le=6, description="Fits to try, each twice as long as the one before.")


# The sizes and schedule of EHR-M-GAN's continuous stream (Li et al. 2023), to which the paper defers.
PAPER = {
    "layers": 3,
    "width": 128,
    "discriminator_width": 256,
    "latent": 25,
    "dropout": 0.2,
    "batch_size": 256,
    "linear_start": False,
    "joint_epochs": 800,
    "max_steps": 0,
    "pretrain_rate": 5e-4,
    "joint_rate": 1e-4,
    "generator_updates": 3,
    "kl_weight": 0.05,
}


def create(settings: GanSettings) -> EhrGan:
    from .generator import EhrGan

    return EhrGan(settings)


@hookimpl
def fairbench_generators() -> Iterator[GeneratorPlugin]:
    yield GeneratorPlugin(
        name="ehr_gan",
        summary="Redraws each patient's series with an encoder-decoder GAN that must pass an MMD gate.",
        citation="Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955, after EHR-M-GAN (Li et al. 2023)",
        modality="series",
        settings=GanSettings,
        presets={"paper": PAPER},
        factory=create,
    )
