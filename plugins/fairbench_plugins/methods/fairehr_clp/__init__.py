"""FairEHR-CLP: contrastive learning between patients and their synthetic counterparts."""

from typing import Literal

from pydantic import Field

from fairbench import Ablations, Method, MethodPlugin, Needs, Range, hookimpl
from fairbench.nn import PAPER_NETWORK, NetworkSettings, trainer_spaces


class ClpSettings(NetworkSettings):
    alpha: float = Field(
        0.3, ge=0, le=1, description="Weight of the contrastive loss; cross-entropy gets 1 - alpha."
    )
    tau: float = Field(0.5, ge=0.01, le=100, description="Temperature of the contrastive loss.")
    gamma: float = Field(
        0.1, ge=0, le=100, description="Weight of the counterparts' spread about their mean."
    )
    contrastive: bool = Field(
        True, description="Use the contrastive loss. Without it, counterparts are extra labelled examples."
    )
    dynamic_relevance: bool = Field(True, description="Gate the fused vector with learned weights.")
    negatives: Literal["counterparts", "all"] = Field(
        "counterparts", description="Contrast with the batch's counterparts, or with its real patients too."
    )


ABLATIONS = Ablations(
    components={
        "no CL, no DR": {"contrastive": False, "dynamic_relevance": False},
        "no CL": {"contrastive": False, "dynamic_relevance": True},
        "no DR": {"contrastive": True, "dynamic_relevance": False},
        "full": {"contrastive": True, "dynamic_relevance": True},
    },
    legend="CL: the contrastive loss. DR: Dynamic Relevance. Without CL, counterparts are examples.",
    sweeps={"alpha": (0, 0.2, 0.4, 0.6, 0.8, 1)},
)


def build(settings: ClpSettings) -> Method:
    from .method import FairEhrClp

    return FairEhrClp(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="fairehr_clp",
            summary=(
                "FairEHR-CLP: a network that learns to see patients like synthetic twins from other groups."
            ),
            caveat="Under the fast preset, its network and note encoder are smaller than the paper's.",
            colour="#d55e00",
            citation="Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955",
            factory=build,
            settings=ClpSettings,
            presets={"paper": {**PAPER_NETWORK, "alpha": 0.6}},
            needs=Needs(modalities=("demographics",), counterparts=True),
            ablations=ABLATIONS,
            spaces=trainer_spaces(
                alpha=Range(0.1, 0.8),
                tau=Range(0.1, 1.0, log=True),
                # The paper's table calls alpha "lambda".
                paper={"alpha": (0.3, 0.4, 0.5, 0.6, 0.7), "tau": (0.1, 0.3, 0.5, 0.7)},
            ),
        )
    ]
