"""The built-in metrics."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from fairbench import MetricPlugin, Settings, hookimpl

FAIREHR_CLP = "Wang et al. 2024, FairEHR-CLP, arXiv:2402.00955"


class F1Settings(Settings):
    average: Literal["positive", "macro", "weighted"] = Field(
        "positive",
        description="The positive class's F1 (with three classes, macro), or a mean over the classes.",
    )


class GapSettings(Settings):
    across: Literal["pairs", "extremes"] = Field(
        "pairs", description="Average the difference over pairs of groups, or take highest less lowest."
    )


class EddiSettings(Settings):
    signed: bool = Field(
        False,
        description="Average signed deviations, as the paper prints it. They cancel, so it can hide gaps.",
    )


def _factory(name: str) -> Callable[[Any], Any]:
    def build(settings: Any) -> Any:
        from fairbench_plugins.metrics import formulas

        return getattr(formulas, name)(settings)

    return build


def _metric(name: str, summary: str, **options: Any) -> MetricPlugin:
    return MetricPlugin(name=name, summary=summary, factory=_factory(name), **options)


@hookimpl
def fairbench_metrics() -> list[MetricPlugin]:
    outcome = ("outcome",)
    return [
        _metric("auroc", "Area under the ROC curve.", kinds=outcome),
        _metric("auprc", "Area under the precision-recall curve, as average precision.", kinds=outcome),
        _metric("f1", "F1 of the positive class; macro F1 for three classes.", settings=F1Settings),
        _metric("accuracy", "Share of decisions that are right."),
        _metric("brier", "Mean squared error of the probabilities.", kinds=outcome),
        _metric("worst_auroc", "The lowest AUROC in any group large enough to assess.", kinds=outcome),
        _metric(
            "eo",
            "Equalised odds: mean gap in TPR and FPR between groups.",
            settings=GapSettings,
            citation=FAIREHR_CLP,
        ),
        _metric("equal_opportunity", "Gap in TPR between groups.", settings=GapSettings),
        _metric(
            "eddi",
            "How far groups' error rates lie from the overall one.",
            settings=EddiSettings,
            citation=FAIREHR_CLP,
        ),
        _metric("dp", "Demographic parity: gap in the share flagged.", settings=GapSettings),
        _metric("counterfactual", "Mean change in a score when only the demographic inputs are swapped."),
    ]
