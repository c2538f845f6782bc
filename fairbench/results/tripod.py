"""Which items of the TRIPOD+AI checklist (Collins et al. 2024, BMJ 385:e078378) a report answers."""

from fairbench.support.tables import Table

AUTHOR = ""
# Each item's number and topic, and where a run's report and an audit's answer it.
ITEMS = (
    ("1-4", "Title, abstract, background and objectives", AUTHOR, AUTHOR),
    ("5", "Sources and dates of the data", "In part: Methods names the source", AUTHOR),
    ("6", "Setting, eligibility and treatments", "In part: the flow lists each filter", AUTHOR),
    ("7", "Data preparation", "Methods", AUTHOR),
    ("8", "Outcome", "In part: Methods defines it, but not how it was assessed", AUTHOR),
    ("9", "Predictors", "In part: Methods lists their kinds", AUTHOR),
    ("10", "Sample size", *["In part: its size is given, but not its reason"] * 2),
    ("11", "Missing data", "Methods", AUTHOR),
    ("12", "Analytical methods", "Methods", "In part: Methods covers the evaluation"),
    ("13", "Class imbalance", AUTHOR, AUTHOR),
    ("14", "Approaches to fairness", "Methods, and Findings", "In part: Methods covers how it was assessed"),
    ("15", "Model output and thresholds", *["The operating point"] * 2),
    ("16", "Differences between training and evaluation data", "In part: Methods gives the split", AUTHOR),
    ("17", "Ethical approval", AUTHOR, AUTHOR),
    ("18", "Funding, conflicts, protocol, registration, data and code", "In part: the commands", AUTHOR),
    ("19", "Patient and public involvement", AUTHOR, AUTHOR),
    ("20", "Flow and characteristics of participants", "The cohort", "In part: The cohort gives the groups"),
    ("21", "Participants and events in each analysis", "In part: the cohort and its tested part", AUTHOR),
    ("22", "The full model", AUTHOR, AUTHOR),
    ("23", "Performance with intervals, by subgroup and cluster", *["Terms and details"] * 2),
    ("24", "Model updating", AUTHOR, AUTHOR),
    ("25-27", "Interpretation, limitations and usability", AUTHOR, AUTHOR),
)


def checklist(*, audited: bool) -> Table:
    rows = [
        (topic, number, (audit if audited else run) or "Left to the author")
        for number, topic, run, audit in ITEMS
    ]
    note = (
        "The items are those of Collins et al. 2024, BMJ 385:e078378, in short. Check the full list before "
        "you submit."
    )
    return Table("", ["Topic", "Item", "Where this report answers it"], rows, [note])
