"""A threshold for each group, on the scores of another method."""

from pydantic import Field

from fairbench import AttributeSettings, CrossFitSettings, Method, MethodPlugin, Needs, hookimpl

NEEDS = Needs(
    attributes_at_prediction=True, prepared_inputs=False, cross_fitted_scores=True, operating_point=True
)


class ThresholdSettings(AttributeSettings, CrossFitSettings):
    base: str = Field("gbdt", description="The method whose scores are thresholded.")
    gap_weight: float = Field(
        1.0,
        ge=0,
        le=100,
        description="Points of sensitivity worth giving up for one point less of equalised odds.",
    )
    min_events: int = Field(
        10,
        ge=1,
        le=100_000,
        description="A group with fewer positives or negatives keeps the pooled threshold.",
    )


def build(settings: ThresholdSettings) -> Method:
    from .method import GroupThresholds

    return GroupThresholds(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="group_thresholds",
            summary="Another method's scores, with a threshold for each group of one attribute.",
            caveat="It reads the attribute when it decides, which some uses forbid.",
            colour="#6b9e1f",
            citation="After Hardt et al. 2016, without randomisation",
            factory=build,
            settings=ThresholdSettings,
            needs=NEEDS,
            reads="base",
        )
    ]
