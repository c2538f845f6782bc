"""FairPM, its two baselines, a linear reference, and a control that never sees the patient."""

from collections.abc import Sequence
from typing import Any

from fairbench import Ablations, Method, MethodPlugin, Needs, Range, hookimpl
from fairbench_plugins.methods.matching.settings import (
    AlcSettings,
    ComposeSettings,
    CriterionSettings,
    FairPmSettings,
    SimilaritySettings,
)

FAIRPM = "Towards Fair Patient-Trial Matching via Patient-Criterion Level Fairness Constraint"
SMALLER = "The fast preset makes it smaller."
# The sizes and schedule of the COMPOSE authors' code, with every epoch run.
PAPER = {
    "encoder": "emilyalsentzer/Bio_ClinicalBERT",
    "channels": 128,
    "width": 320,
    "hidden": 512,
    "learning_rate": 1e-3,
    "batch_size": 32,
    "epochs": 50,
    "patience": 50,
}


def _method(settings: CriterionSettings) -> Method:
    from fairbench_plugins.methods.matching.methods import METHODS

    return METHODS[type(settings)](settings)


def _similarity(settings: SimilaritySettings) -> Method:
    from fairbench_plugins.methods.matching.similarity import Similarity

    return Similarity(settings)


def _plugin(
    name: str,
    summary: str,
    citation: str,
    settings: type[CriterionSettings],
    *,
    colour: str,
    caveat: str = "",
    **space: Sequence[Any],
) -> MethodPlugin:
    return MethodPlugin(
        name=name,
        summary=summary,
        citation=citation,
        caveat=caveat,
        colour=colour,
        factory=_method,
        settings=settings,
        presets={"paper": PAPER},
        needs=Needs(
            kind="matching", raw_records=issubclass(settings, ComposeSettings), note_embeddings=False
        ),
        ablations=Ablations(sweeps=space),
        spaces={
            "fast": {"learning_rate": Range(1e-3, 2e-2, log=True), "width": (16, 32, 64), **space},
            "paper": {"learning_rate": Range(1e-4, 3e-3, log=True), **space},
        },
    )


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        _plugin(
            "fairpm",
            "COMPOSE with a constraint that evens out its discrepancy loss between groups.",
            FAIRPM,
            FairPmSettings,
            colour="#d55e00",
            caveat=f"Its equations are reconstructed from the paper's text. {SMALLER}",
            weight=(0, 0.5, 1, 2, 4, 8),
        ),
        _plugin(
            "compose",
            "COMPOSE: a network that looks each criterion up in the patient's record.",
            "Gao, Xiao, Glass and Sun (2020), COMPOSE: Cross-Modal Pseudo-Siamese Network for Patient Trial "
            "Matching",
            ComposeSettings,
            colour="#0072b2",
            caveat=f"It is reconstructed from the design of its authors' code. {SMALLER}",
        ),
        _plugin(
            "compose_alc",
            "COMPOSE trained against an adversary that guesses the group.",
            f"{FAIRPM}; Zhang, Lemoine and Mitchell (2018)",
            AlcSettings,
            colour="#7b61c9",
            caveat=f"The paper gives no detail of its adversary, so that is reconstructed. {SMALLER}",
            alpha=(0.1, 1.0),
        ),
        _plugin(
            "criterion_only",
            "A control that reads the criterion and never the patient.",
            "",
            CriterionSettings,
            colour="#888888",
        ),
        MethodPlugin(
            name="similarity",
            summary="Logistic regression on the criterion and its similarity to the record's sentences.",
            colour="#009e73",
            factory=_similarity,
            settings=SimilaritySettings,
            needs=Needs(kind="matching", raw_records=True, note_embeddings=False),
            spaces={"fast": {"penalty": Range(0.01, 100, log=True)}},
        ),
    ]
