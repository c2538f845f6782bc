"""The tables of a section's scores. Every entry is a figure or a word."""

from collections.abc import Mapping, Sequence

from fairbench.results import setting
from fairbench.results.section import Section
from fairbench.results.verdicts import finding_sentence
from fairbench.results.wording import figure, interval, p_value, points, with_interval
from fairbench.scoring.comparison import Difference, attributes_above_chance
from fairbench.scoring.scores import GroupScore, Measured, MetricScore
from fairbench.support.tables import Entry, Table

MOST_ATTRIBUTES, MOST_SITES = 6, 6
GROUP_RATES = {
    "selection_rate": "Flagged",
    "tpr": "Sensitivity",
    "fpr": "False alarms",
    "ppv": "PPV",
    "accuracy": "Accuracy",
}
GROUP_CALIBRATION = {
    "calibration": "Risk overstated by",
    "calibration_slope": "Slope",
    "calibration_intercept": "Intercept",
    "net_benefit": "Net benefit",
}
UNSCALED = ("calibration_slope", "calibration_intercept")
TIMES_100 = "Figures are x 100, with 95% intervals in brackets."

Columns = dict[str, list[Entry]]


def summary_table(section: Section) -> Table:
    """Utility beside each attribute's gap; or, if the user named metrics, those with their intervals."""
    if section.shown:
        return metric_table(section, section.headline, "")
    columns: Columns = {"Method": list(section.rows)}
    for name in section.headline:
        if name != section.gap:
            metric = section.metrics[name]
            columns[metric.label] = [
                figure(found and found.leading, scaled=metric.in_points) for found in _each(section, name)
            ]
    columns |= _workload(section)
    notes = []
    if gap := section.gap:
        gaps, attributes = _each(section, gap), list(section.metrics[gap].by_attribute)
        for attribute in attributes[:MOST_ATTRIBUTES]:
            parts = [found and found.by_attribute.get(attribute) for found in gaps]
            columns[f"{attribute} gap"] = [figure(part and part.leading) for part in parts]
        if len(attributes) > 1:
            columns["Mean gap"] = [figure(found and found.leading) for found in gaps]
        if any(found and found.leading.low is not None for found in gaps):
            columns["Gap is"] = [_reality(found) for found in gaps]
        if section.reference and section.comparison.differences:
            columns[f"Against {section.reference}"] = [_against(section, row, gap) for row in section.rows]
        notes.append(f"Figures are x 100. {gap_meaning(section)}")
    return _table("", columns, notes)


def gap_meaning(section: Section) -> str:
    gap = section.metrics[str(section.gap)]
    where = "would differ on new patients (the excess of" if gap.excess else "differ among those tested ("
    return f"A gap is how many points groups' rates {where} {gap.label}); lower is fairer.".replace("( ", "(")


def metric_table(section: Section, names: Sequence[str], title: str) -> Table:
    columns: Columns = {"Method": list(section.rows)}
    for name in names:
        metric = section.metrics[name]
        heading = f"Excess {metric.label}" if metric.excess else metric.label
        columns[heading] = [
            with_interval(found and found.leading, scaled=metric.in_points) for found in _each(section, name)
        ]
        if metric.excess:
            columns[f"Pooled {metric.label}"] = [figure(found) for found in _each(section, name)]
    unscaled = [section.metrics[name].label for name in names if not section.metrics[name].in_points]
    note = TIMES_100 + (f" {' and '.join(unscaled)}: not x 100." if unscaled else "")
    return _table(title, columns | _workload(section), [note])


def every_metric_table(section: Section) -> Table:
    rows = [
        [
            metric.label,
            label,
            figure(found, scaled=found.in_points),
            interval(found, scaled=found.in_points),
            with_interval(found.excess) or "",
        ]
        for name, metric in section.metrics.items()
        for label, found in zip(section.rows, _each(section, name), strict=True)
        if found
    ]
    for result in section.results:
        if carried := result.decisions.carried:
            rows.append(
                ["Flagged by the training threshold", result.label, figure(carried), interval(carried), ""]
            )
    notes = ["Figures are x 100, but for calibration's slope and intercept. A gap's value pools the folds."]
    return Table("Every metric", ["Metric", "Method", "Value", "95% interval", "Excess"], rows, notes)


def finding_table(section: Section) -> Table:
    rows = [
        [label, finding_sentence(finding, section.first.level), p_value(finding.p_value)]
        for label, scores in section.rows.items()
        for finding in scores.findings or ()
    ]
    note = "p is corrected for all of a method's groups, rates and attributes. The intervals are not."
    return Table("Findings", ["Method", "Finding", "p"], rows, [note if rows else "There are none."])


def attribute_table(section: Section) -> Table:
    lines: list[list[Entry]] = []
    shown = [name for name in section.headline if section.metrics[name].kind == "gap"]
    for name in shown or [name for name, metric in section.metrics.items() if metric.kind == "gap"]:
        for label, gap in zip(section.rows, _each(section, name), strict=True):
            for attribute, part in gap.by_attribute.items() if gap else ():
                assert gap
                above = "yes" if attribute in attributes_above_chance(gap) else "no"
                chance, widest, detectable = (
                    points(x, part.step) for x in (part.chance, part.max_difference, part.detectable)
                )
                lines.append(
                    [
                        gap.label,
                        label,
                        attribute,
                        with_interval(part.excess),
                        with_interval(part),
                        chance,
                        p_value(part.p_value),
                        above if part.p_value else None,
                        widest,
                        detectable,
                    ]
                )
    header = [
        "Gap",
        "Method",
        "Attribute",
        "Excess",
        "Pooled",
        "By chance",
        "p",
        "Above chance",
        "Widest",
        "Detectable",
    ]
    notes = [
        TIMES_100,
        "Pooled is the gap among those tested, and By chance is what a fair model would show there.",
        "Above chance allows for the number of attributes; p does not.",
        "Widest is the largest difference in a rate. Detectable is the true gap found about four times in "
        "five.",
    ]
    return Table("Gaps by attribute", header, lines, notes)


def group_table(section: Section) -> Table:
    table = _by_group(
        section, {label: s.groups for label, s in section.rows.items()}, GROUP_RATES, ranked=True
    )
    return Table("Rates by group", table.header, table.rows, [TIMES_100, *_banding(section)])


def change_table(section: Section) -> Table:
    """Each group's rates under the first row, beside those under the second."""
    rates = {name: GROUP_RATES[name] for name in ("selection_rate", "tpr", "fpr")}
    before, after = (
        {(group.attribute, group.group): group for group in [*filter(None, [scores.overall]), *scores.groups]}
        for scores in section.rows.values()
    )
    # A band's edge between two counts can look like a large change in a small group.
    written = with_interval if section.first.scores.banded else figure
    rows = [
        [
            *(group.attribute, group.group or "Everyone", group.rows, group.events),
            *(written(each.figure(rate)) for rate in rates for each in (group, after[key])),
        ]
        for key, group in before.items()
        if key in after
    ]
    header = ["Attribute", "Group", "Rows", "Events"]
    header += [f"{name} {when}" for name in rates.values() for when in ("before", "after")]
    return Table("Each group's rates, x 100", header, rows, _banding(section))


def calibration_table(section: Section) -> Table:
    groups = {label: [*filter(None, [s.overall]), *s.groups] for label, s in section.rows.items()}
    table = _by_group(section, groups, GROUP_CALIBRATION, ranked=False)
    notes = [
        "Risk overstated by: the mean score less the share of events, x 100.",
        "Right risks have slope 1 and intercept 0. Below those, risks are too extreme and too high.",
    ]
    if risk := section.first.scores.net_benefit_threshold:
        notes.append(f"Net benefit: true less weighted false positives per 100 rows, at a risk of {risk:g}.")
    return Table("Calibration by group", table.header, table.rows, notes)


def site_table(section: Section, *, brief: bool = False) -> Table:
    """Every site under every method; or, if `brief`, the largest sites under the reference."""
    sites = {label: sorted(s.sites, key=lambda site: -(site.rows or 0)) for label, s in section.rows.items()}
    title, total = "Figures by site", len(sites[section.anchor])
    if brief:
        sites = {section.anchor: sites[section.anchor][:MOST_SITES]}
        which = f"The {MOST_SITES} largest of {total} sites" if total > MOST_SITES else "Each site"
        title = f"{which}, under {section.anchor}"
    rates = {name: GROUP_RATES[name] for name in ("selection_rate", "tpr")}
    table = _by_group(section, sites, rates if brief else GROUP_RATES, ranked=True)
    kept = [place for place, name in enumerate(table.header) if name not in ("Attribute", "Too small for")]
    header = ["Site" if table.header[place] == "Group" else table.header[place] for place in kept]
    return Table(
        title, header, [[row[place] for place in kept] for row in table.rows], [] if brief else [TIMES_100]
    )


def comparison_table(section: Section) -> Table:
    def line(d: Difference) -> list[Entry]:
        metric = section.rows[d.first].metrics[d.metric]
        size, low, high = (
            points(x, metric.leading.step, scaled=metric.in_points) for x in (d.difference, d.low, d.high)
        )
        name = (f"Excess {metric.label}" if metric.excess else metric.label) + (
            f" by {d.attribute}" if d.attribute else ""
        )
        return [name, d.first, d.second, size, f"{low} to {high}", p_value(d.p_value), d.winner or "unclear"]

    comparison = section.comparison
    tests = [d for d in (*comparison.differences, *comparison.by_attribute) if d.metric in section.headline]
    notes = [
        "A difference is the method less the one it is against, x 100, on the same patients and folds.",
        "p is corrected within each metric, and the intervals are not. Both allow for training where there "
        "are folds.",
    ]
    header = ["Metric", "Method", "Against", "Difference", "95% interval", "p", "Better"]
    return Table("Paired comparisons", header, list(map(line, tests)), notes)


def _by_group(
    section: Section, groups: Mapping[str, Sequence[GroupScore]], figures: Mapping[str, str], *, ranked: bool
) -> Table:
    if ranked:
        names = dict.fromkeys(name for some in groups.values() for group in some for name in group.metrics)
        figures = {name: section.metrics[name].label for name in names if name in section.metrics} | dict(
            figures
        )
    lines = [
        [
            *(label, group.attribute, group.group or "Everyone", group.rows, group.events),
            *(with_interval(group.figure(name), scaled=name not in UNSCALED) for name in figures),
            ", ".join(GROUP_RATES[rate].lower() for rate in group.too_small_for if rate in GROUP_RATES),
        ]
        for label, some in groups.items()
        for group in some
    ]
    header = ["Method", "Attribute", "Group", "Rows", "Events", *figures.values(), "Too small for"]
    start = 1 if len(groups) == 1 else 0
    return Table("", header[start:], [line[start:] for line in lines])


def _banding(section: Section) -> list[str]:
    note = "Counts are in bands of ten. n/a is undefined, or withheld because a count is 10 or less."
    return [note] if section.first.scores.banded else []


def _workload(section: Section) -> Columns:
    if not setting.workloads_differ(section):
        return {}
    overall = setting.shares_flagged(section)
    return {
        "Flagged": [
            figure(overall[label].figure("selection_rate")) if label in overall else None
            for label in section.rows
        ]
    }


def _each(section: Section, metric: str) -> list[MetricScore | None]:
    return [scores.metrics.get(metric) for scores in section.rows.values()]


def _reality(gap: Measured | None) -> str | None:
    if gap is None or gap.leading.low is None:
        return None
    return "real" if gap.leading.low > 0 else "unclear"


def _against(section: Section, row: str, gap: str) -> str | None:
    if row == section.reference:
        return "reference"
    if section.rows[row].near_constant:
        return "constant"
    if (test := section.comparison.between(row, str(section.reference), gap)) is None:
        return None
    if test.winner == row:
        return "levels down" if row in section.comparison.levelling else "fairer"
    return "less fair" if test.winner else "unclear"


def _table(title: str, columns: Columns, notes: Sequence[str]) -> Table:
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes)
