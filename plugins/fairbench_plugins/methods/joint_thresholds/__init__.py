"""An offset for every group of every attribute, on the scores of another method."""

from pydantic import Field

from fairbench import (
    Ablations,
    AllAttributeSettings,
    CrossFitSettings,
    Method,
    MethodPlugin,
    Needs,
    hookimpl,
)
from fairbench.rules import FRONTIER_WEIGHTS, OffsetSettings


class JointSettings(OffsetSettings, AllAttributeSettings, CrossFitSettings):
    base: str = Field("gbdt", description="The method whose scores are adjusted.")


def build(settings: JointSettings) -> Method:
    from .method import JointThresholds

    return JointThresholds(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="joint_thresholds",
            summary=(
                "Another method's scores, with the bar for an alert moved for each group to even out errors."
            ),
            caveat="It reads attributes such as race when it decides, which some uses forbid.",
            citation="After Hardt et al. 2016, and Xian and Zhao 2024, arXiv:2405.04025",
            colour="#009e73",
            factory=build,
            settings=JointSettings,
            needs=Needs(
                attributes_at_prediction=True,
                prepared_inputs=False,
                cross_fitted_scores=True,
                operating_point=True,
            ),
            reads="base",
            ablations=Ablations(sweeps={"weight": FRONTIER_WEIGHTS}),
        )
    ]
