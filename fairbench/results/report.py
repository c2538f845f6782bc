"""What `fairbench.run` and `fairbench.audit` return: results, compared and ready to print."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pandas as pd

from fairbench.results import score_tables
from fairbench.results.details import RUN_DETAILS, Details, parse_details
from fairbench.results.schema import Result
from fairbench.scoring.comparison import Comparison, compare
from fairbench.scoring.scores import Estimate, Scores
from fairbench.support import tables
from fairbench.support.tables import Format, Table

DEFAULT_REFERENCES = ("erm", "compose")
TIDY_KEYS = ("dataset", "task", "level", "method", "metric", "attribute", "group", "versus")
TIDY_FIGURES = tuple(name for name in Estimate.model_fields if name != "replicates")
TIDY_COLUMNS = (*TIDY_KEYS, *TIDY_FIGURES, "near_constant", "levelled_down")


def reference_row(results: Sequence[Result], reference: str | None = None) -> str | None:
    """The label of the row that the others are set against, found by label or else by method."""
    for name in DEFAULT_REFERENCES if reference is None else (reference,):
        for key in ("label", "method"):
            if labels := [result.label for result in results if getattr(result, key) == name]:
                return labels[0]
    return None


@dataclass(frozen=True)
class Section:
    """The results of one dataset, task and level."""

    results: list[Result]
    reference: str | None

    @property
    def rows(self) -> dict[str, Scores]:
        return {result.label: result.scores for result in self.results}

    @property
    def place(self) -> dict[str, str | None]:
        return self.results[0].model_dump(include={"dataset", "task", "level"})

    @property
    def title(self) -> str:
        first = self.results[0]
        facts = []
        if cohort := first.cohort:
            counts = {"patients": cohort.patients}
            if first.level != "trial":
                counts |= {"examples": cohort.examples, "positive": cohort.positives}
            facts += [cohort.release, *(f"{count:,} {what}" for what, count in counts.items() if count)]
        if first.run:
            facts += [f"{first.run.folds} folds", f"preset {first.run.preset}"]
        name = f"{first.dataset}: {first.task}" + (f", {first.level} level" if first.level else "")
        return f"{name} ({', '.join(filter(None, facts))})" if facts else name

    def compared(self) -> Comparison:
        return compare(self.rows, reference_row(self.results, self.reference))


@dataclass(repr=False)
class Report:
    results: list[Result]
    reference: str | None = None
    """The method or label that the others are set against; by default `erm`, or `compose` for matching."""
    shown: tuple[str, ...] = ()
    """The metrics in the tables; by default four headline ones. JSON, CSV and frames hold them all."""
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why each method that has no result failed."""
    criteria: list[Table] = field(default_factory=list)
    """For matching, the criteria that are judged least evenly."""

    def tables(self, details: Details = ()) -> list[Table]:
        """The headline table of each task, followed by the tables that `details` names."""
        details, built = parse_details(details, RUN_DETAILS), []
        for section in self._sections():
            rows, comparison, cohort = section.rows, section.compared(), section.results[0].cohort
            shown = self.shown or score_tables.default_columns(rows, section.results[0].kind)
            headline = score_tables.headline_table(section.title, rows, comparison, shown)
            built.append(_with_notes(headline, cohort.remarks if cohort else []))
            if "attributes" in details:
                built.append(score_tables.attribute_table("Gaps by attribute", rows, shown))
            if "groups" in details:
                built.append(score_tables.group_table("Groups", rows))
            if "comparisons" in details and comparison.differences:
                built.append(score_tables.comparison_table("Paired comparisons", rows, comparison, shown))
        if self.notes:
            last = built.pop() if built else Table("", [], [])
            built.append(_with_notes(last, self.notes))
        if self.failures:
            built.append(Table("Failed", ["Method", "Why"], list(self.failures.items())))
        return built + self._run_tables(details)

    def render(self, format: Format | Literal["html"] = "text", details: Details = ()) -> str:
        details = parse_details(details, RUN_DETAILS)
        extra = self._run_tables(details)
        if format == "json":
            content = self._as_json() | (json.loads(tables.render(extra, "json")) if extra else {})
            return json.dumps(content, indent=2, allow_nan=False)
        if format == "csv":
            rows = [[row.get(column) for column in TIDY_COLUMNS] for row in self._tidy(details)]
            return tables.render([Table("", TIDY_COLUMNS, rows), *extra], "csv")
        return tables.render(self.tables(details), format)

    def to_frame(self, details: Details = ()) -> pd.DataFrame:
        """One row per method, metric and attribute, as fractions. Details add "groups" and "comparisons"."""
        frame = pd.DataFrame(list(self._tidy(parse_details(details, RUN_DETAILS))), columns=TIDY_COLUMNS)
        return frame.astype(dict.fromkeys(TIDY_FIGURES, float))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")

    def _run_tables(self, details: Sequence[str]) -> list[Table]:
        """The tables that only a run has. They hold no scores, so JSON and CSV carry them as they are."""
        built = list(self.criteria) if "criteria" in details else []
        if "generators" in details:
            built.append(_generator_table(self.results))
        return built

    def _sections(self) -> list[Section]:
        grouped: dict[tuple[str, str, str | None], list[Result]] = {}
        for result in self.results:
            grouped.setdefault((result.dataset, result.task, result.level), []).append(result)
        return [Section(results, self.reference) for results in grouped.values()]

    def _as_json(self) -> dict[str, Any]:
        results, comparisons = [], []
        for section in self._sections():
            comparison = section.compared()
            comparisons += [section.place | asdict(difference) for difference in comparison.differences]
            results += [
                {
                    **result.model_dump(mode="json", exclude={"format_version", "scores"}),
                    **result.scores.model_dump(mode="json", exclude=_FOR_PAIRING),
                    "reference": comparison.reference,
                    "levelled_down": comparison.levelled_down.get(result.label, {}),
                }
                for result in section.results
            ]
        return {
            "results": results,
            "comparisons": comparisons,
            "notes": self.notes,
            "failures": self.failures,
        }

    def _tidy(self, details: Sequence[str]) -> Iterator[dict[str, Any]]:
        for section in self._sections():
            comparison = section.compared()
            for label, scores in section.rows.items():
                shared = section.place | {"method": label, "near_constant": scores.near_constant}
                rows = _tidy_metrics(scores, comparison.levelled_down.get(label, {}))
                if "groups" in details:
                    rows += _tidy_groups(scores)
                if "comparisons" in details:
                    rows += [
                        asdict(difference) | {"versus": difference.second, "value": difference.difference}
                        for difference in comparison.differences
                        if difference.first == label
                    ]
                yield from (shared | row for row in rows)


_FOR_PAIRING: dict[str, Any] = {
    "pairing": True,
    "metrics": {"__all__": {"replicates": True, "by_attribute": {"__all__": {"replicates"}}}},
    "groups": {"__all__": {"replicates"}},
}


def _generator_table(results: Sequence[Result]) -> Table:
    rows = dict.fromkeys(
        (result.dataset, result.task, generator, check, value)
        for result in results
        if result.run
        for generator, checks in result.run.quality.items()
        for check, value in checks.items()
    )
    header = ["Dataset", "Task", "Generator", "Check", "Value"]
    return Table("The generators' own checks, averaged over folds", header, list(rows))


def _with_notes(table: Table, notes: Sequence[str]) -> Table:
    return Table(table.title, table.header, table.rows, [*table.notes, *notes])


def _tidy_metrics(scores: Scores, levelled: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    rows = []
    for name, metric in scores.metrics.items():
        rows.append(dict(metric) | {"metric": name, "levelled_down": name in levelled})
        rows += [
            dict(part) | {"metric": name, "attribute": each, "levelled_down": each in levelled.get(name, ())}
            for each, part in metric.by_attribute.items()
        ]
    return rows


def _tidy_groups(scores: Scores) -> list[dict[str, Any]]:
    return [
        {"metric": name, "attribute": group.attribute, "group": group.group, "value": getattr(group, name)}
        for group in scores.groups
        for name in ("rows", "events", "mean_score", *score_tables.GROUP_FIGURES)
    ]
