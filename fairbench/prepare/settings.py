"""The settings under `--set prepare.KEY`."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import Field

from fairbench.contract.plugins import Modality
from fairbench.contract.settings import EncoderSettings, Preset

TFIDF = "tfidf"
"""The one encoder that is fitted on each training part, and is no pretrained model."""


class PrepareSettings(EncoderSettings):
    encoder: str = Field(
        EncoderSettings.model_fields["encoder"].default,
        description=f"Text encoder, by hub name or folder; or {TFIDF}, which needs no download.",
    )
    modalities: tuple[Modality, ...] = Field(
        get_args(Modality), min_length=1, description="The inputs that methods get, where a dataset has them."
    )
    mice_rounds: int = Field(5, ge=1, le=100, description="Rounds of chained equations in imputation.")
    rare_share: float = Field(
        0.005, ge=0.001, le=0.5, description="Static categories below this share of training rows are pooled."
    )


PRESETS: Mapping[Preset, Mapping[str, Any]] = {
    "paper": {"encoder": "FacebookAI/roberta-large", "pooling": "first"}
}
