"""A section's figures for programs: as JSON, and as tidy rows for CSV files and DataFrames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from fairbench.results.score_tables import GROUP_CALIBRATION, GROUP_RATES
from fairbench.results.section import Section
from fairbench.scoring.scores import GroupScore, Measured, Scores

TIDY_KEYS = ("dataset", "task", "level", "method", "metric", "attribute", "group", "versus")
MEASURES = ("value", "low", "high", "fold_sd", "chance", "p_value", "detectable")
EXCESS = {"excess": "value", "excess_low": "low", "excess_high": "high"}
TIDY_FIGURES = (*MEASURES, *EXCESS)
TIDY_COLUMNS = (*TIDY_KEYS, *MEASURES, "near_constant", "levelled_down", *EXCESS)

_ESTIMATE = {"replicates": True, "excess": {"replicates"}}
_FOR_PAIRING: dict[str, Any] = {
    "pairing": True,
    "for_publication": True,
    "metrics": {"__all__": _ESTIMATE | {"by_attribute": {"__all__": _ESTIMATE}}},
}


def as_json(section: Section) -> dict[str, list[dict[str, Any]]]:
    comparison, place = section.comparison, _place(section)
    results = [
        {
            **result.model_dump(mode="json", exclude={"format_version", "scores"}),
            **result.scores.model_dump(mode="json", exclude=_FOR_PAIRING),
            "groups": list(map(_group_json, result.scores.groups)),
            "sites": list(map(_group_json, result.scores.sites)),
            "overall": result.scores.overall and _group_json(result.scores.overall),
            "findings": [finding.model_dump(exclude_none=True) for finding in result.scores.findings or ()],
            "reference": comparison.reference,
            "levelled_down": comparison.levelled_down.get(result.label, {}),
        }
        for result in section.results
    ]
    return {
        "results": results,
        "comparisons": [place | asdict(difference) for difference in comparison.differences],
        "attribute_comparisons": [place | asdict(difference) for difference in comparison.by_attribute],
    }


def _group_json(group: GroupScore) -> dict[str, Any]:
    return group.model_dump(mode="json", exclude={"replicates", "metrics"}) | group.metrics


def tidy_rows(section: Section, details: Sequence[str]) -> Iterator[dict[str, Any]]:
    comparison = section.comparison
    for label, scores in section.rows.items():
        rows = _metric_rows(scores, comparison.levelled_down.get(label, {}))
        if "groups" in details or "calibration" in details:
            rows += _group_rows(scores.groups)
        if "sites" in details:
            rows += _group_rows(scores.sites)
        if "findings" in details:
            rows += [
                dict(found) | {"metric": found.rate, "versus": "others", "value": found.difference}
                for found in scores.findings or ()
            ]
        if "comparisons" in details:
            rows += [
                asdict(difference) | {"versus": difference.second, "value": difference.difference}
                for difference in (*comparison.differences, *comparison.by_attribute)
                if difference.first == label
            ]
        shared = _place(section) | {"method": label, "near_constant": scores.near_constant}
        yield from (shared | row for row in rows)


def _place(section: Section) -> dict[str, Any]:
    return section.first.model_dump(include={"dataset", "task", "level"})


def _metric_rows(scores: Scores, levelled: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    rows = []
    for name, metric in scores.metrics.items():
        rows.append(_measures(metric) | {"metric": name, "levelled_down": name in levelled})
        rows += [
            _measures(part)
            | {"metric": name, "attribute": each, "levelled_down": each in levelled.get(name, ())}
            for each, part in metric.by_attribute.items()
        ]
    return rows


def _measures(found: Measured) -> dict[str, Any]:
    excess = {column: getattr(found.excess, name, None) for column, name in EXCESS.items()}
    return {name: getattr(found, name) for name in MEASURES} | excess


def _group_rows(groups: Sequence[GroupScore]) -> list[dict[str, Any]]:
    return [
        dict(group.figure(name)) | {"metric": name, "attribute": group.attribute, "group": group.group}
        for group in groups
        for name in ("rows", "events", "mean_score", *GROUP_RATES, *GROUP_CALIBRATION, *group.metrics)
    ]
