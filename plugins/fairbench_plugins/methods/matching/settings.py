"""The settings of the matching methods."""

from typing import Literal

from pydantic import Field

from fairbench import AttributeSettings, EncoderSettings
from fairbench.nn import AdversarySettings, TrainerSettings

CLASSES = 3


class SimilaritySettings(EncoderSettings):
    penalty: float = Field(2.0, gt=0, le=1e9, description="Strength of the L2 penalty (1/C).")


class CriterionSettings(EncoderSettings, TrainerSettings):
    batch_size: int = Field(
        0,
        ge=0,
        le=65_536,
        description="Patients per step, each with all their pairs; 0 chooses 4 to 128 by the cohort's size.",
    )
    learning_rate: float = Field(5e-3, gt=0, le=1, description="Adam's step size.")
    epochs: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Most passes over the patients; 0 chooses 6 to 40 by the cohort's size.",
    )
    patience: int = Field(
        5, ge=1, le=10_000, description=TrainerSettings.model_fields["patience"].description
    )
    channels: int = Field(8, ge=1, le=512, description="Channels of each of the four criterion convolutions.")
    width: int = Field(32, ge=2, le=2048, description="Width of the query and of each memory slot.")
    hidden: int = Field(64, ge=2, le=4096, description="Hidden units of the classifier.")
    unit_queries: bool = Field(True, description="Scale each query to length 1; COMPOSE leaves it as it is.")


class ComposeSettings(CriterionSettings):
    measurements: bool = Field(True, description="Give each measurement a memory slot (our extension).")
    notes: bool = Field(
        True, description="Read the notes, and how near they come to each criterion (our extension)."
    )
    margin: float = Field(
        0.3, ge=-1, le=1, description="Cosine below which a pair is no longer pushed apart."
    )
    pull: Literal["match", "inclusion"] = Field(
        "match",
        description="The pairs that the discrepancy loss pulls together: those labelled match, "
        "or, as in COMPOSE, those of inclusion criteria.",
    )


class FairPmSettings(ComposeSettings, AttributeSettings):
    weight: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="Weight of the mean gap between two groups; by default the paper's: 4 for gender, "
        "otherwise 2.",
    )
    tolerance: float = Field(
        1.0, ge=0, le=100, description="Standard errors of a gap in one batch that count as noise."
    )
    by_kind: bool = Field(False, description="Compare groups on inclusion and exclusion criteria apart.")


class AlcSettings(ComposeSettings, AdversarySettings):
    rule: Literal["yang", "zhang"] = Field(
        "zhang", description=AdversarySettings.model_fields["rule"].description
    )
