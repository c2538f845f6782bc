"""A method's sensitivity and gaps at other values of the setting that trades one for the other."""

from collections.abc import Mapping

from fairbench.scoring.scores import FrontierPoint, Scores


def with_frontier(scores: Scores, others: Mapping[float, Scores]) -> Scores:
    """The published form takes its points from the others' published forms."""
    points = [
        FrontierPoint(setting=setting, sensitivity=other.overall.tpr, gaps=_gaps(other))
        for setting, other in others.items()
        if other.overall and other.overall.tpr is not None
    ]
    published = scores.for_publication and with_frontier(
        scores.for_publication,
        {setting: other.for_publication for setting, other in others.items() if other.for_publication},
    )
    return scores.model_copy(update={"frontier": points, "for_publication": published})


def _gaps(scores: Scores) -> dict[str, float]:
    values = {name: metric.leading.value for name, metric in scores.metrics.items() if metric.kind == "gap"}
    return {name: value for name, value in values.items() if value is not None}
