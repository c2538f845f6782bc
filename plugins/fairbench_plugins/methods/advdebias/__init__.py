"""Adversarial debiasing of the shared network."""

from fairbench import Method, MethodPlugin, Range, hookimpl
from fairbench.nn import PAPER_NETWORK, AdversarySettings, NetworkSettings, trainer_spaces


class AdvDebiasSettings(AdversarySettings, NetworkSettings):
    pass


def build(settings: AdvDebiasSettings) -> Method:
    from .method import AdvDebias

    return AdvDebias(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="advdebias",
            summary="The network of erm, trained so that an adversary cannot tell the group from its scores.",
            colour="#7b61c9",
            citation="Yang et al. 2023 and Zhang et al. 2018, as a baseline in arXiv:2402.00955",
            factory=build,
            settings=AdvDebiasSettings,
            presets={"paper": PAPER_NETWORK},
            spaces=trainer_spaces(alpha=Range(0.1, 10.0, log=True), paper={"alpha": (0.1, 1.0, 10.0)}),
        )
    ]
