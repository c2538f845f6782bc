"""What `fairbench.run` and `fairbench.audit` return: results, compared and ready to print."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from fairbench.contract.settings import expand_home
from fairbench.results import presentation, terms, tidy
from fairbench.results.details import RUN_DETAILS, Details, parse_details
from fairbench.results.pages import formats
from fairbench.results.pages.blocks import Block, Charts, Definitions, Heading, Page, Paragraph
from fairbench.results.pages.charts import charts
from fairbench.results.privacy import publish
from fairbench.results.schema import Result
from fairbench.results.section import Section
from fairbench.results.storage import slug
from fairbench.results.supplement import report_page
from fairbench.results.wording import listing
from fairbench.support import tables
from fairbench.support.progress import announce
from fairbench.support.tables import Format, Table
from fairbench.support.writing import replacing, require_output, require_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MORE = "For more, add --show findings, groups, comparisons or terms."


@dataclass(repr=False)
class Report:
    results: list[Result]
    reference: str | None = None
    """The method or label that the others are set against; by default `erm`, `compose`, or the first."""
    shown: tuple[str, ...] = ()
    """The metrics in the table, if not the usual ones. JSON, CSV and frames hold them all."""
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why each method that has no result failed."""
    criteria: list[Table] = field(default_factory=list)
    """For matching, the criteria that are judged least evenly."""

    def sections(self) -> list[Section]:
        grouped: dict[tuple[str, str, str | None], list[Result]] = {}
        for result in self.results:
            grouped.setdefault((result.dataset, result.task, result.level), []).append(result)
        return [Section(results, self.reference, self.shown) for results in grouped.values()]

    def tables(self, details: Details = ()) -> list[Table]:
        """Each task's table, followed by the tables that `details` names."""
        blocks = (block for page in self._pages(parse_details(details, RUN_DETAILS)) for block in page.blocks)
        return [block for block in blocks if isinstance(block, Table)]

    def figures(self) -> dict[str, "Figure"]:
        """Every picture as a matplotlib figure, by a name such as `ward--death.trade-off`."""
        from fairbench.results.pages.drawing import draw

        return {f"{_stem(s)}.{chart.name}": draw(chart) for s in self.sections() for chart in charts(s)}

    def origin(self, section: Section) -> str:
        """Where the scores came from, for the methods of a report on which nothing was trained."""
        return f"The scores of {listing(section.rows, 100)} were made elsewhere, and were audited as given."

    def write(self, path: Path | str) -> Path:
        """Write one self-contained HTML page, as `--report` does. It is as safe to share as a result file."""
        from fairbench.results.pages.drawing import for_screen

        pages = [
            report_page(section, _stem(section), self.opening(section), self.origin(section))
            for section in self._published().sections()
        ]
        if self.failures:
            pages[0] = replace(
                pages[0],
                blocks=[Paragraph(f"These did not finish: {'; '.join(self.failures)}."), *pages[0].blocks],
            )
        images = {name: for_screen(chart) for page in pages for name, chart in page.charts.items()}
        with replacing(expand_home(path)) as partial:
            partial.write_text(formats.as_html(pages, images), encoding="utf-8")
        return expand_home(path)

    def write_figures(self, folder: Path | str) -> None:
        """Write every picture of the report as SVG and as PDF, as `--figures` does."""
        from fairbench.results.pages.drawing import saved

        for section in self._published().sections():
            for chart, format in product(charts(section), ("svg", "pdf")):
                with replacing(expand_home(folder) / f"{_stem(section)}.{chart.name}.{format}") as partial:
                    partial.write_bytes(saved(chart, format))

    def deliver(self, page: Path | str | None, figures: Path | str | None) -> None:
        """Write whichever of the two a user asked for."""
        if page:
            announce(f"The report is {self.write(page)}.")
        if figures:
            self.write_figures(figures)
            announce(f"The figures are in {figures}.")

    def opening(self, section: Section) -> list[Block]:
        """The answer and its table, in every format."""
        return presentation.opening(section)

    def render(self, format: Format | Literal["html"] = "text", details: Details = ()) -> str:
        details = parse_details(details, RUN_DETAILS)
        extra = self._run_tables(details)
        if format == "json":
            content = self._as_json() | (json.loads(tables.render(extra, "json")) if extra else {})
            return json.dumps(content, indent=2, allow_nan=False)
        if format == "csv":
            rows = [[row.get(column) for column in tidy.TIDY_COLUMNS] for row in self._tidy(details)]
            return tables.render([Table("", tidy.TIDY_COLUMNS, rows), *extra], "csv")
        pages = self._pages(details, pictures=format == "html")
        if format == "html":
            from fairbench.results.pages.drawing import for_screen

            images = {name: for_screen(chart) for page in pages for name, chart in page.charts.items()}
            return formats.as_html(pages, images, whole=False)
        blocks = [block for page in pages for block in page.blocks]
        if format == "markdown":
            return formats.as_markdown(Page("", "", blocks))
        if format == "latex":
            return formats.as_latex(blocks)
        return formats.as_text(blocks if details else [*blocks, Paragraph(MORE)])

    def to_frame(self, details: Details = ()) -> pd.DataFrame:
        """One row per method, metric and attribute, as fractions.

        `details` adds rows for any of "groups", "sites", "findings" and "comparisons".
        """
        frame = pd.DataFrame(self._tidy(parse_details(details, RUN_DETAILS)), columns=tidy.TIDY_COLUMNS)
        return frame.astype(dict.fromkeys(tidy.TIDY_FIGURES, float))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")

    def _pages(self, details: Sequence[str], *, pictures: bool = False) -> list[Page]:
        """A page for each task, and a last one for what belongs to none."""
        pages = []
        for section in self.sections():
            blocks: list[Block] = [Heading(section.name), *self.opening(section)]
            if pictures:
                blocks += [Definitions(terms.methods(section)), Charts(charts(section))]
            blocks += [
                presentation.DETAILS[name](section) for name in details if name in presentation.DETAILS
            ]
            pages.append(Page(_stem(section), "", blocks, terms.glossary(section)))
        rest: list[Block] = [Paragraph(" ".join(self.notes))] if self.notes else []
        if self.failures:
            rest.append(Table("Failed", ["Method", "Why"], list(self.failures.items())))
        return [*pages, Page("", "", [*rest, *self._run_tables(details)])]

    def _published(self) -> "Report":
        return Report(list(map(publish, self.results)), self.reference, self.shown)

    def _run_tables(self, details: Sequence[str]) -> list[Table]:
        """The tables that only a run has. They hold no scores, so JSON and CSV carry them as they are."""
        built = list(self.criteria) if "criteria" in details else []
        if "generators" in details:
            built.append(_generator_table(self.results))
        return built

    def _as_json(self) -> dict[str, Any]:
        parts = [tidy.as_json(section) for section in self.sections()]
        joined = {
            key: [entry for part in parts for entry in part[key]]
            for key in ("results", "comparisons", "attribute_comparisons")
        }
        return joined | {"notes": self.notes, "failures": self.failures}

    def _tidy(self, details: Sequence[str]) -> list[dict[str, Any]]:
        return [row for section in self.sections() for row in tidy.tidy_rows(section, details)]


def require_report_places(page: Path | str | None, figures: Path | str | None) -> None:
    if page:
        require_output(expand_home(page), "--report", (".html", ".htm"))
    if figures:
        require_writable(expand_home(figures))


def _stem(section: Section) -> str:
    return slug(section.first.dataset, section.first.task, section.first.level) or "report"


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
