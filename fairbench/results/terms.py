"""Definitions of the methods, metrics and words in a section's tables."""

import re

from fairbench.discovery.registry import installed
from fairbench.results.schema import Result
from fairbench.results.section import Section

GENERAL = {
    "Gap": (
        "How many points a rate differs between two groups of an attribute, on average. The mean gap is "
        "the mean over the attributes."
    ),
    "Excess": (
        "The gap that the fitted models would show on unlimited new patients. Noise can lift its estimate "
        "above zero, most where groups are small, so read its interval."
    ),
    "Real, unclear": (
        "A gap is real if its 95% interval leaves out zero. Unclear means that the data cannot tell, and "
        "not that there is no gap or no difference."
    ),
    "Fairer, less fair": (
        "The method's mean gap differs from the reference's by more than patients and training explain, "
        "after correction for the number of methods."
    ),
    "Levels down": "The gap is smaller because some group is served worse while none is served better.",
    "Finding": "A group whose rate differs from that of the attribute's other groups, after correction for "
    "every group, rate and attribute.",
}


def method_summary(result: Result) -> str:
    """As its run recorded it, or else as the installed plugin has it."""
    use = result.run and result.run.plugins.get(result.method)
    plugin = installed().of_kind("method").get(result.method) if result.run else None
    return (use and use.summary) or (plugin.summary if plugin else "")


def caveats(section: Section) -> dict[str, str]:
    """For each method that has one, how it departs from its source."""
    uses = {result.method: result.run.plugins.get(result.method) for result in section.results if result.run}
    return {method: use.caveat for method, use in uses.items() if use and use.caveat}


def methods(section: Section) -> dict[str, str]:
    return {result.method: summary for result in section.results if (summary := method_summary(result))}


def reference(section: Section) -> str:
    """The sentence that introduces the method that the others are set against."""
    meanings = (method_summary(result) for result in section.results if result.label == section.reference)
    meaning = next(meanings, "") if len(section.rows) > 1 else ""
    meaning = re.sub(r"^(An?|The) ", lambda article: article[0].lower(), meaning.rstrip("."))
    return meaning and f"The reference is {section.reference} ({meaning})."


def measures(section: Section) -> dict[str, str]:
    plugins = installed().of_kind("metric")
    shown = dict.fromkeys([*section.headline, *filter(None, [section.gap])])
    return {section.metrics[name].label: plugins[name].summary for name in shown if name in plugins} | GENERAL


def glossary(section: Section) -> dict[str, str]:
    """For the names of rows and columns. A row's caveat is part of its meaning."""
    meanings, warned = methods(section), caveats(section)
    rows = {
        r.label: f"{meanings.get(r.method, '')} {warned.get(r.method, '')}".strip() for r in section.results
    }
    headings = {
        "Mean gap": GENERAL["Gap"],
        "Gap is": GENERAL["Real, unclear"],
        f"Against {section.reference}": f"Fairer or less fair: {GENERAL['Fairer, less fair']}",
    }
    return measures(section) | headings | {label: meaning for label, meaning in rows.items() if meaning}
