"""Fairlearn's `ThresholdOptimizer`, on the scores of another method."""

from typing import Literal

from pydantic import Field

from fairbench import AttributeSettings, CrossFitSettings, Method, MethodPlugin, Needs, hookimpl


class FairlearnSettings(AttributeSettings, CrossFitSettings):
    base: str = Field("gbdt", description="The method whose scores are thresholded.")
    target: Literal["eo", "equal_opportunity"] = Field(
        "eo", description="Even out sensitivity and false alarms, or sensitivity alone."
    )
    objective: Literal["balanced_accuracy_score", "accuracy_score"] = Field(
        "balanced_accuracy_score", description="What Fairlearn maximises. It sets the share flagged."
    )
    min_events: int = Field(
        10, ge=1, le=100_000, description="Groups with fewer positives or negatives join the largest group."
    )


def build(settings: FairlearnSettings) -> Method:
    from .method import Fairlearn

    return Fairlearn(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="fairlearn",
            summary="Fairlearn's ThresholdOptimizer on another method's scores: equal rates, by randomising.",
            caveat="It decides partly by lot, reads the attribute, and chooses its own share flagged.",
            citation="Hardt et al. 2016; Weerts et al. 2023, Fairlearn, JMLR 24(257)",
            colour="#d6336c",
            factory=build,
            settings=FairlearnSettings,
            needs=Needs(attributes_at_prediction=True, prepared_inputs=False, cross_fitted_scores=True),
            reads="base",
            requires=("fairlearn",),
        )
    ]
