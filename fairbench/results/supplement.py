"""The report of `--report`: a result in full, with its cohort, its methods in prose and a checklist."""

from collections.abc import Iterator, Sequence

from fairbench.results import presentation, setting, terms
from fairbench.results.pages.blocks import Block, Commands, Heading, Page, Paragraph
from fairbench.results.schema import Result
from fairbench.results.section import Section
from fairbench.results.tripod import checklist
from fairbench.results.wording import listing, points
from fairbench.support.tables import Entry, Table

SMALL = "10 or fewer"
BANDED = (
    "This cohort is private, so each count is the middle of its band of ten, counts of 10 or fewer are "
    "withheld, and every other figure is made from those bands or rounded to match."
)
STATISTICS = (
    "Intervals come from {resamples:,} resamples of patients. The excess of a gap squares the differences "
    "between groups within each fold and takes off their sampling variance. For findings, each group was "
    "tested against the attribute's other groups, with a permutation correction for the largest statistic. "
    "Differences between methods were tested in pairs, with Holm's correction within each metric. A rate "
    "was assessed only in groups with at least {min_count} rows behind it."
)
PREPARATION = (
    "No patient was on both sides of a split, and a part of each training set was held out for validation. "
    "Scaling, imputation by chained equations and any generator were fitted on training rows alone."
)


def report_page(section: Section, stem: str, opening: Sequence[Block], origin: str) -> Page:
    """The page of a section, whose results must be in their published form."""
    first = section.first
    blocks: list[Block] = [
        *opening,
        *presentation.after_opening(section),
        Heading("The cohort"),
        *cohort_blocks(first),
    ]
    blocks += [Heading("Methods"), *map(Paragraph, _methods(section, origin))]
    if commands := [result.run.command for result in section.results if result.run]:
        blocks.append(Commands(commands))
    blocks += [Heading("TRIPOD+AI"), checklist(audited=first.run is None)]
    return Page(stem, section.name, blocks, terms.glossary(section))


def cohort_blocks(result: Result) -> Iterator[Block]:
    """The cohort's flow and its groups. An audit knows only the rows that it was given."""
    cohort, scores = result.cohort, result.scores
    if scores.banded:
        yield Paragraph(BANDED)
    sizes = [(group.attribute, group.group, group.rows, group.events) for group in scores.groups]
    if cohort:
        sizes = [(group.attribute, group.group, group.examples, group.positives) for group in cohort.groups]
        yield Table("Flow", ["Step", "Remaining"], _counted(cohort.flow))
        if counts := [*cohort.counts.items(), *cohort.left_out.items()]:
            yield Table("Also counted", ["What", "Count"], _counted(counts))
    total = cohort.examples if cohort else getattr(scores.overall, "rows", None)
    rows = [
        [attribute, group, rows, _share(rows, total), events, _share(events, rows)]
        for attribute, group, rows, events in sizes
    ]
    yield Table("Groups", ["Attribute", "Group", "Examples", "% of all", "Positive", "% positive"], rows)


def _counted(counts: Sequence[tuple[str, int | None]]) -> list[list[Entry]]:
    return [[what, SMALL if count is None else count] for what, count in counts]


def _share(part: int | None, whole: int | None) -> str | None:
    return points(part / whole, 0.01 if whole < 5000 else None) if whole and part is not None else None


def _methods(section: Section, origin: str) -> Iterator[str]:
    first, meanings, caveats = section.first, terms.methods(section), terms.caveats(section)
    done = " ".join([setting.task(section), *setting.operating_point(section)]).strip()
    if (run := first.run) and first.cohort:
        source = (
            f"The data are {first.cohort.release or first.dataset}, with inputs of these kinds: "
            f"{listing(first.cohort.modalities, 9)}."
        )
        tuning = (
            f"Each method was tuned in {run.trials} trials on validation data."
            if run.trials
            else "No method was tuned."
        )
        yield f"{source} {done} {PREPARATION} {tuning}"
        yield " ".join(
            f"{method}: {meaning} {caveats.get(method, '')}".strip() for method, meaning in meanings.items()
        )
    else:
        yield f"{origin} {done}"
    if first.scores.resamples:
        yield STATISTICS.format(resamples=first.scores.resamples, min_count=first.scores.min_count)
    if run:
        versions = ", ".join(f"{name} {version}" for name, version in run.libraries.items())
        yield (
            f"The preset was {run.preset} and the seed {run.seed}, under {versions}. These commands repeat "
            "each row:"
        )
