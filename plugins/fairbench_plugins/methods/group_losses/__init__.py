"""The shared network, trained on losses that compare groups within each label."""

from pydantic import Field

from fairbench import Ablations, AllAttributeSettings, Method, MethodPlugin, Range, hookimpl
from fairbench.nn import PAPER_NETWORK, NetworkSettings, trainer_spaces


class GroupLossSettings(AllAttributeSettings, NetworkSettings):
    shrinkage: float = Field(
        100,
        ge=0,
        le=1_000_000,
        description="A group with this many training examples of a label counts half.",
    )


class GroupDroSettings(GroupLossSettings):
    step_size: float = Field(
        0.1, ge=0, le=100, description="How fast weight moves to the groups with the higher loss; 0 is erm."
    )


class GapPenaltySettings(GroupLossSettings):
    weight: float = Field(
        0.2, ge=0, le=100, description="Weight of the squared gaps in mean log-odds; 0 is erm."
    )


def build_group_dro(settings: GroupDroSettings) -> Method:
    from .group_dro import GroupDro

    return GroupDro(settings)


def build_gap_penalty(settings: GapPenaltySettings) -> Method:
    from .gap_penalty import GapPenalty

    return GapPenalty(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="group_dro",
            summary="The network of erm, trained to lower the loss of the worst group within each label.",
            colour="#a0409f",
            citation="Sagawa et al. 2020, arXiv:1911.08731",
            factory=build_group_dro,
            settings=GroupDroSettings,
            presets={"paper": PAPER_NETWORK},
            ablations=Ablations(sweeps={"step_size": (0, 0.01, 0.03, 0.1, 0.3, 1)}),
            spaces=trainer_spaces(
                step_size=Range(0.01, 1.0, log=True), paper={"step_size": (0.01, 0.1, 1.0)}
            ),
        ),
        MethodPlugin(
            name="gap_penalty",
            summary="The network of erm, trained to match groups' mean scores within each label.",
            colour="#4a5fe0",
            citation="Pfohl et al. 2021, arXiv:2007.10306",
            factory=build_gap_penalty,
            settings=GapPenaltySettings,
            presets={"paper": PAPER_NETWORK},
            ablations=Ablations(sweeps={"weight": (0, 0.05, 0.1, 0.2, 0.5, 1)}),
            spaces=trainer_spaces(weight=Range(0.03, 1.0, log=True), paper={"weight": (0.05, 0.2, 1.0)}),
        ),
    ]
