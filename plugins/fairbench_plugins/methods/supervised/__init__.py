"""The shared network trained on cross-entropy alone, with different inputs or example weights."""

from typing import Any, Literal

from pydantic import Field

from fairbench import AttributeSettings, EncoderSettings, Method, MethodPlugin, Needs, hookimpl
from fairbench.nn import PAPER_NETWORK, NetworkSettings, trainer_spaces


class ReweighingSettings(AttributeSettings, NetworkSettings):
    pass


class EmbeddingSettings(EncoderSettings, NetworkSettings):
    pooling: Literal["mean", "first"] = Field(
        "first", description="Use the first token's vector, or the mean of all."
    )
    notes_only: bool = Field(False, description="Read the notes and nothing else.")


class RobertaSettings(EmbeddingSettings):
    encoder: str = Field("FacebookAI/roberta-large", description="Text encoder, by hub name or folder.")


class ClinicalBertSettings(EmbeddingSettings):
    encoder: str = Field(
        "emilyalsentzer/Bio_ClinicalBERT", description="Text encoder, by hub name or folder."
    )


def build_erm(settings: NetworkSettings) -> Method:
    from fairbench.nn import NeuralMethod

    return NeuralMethod(settings)


def build_dfc(settings: NetworkSettings) -> Method:
    from .methods import DemographicFree

    return DemographicFree(settings)


def build_embedding(settings: EmbeddingSettings) -> Method:
    from .methods import Embedding

    return Embedding(settings)


def build_reweighing(settings: ReweighingSettings) -> Method:
    from .methods import Reweighing

    return Reweighing(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    shared: dict[str, Any] = {"presets": {"paper": PAPER_NETWORK}, "spaces": trainer_spaces()}
    embedding = {**shared, "factory": build_embedding, "needs": Needs(modalities=("notes",))}
    return [
        MethodPlugin(
            name="erm",
            summary="A neural network with plain training, which makes no attempt at fairness.",
            colour="#0072b2",
            factory=build_erm,
            settings=NetworkSettings,
            **shared,
        ),
        MethodPlugin(
            name="dfc",
            summary="Demographic-free classification: the network of erm without demographic inputs.",
            colour="#cc79a7",
            citation="Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955",
            factory=build_dfc,
            settings=NetworkSettings,
            **shared,
        ),
        MethodPlugin(
            name="roberta",
            summary="The network of erm on frozen RoBERTa-large embeddings of the notes.",
            caveat="Its encoder is frozen, and it reads the other inputs too. The paper says neither.",
            colour="#b05a5a",
            citation="Liu et al. 2019, as a baseline in arXiv:2402.00955",
            settings=RobertaSettings,
            **embedding,
        ),
        MethodPlugin(
            name="clinicalbert",
            summary="The network of erm on frozen ClinicalBERT embeddings of the notes.",
            caveat="Its encoder was pretrained on MIMIC-III notes, so it may have seen test patients there.",
            colour="#5f7f8f",
            citation="Alsentzer et al. 2019, as a baseline in arXiv:2402.00955",
            settings=ClinicalBertSettings,
            **embedding,
        ),
        MethodPlugin(
            name="reweighing",
            summary="The network of erm with example weights that make group and label independent.",
            colour="#b5a600",
            citation="Kamiran and Calders 2012",
            factory=build_reweighing,
            settings=ReweighingSettings,
            **shared,
        ),
    ]
