"""What `fairbench.mitigate` returns: a rule, and what it did for patients held out from its fit."""

from dataclasses import dataclass
from typing import Any

from fairbench.results import presentation, score_tables, setting, verdicts
from fairbench.results.pages.blocks import Block, Paragraph
from fairbench.results.report import Report
from fairbench.results.section import Section
from fairbench.results.wording import figure, listing, points
from fairbench.rules.rule import Rule

# A smaller change would not show in a table.
LEAST_NARROWING = 0.001
HELD_OUT = (
    "Each half of the patients was decided by a rule fitted on the other half. Gaps are estimated within the "
    "halves, so they can differ a little from an audit's."
)
READS = "The rule reads {attributes} when it decides, which some uses forbid."
ORIGIN = (
    "The scores of {score} were made elsewhere. The rule adds one offset for each of a patient's groups to "
    "the score, on its {scale} scale, and keeps the share flagged. The offsets maximise sensitivity less "
    "{weight:g} times the mean gap ({gap}), and are shrunk where a group's difference may be chance. The "
    "patients were dealt at random into halves, and each half was decided by a rule fitted on the other."
)


@dataclass(frozen=True)
class Verdict:
    gap: str
    narrows: bool
    """The gap was smaller with the rule."""
    clearly: bool
    """By more than chance explains."""
    evidence: str


def judge(section: Section, gap: str) -> Verdict:
    """The section's rows are the scores as given, and then with the rule."""
    before, after = section.rows
    test = section.comparison.between(after, before, gap)
    if test is None:
        why = (
            "one patient holds too many rows"
            if section.first.scores.dominated
            else "no attribute has two groups large enough to compare"
        )
        return Verdict(
            gap, False, False, f"No rule can be tested, since {why}. The rule keeps the one threshold."
        )
    was, now = (section.rows[row].metrics[gap] for row in (before, after))
    step = now.leading.step
    change = (
        f"the mean gap ({now.label}) goes from {figure(was.leading)} to {figure(now.leading)} points, a "
        f"change of {points(test.difference, step)} ({points(test.low, step)} to {points(test.high, step)})"
    )
    if test.difference > -LEAST_NARROWING:
        return Verdict(
            gap,
            False,
            False,
            f"No rule helps: with the fitted offsets, {change}. The rule keeps the one threshold.",
        )
    effect = f"{change}. The model then {verdicts.cost(section, test)}."
    if test.winner == after:
        return Verdict(gap, True, True, f"The rule helps: {effect}")
    return Verdict(gap, True, False, f"No rule clearly helps, since this may be chance: {effect}")


@dataclass(repr=False, kw_only=True)
class Mitigation(Report):
    rule: Rule
    verdict: Verdict
    weight: float

    def opening(self, section: Section) -> list[Block]:
        # The verdict is made again, so that a report's comes from the published figures.
        verdict = judge(section, self.verdict.gap)
        reads = READS.format(attributes=listing(self.rule.offsets)) if self.rule.offsets else ""
        return [
            Paragraph(f"{verdict.evidence} {reads}".strip()),
            Paragraph(" ".join([*setting.operating_point(section), HELD_OUT])),
            presentation.summary(section),
            score_tables.change_table(section),
        ]

    def origin(self, section: Section) -> str:
        gap = section.metrics[self.verdict.gap].label
        return ORIGIN.format(score=self.rule.score, scale=self.rule.scale, weight=self.weight, gap=gap)

    def _as_json(self) -> dict[str, Any]:
        return super()._as_json() | {"rule": self.rule.model_dump(mode="json"), "helps": self.verdict.clearly}
