"""The one order in which a result is presented: the answer, a table, pictures, and detail on demand."""

from collections.abc import Callable
from dataclasses import replace

from fairbench.results import score_tables, setting, terms, verdicts
from fairbench.results.pages.blocks import Block, Charts, Definitions, Folded, Heading, Paragraph
from fairbench.results.pages.charts import charts
from fairbench.results.section import Section
from fairbench.support.tables import Table

COARSE = (
    "To protect patients, these figures are made from counts in bands of ten. That can move a rate among 50 "
    "patients by 10 points, and one among 500 by a point. Intervals and verdicts allow for it."
)
DETAILS: dict[str, Callable[[Section], Table]] = {
    "findings": score_tables.finding_table,
    "metrics": score_tables.every_metric_table,
    "attributes": score_tables.attribute_table,
    "groups": score_tables.group_table,
    "calibration": score_tables.calibration_table,
    "sites": score_tables.site_table,
    "comparisons": score_tables.comparison_table,
    "terms": lambda section: Table(
        "Terms", ["Term", "Meaning"], [*terms.measures(section).items(), *terms.methods(section).items()]
    ),
}


def answer(section: Section) -> list[str]:
    """Three short paragraphs: what was done, who is treated differently, and which method to prefer."""
    paragraphs = (
        [setting.task(section), *setting.operating_point(section), *setting.drift(section)],
        [terms.reference(section), *verdicts.who_is_affected(section)],
        verdicts.which_method(section),
    )
    return [text for sentences in paragraphs if (text := " ".join(filter(None, sentences)))]


def summary(section: Section) -> Table:
    """The one table, with every caution that bears on it."""
    table, cohort = score_tables.summary_table(section), section.first.cohort
    notes = [*table.notes, *verdicts.warnings(section), *verdicts.too_small(section)]
    if section.first.scores.banded:
        notes.append(COARSE)
    notes += [f"{method}: {caveat}" for method, caveat in terms.caveats(section).items()]
    if cohort:
        left_out = [
            f"{why}: {'10 or fewer' if count is None else f'{count:,}'}."
            for why, count in cohort.left_out.items()
        ]
        notes += [*left_out, *cohort.remarks]
    return replace(table, notes=notes)


def opening(section: Section) -> list[Block]:
    """The answer and the table, with the largest sites if those were tested."""
    blocks: list[Block] = [*map(Paragraph, answer(section)), summary(section)]
    if section.first.scores.sites:
        blocks.append(score_tables.site_table(section, brief=True))
    return blocks


def after_opening(section: Section) -> list[Block]:
    """For a page: what the methods are, the pictures, and every further table."""
    blocks: list[Block] = [Definitions(terms.methods(section))]
    if pictures := charts(section):
        blocks += [Heading("In pictures"), Charts(pictures)]
    tables = (make(section) for name, make in DETAILS.items() if name != "terms")
    folded = [Folded(table.title, [replace(table, title="")]) for table in tables if table.rows]
    return [*blocks, Heading("Terms and details"), Definitions(terms.measures(section)), *folded]
