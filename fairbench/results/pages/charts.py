"""What each figure of a section shows. Drawing it is left to `drawing`."""

import zlib
from collections.abc import Sequence
from typing import Any

from fairbench.results.pages.blocks import Chart
from fairbench.results.section import Section
from fairbench.results.setting import other_workloads
from fairbench.results.wording import WORDS, listing
from fairbench.scoring.scores import Estimate
from fairbench.support.tables import plain

MOST_METHODS, MOST_GROUPS, LONGEST_NAME = 20, 40, 34
PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#8c6d31",
    "#7b61c9",
    "#6b9e1f",
    "#d6336c",
)


def charts(section: Section) -> list[Chart]:
    made = [_by_group(section, "tpr"), _by_group(section, "fpr"), _trade_off(section), *_curves(section)]
    return [chart for chart in made if chart]


def colours(section: Section) -> dict[str, str]:
    """Each row's method's own colour; or else one that follows from its name, if that is still free."""
    declared = {
        r.method: use.colour for r in section.results if r.run and (use := r.run.plugins.get(r.method))
    }
    chosen = {method: colour for method, colour in declared.items() if colour}
    for method in sorted({result.method for result in section.results} - chosen.keys()):
        start = zlib.crc32(method.encode()) % len(PALETTE)
        options = PALETTE[start:] + PALETTE[:start]
        chosen[method] = next((colour for colour in options if colour not in chosen.values()), options[0])
    return {result.label: chosen[result.method] for result in section.results}


def featured(section: Section) -> list[str]:
    """The reference, the row with the smallest gap, and the one with the best utility."""
    rows = [section.anchor]
    for name in filter(None, [section.gap, *section.utilities[:1]]):
        values = {
            label: -found.leading.value if found.higher_is_better else found.leading.value
            for label in section.varying
            if (found := section.rows[label].metrics.get(name)) and found.leading.value is not None
        }
        rows += sorted(values, key=values.__getitem__)[:1]
    return list(dict.fromkeys(rows))


def _series(section: Section, labels: Sequence[str]) -> list[dict[str, Any]]:
    colour = colours(section)
    return [{"name": _short(label), "colour": colour[label]} for label in labels]


def _by_group(section: Section, rate: str) -> Chart | None:
    labels = featured(section)
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for number, label in enumerate(labels):
        for group in section.rows[label].groups:
            if (ends := _ends(group.figure(rate))) and rate not in group.too_small_for:
                place = {"attribute": _short(group.attribute), "name": _short(group.group), "rates": []}
                groups.setdefault((group.attribute, group.group), place)["rates"].append([number, *ends])
    if not groups:
        return None
    words = WORDS[section.first.level]
    among, title = (words.positive, "Sensitivity") if rate == "tpr" else (words.negative, "False alarms")
    cut = f" Only the first {MOST_GROUPS} groups are drawn." if len(groups) > MOST_GROUPS else ""
    return Chart(
        "sensitivity" if rate == "tpr" else "false-alarms",
        f"{title} by group",
        f"Of each group's patients {among}, the share {words.flagged}, with 95% intervals. A method treats "
        f"groups alike where its marks line up.{cut}",
        {
            "axis": f"{title}, %",
            "series": _series(section, labels),
            "groups": list(groups.values())[:MOST_GROUPS],
        },
    )


def _trade_off(section: Section) -> Chart | None:
    if (
        not (section.gap and section.utilities)
        or len(section.varying) + len(section.first.scores.frontier) < 2
    ):
        return None
    gap, utility = section.gap, section.utilities[-1]
    # A method can raise its sensitivity by choosing to flag more, which the picture would show as a merit.
    others = other_workloads(section)
    apart = [result.label for result in section.results if result.decisions.own and result.label in others]
    results = [r for r in section.results if r.label in section.varying and r.label not in apart][
        :MOST_METHODS
    ]
    points: list[dict[str, Any]] = []
    for result, series in zip(results, _series(section, [result.label for result in results]), strict=True):
        x, y = (found and _ends(found.leading) for found in map(result.scores.metrics.get, (gap, utility)))
        overall = result.scores.overall
        # A frontier is known in sensitivity alone, so it is drawn only where that is the axis.
        on_axis = overall and overall.tpr == getattr(result.scores.metrics.get(utility), "value", None)
        curve = [[p.gaps[gap], p.sensitivity] for p in result.scores.frontier if gap in p.gaps and on_axis]
        if x and y:
            points.append(series | {"x": x, "y": y, "frontier": curve})
    if not points:
        return None
    curved = [point["name"] for point in points if point["frontier"]]
    frontier = (
        f" The curve is the frontier of {listing(curved)}, as its weight on the gap varies." if curved else ""
    )
    left_out = f" Left out, for flagging another share of patients: {listing(apart)}." if apart else ""
    label = section.metrics[utility].label
    return Chart(
        "trade-off",
        f"{label} against the mean gap",
        f"Up and to the left is better. Faint lines are 95% intervals.{frontier}{left_out}",
        {"axes": [f"Mean gap in points ({section.metrics[gap].label})", f"{label}, %"], "series": points},
    )


def _curves(section: Section) -> list[Chart]:
    labels = [label for label in featured(section) if section.rows[label].calibration_curve]
    # A post-processor reports its base's risks, so its curves would hide the base's.
    labels = list(
        {repr(section.rows[label].calibration_curve): label for label in reversed(labels)}.values()
    )[::-1]
    if not labels:
        return []
    series = list(zip(_series(section, labels), (section.rows[label] for label in labels), strict=True))
    calibration = [
        one | {"points": [list(dict(p).values()) for p in scores.calibration_curve]} for one, scores in series
    ]
    decision = [
        one | {"points": [list(dict(p).values()) for p in scores.decision_curve]} for one, scores in series
    ]
    return [
        Chart(
            "calibration",
            "Calibration",
            "The share of events among patients with similar predicted risks, with 95% intervals. Right "
            "risks lie on the diagonal.",
            {"series": calibration},
        ),
        Chart(
            "decision-curve",
            "Decision curve",
            "The net benefit of acting on each model, at each risk at which acting is thought worthwhile. "
            "A model is of use where it lies above both plain policies.",
            {"series": decision},
        ),
    ]


def _ends(estimate: Estimate) -> list[float] | None:
    """The low end, the value and the high end."""
    if (value := estimate.value) is None:
        return None
    return [round(value if end is None else end, 6) for end in (estimate.low, value, estimate.high)]


def _short(name: str) -> str:
    return plain(name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…")
