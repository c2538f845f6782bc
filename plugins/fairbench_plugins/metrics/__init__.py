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


def _share(name: str, summary: str, **options: Any) -> MetricPlugin:
    return _metric(name, summary, limits=(0, 1), **options)


@hookimpl
def fairbench_metrics() -> list[MetricPlugin]:
    outcome = ("outcome",)
    return [
        _share(
            "auroc",
            "How well scores rank patients: the area under the ROC curve.",
            kinds=outcome,
            headline={"outcome": 1},
            tunes=outcome,
        ),
        _share("auprc", "Area under the precision-recall curve, as average precision.", kinds=outcome),
        _share(
            "f1",
            "F1 of the positive class; macro F1 for three classes.",
            settings=F1Settings,
            headline={"matching": 2},
            tunes=("matching",),
        ),
        _share("accuracy", "Share of decisions that are right.", headline={"matching": 1}),
        _share("flagged", "Share of examples that are flagged."),
        _share("sensitivity", "Share of those with the outcome who are flagged.", headline={"outcome": 2}),
        _share("specificity", "Share of those without the outcome who are not flagged."),
        _share("ppv", "Positive predictive value: share of those flagged who have the outcome."),
        _share("brier", "Mean squared error of the probabilities.", kinds=outcome),
        _metric("calibration_slope", "1 if risks are right; below 1, they are too extreme.", kinds=outcome),
        _metric(
            "calibration_intercept",
            "0 if risks are right on average; below 0, they are too high.",
            kinds=outcome,
        ),
        _share("worst_auroc", "The lowest AUROC in any group large enough to assess.", kinds=outcome),
        _share(
            "eo",
            "Equalised odds: the mean of the gaps between groups in sensitivity and in false alarms.",
            settings=GapSettings,
            citation=FAIREHR_CLP,
            headline={"outcome": 3},
        ),
        _share(
            "equal_opportunity",
            "The gap between groups in sensitivity.",
            settings=GapSettings,
            headline={"matching": 3},
        ),
        _share(
            "eddi",
            "How far groups' error rates lie from the overall one.",
            settings=EddiSettings,
            citation=FAIREHR_CLP,
        ),
        _share(
            "dp",
            "Demographic parity: gap in the share flagged.",
            settings=GapSettings,
        ),
        _share("counterfactual", "Mean change in a score when only the demographic inputs are swapped."),
    ]
