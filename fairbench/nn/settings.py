"""Settings, presets and search spaces of the neural methods. Nothing here imports a numerical library."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from fairbench.contract.plugins import Range, Space
from fairbench.contract.settings import AttributeSettings, Preset, Settings

HEAD_WIDTH = 16
DECAY = "Each step shrinks the weights by this times the learning rate (AdamW)."
AVERAGING = "Validate and keep a moving average of the weights over about this many epochs; 0 turns it off."


class TrainerSettings(Settings):
    """What `train` reads."""

    batch_size: int = Field(
        0, ge=0, le=65_536, description="Examples per step; 0 chooses 32 to 512 by the size of the cohort."
    )
    learning_rate: float = Field(2e-3, gt=0, le=1, description="Adam's step size.")
    epochs: int = Field(30, ge=1, le=10_000, description="Most passes over the training examples.")
    patience: int = Field(
        3, ge=1, le=10_000, description="Stop after this many epochs without a better validation loss."
    )
    weight_decay: float = Field(0.0, ge=0, le=100, description=DECAY)
    averaging: float = Field(0.0, ge=0, le=1000, description=AVERAGING)


class NetworkSettings(TrainerSettings):
    """What `Backbone` reads. Outcomes are noisy, so it is regularised by default."""

    weight_decay: float = Field(1.0, ge=0, le=100, description=DECAY)
    averaging: float = Field(2.0, ge=0, le=1000, description=AVERAGING)
    width: int = Field(
        32,
        ge=HEAD_WIDTH,
        le=1024,
        multiple_of=HEAD_WIDTH,
        description="Width of each encoder and of the fused vector.",
    )
    layers: int = Field(1, ge=1, le=12, description="Transformer layers of the series encoder.")
    dropout: float = Field(0.1, ge=0, le=0.9, description="Dropout in the fusion layers.")


class AdversarySettings(AttributeSettings):
    """What `Adversary` reads."""

    rule: Literal["yang", "zhang"] = Field(
        "yang", description="Yang's combined loss, or Zhang's projected gradient."
    )
    alpha: float = Field(1.0, ge=0, le=1000, description="Weight of the adversary's loss.")
    target: Literal["equalised_odds", "demographic_parity"] = Field(
        "equalised_odds", description="The adversary is shown the label only for equalised odds."
    )


# The paper names no winning values, so this is a point of its grid, with every epoch run.
PAPER_TRAINER: dict[str, Any] = {
    "batch_size": 32,
    "learning_rate": 5e-5,
    "epochs": 30,
    "patience": 50,
    "weight_decay": 0.0,
    "averaging": 0.0,
}
PAPER_NETWORK: dict[str, Any] = {**PAPER_TRAINER, "width": 64, "layers": 2}


def trainer_spaces(paper: Space | None = None, **own: Range | Sequence[Any]) -> dict[Preset, Space]:
    """The trainer's search spaces, with a method's `own` settings; `paper` replaces these in that preset."""
    return {
        "fast": {
            "batch_size": (32, 64, 128, 256, 512),
            "learning_rate": Range(2e-4, 1e-2, log=True),
            "weight_decay": (0.0, 0.1, 0.3, 1.0, 3.0),
            **own,
        },
        # Table 8 of the FairEHR-CLP paper.
        "paper": {
            "batch_size": (16, 32, 64, 128, 256),
            "learning_rate": (1e-6, 5e-6, 1e-5, 5e-5),
            "epochs": (20, 30, 50),
            **(own if paper is None else paper),
        },
    }
