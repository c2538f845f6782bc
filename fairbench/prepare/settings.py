"""The settings under `--set prepare.KEY`."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import Field

from fairbench.contract.plugins import Modality
from fairbench.contract.settings import EncoderSettings, Preset

DEFAULT_ENCODER = EncoderSettings.model_fields["encoder"].default
TFIDF = "tfidf"
"""The one encoder that is fitted on each training part, and is no pretrained model."""


class PrepareSettings(EncoderSettings):
    encoder: str = Field(
        DEFAULT_ENCODER,
        description=f"Text encoder, by hub name or folder; or {TFIDF}, which needs no download.",
    )
    precision: Literal["auto", "int8", "full"] = Field(
        "auto",
        description="Of the encoder on a CPU. auto is int8 for the default encoder, and otherwise full.",
    )
    modalities: tuple[Modality, ...] = Field(
        get_args(Modality), min_length=1, description="The inputs that methods get, where a dataset has them."
    )
    mice_rounds: int = Field(5, ge=1, le=100, description="Rounds of chained equations in imputation.")
    rare_share: float = Field(
        0.005, ge=0.001, le=0.5, description="Static categories below this share of training rows are pooled."
    )

    @property
    def encoder_precision(self) -> Literal["int8", "full"]:
        """Eight bits are chosen only where they are known to cost no accuracy."""
        if self.precision != "auto":
            return self.precision
        return "int8" if (self.encoder, self.pooling) == (DEFAULT_ENCODER, "mean") else "full"


PRESETS: Mapping[Preset, Mapping[str, Any]] = {
    "paper": {"encoder": "FacebookAI/roberta-large", "pooling": "first", "precision": "full"}
}
