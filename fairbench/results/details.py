"""The further tables that `--show` can name."""

from collections.abc import Sequence

from fairbench.support.errors import unknown_name

AUDIT_DETAILS = ("findings", "metrics", "attributes", "groups", "calibration", "comparisons", "terms")
RUN_DETAILS = (*AUDIT_DETAILS, "sites", "criteria", "generators")

Details = str | Sequence[str]


def parse_details(details: Details, known: Sequence[str]) -> tuple[str, ...]:
    """The names in a sequence, or in a text with commas. An unknown one is refused."""
    names = details.split(",") if isinstance(details, str) else details
    wanted = tuple(name.strip() for name in names if name.strip())
    for name in wanted:
        if name not in known:
            raise unknown_name("table for --show", name, known)
    return wanted
