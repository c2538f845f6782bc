"""How figures, lists and groups are written in sentences and tables."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairbench.contract.records import MISSING_GROUP
from fairbench.scoring.scores import Estimate

MOST_NAMED = 4
ADJECTIVE_ATTRIBUTES = ("race", "ethnicity", "gender", "sex")
VAGUE_GROUPS = (MISSING_GROUP.lower(), "other", "unknown", "none", "declined")


@dataclass(frozen=True)
class Words:
    """What the positive class and a positive decision are called at one level of a task."""

    positive: str
    negative: str
    flagged: str
    cases: str


WORDS = {
    None: Words("with the outcome", "without the outcome", "flagged", "patients with the outcome"),
    "criterion": Words(
        "who meet a criterion", "who do not meet a criterion", "judged to meet it", "true matches"
    ),
    "trial": Words("who are eligible", "who are not eligible", "judged eligible", "eligible patients"),
}


def points(fraction: float | None, step: float | None = None, *, scaled: bool = True) -> str | None:
    """A figure times 100 unless it is not `scaled`, with no more decimals than its rounding left."""
    if fraction is None:
        return None
    scale, decimals = (100, 1) if scaled else (1, 2)
    while decimals and step and round(step * scale, 9) >= 10 ** (1 - decimals):
        decimals -= 1
    return f"{round(scale * fraction, decimals) + 0.0:.{decimals}f}"


def figure(estimate: Estimate | None, *, scaled: bool = True) -> str | None:
    return None if estimate is None else points(estimate.value, estimate.step, scaled=scaled)


def interval(estimate: Estimate | None, *, scaled: bool = True) -> str | None:
    if estimate is None or estimate.low is None:
        return None
    return " to ".join(
        str(points(end, estimate.step, scaled=scaled)) for end in (estimate.low, estimate.high)
    )


def with_interval(estimate: Estimate | None, *, scaled: bool = True) -> str | None:
    value, ends = figure(estimate, scaled=scaled), interval(estimate, scaled=scaled)
    return f"{value} ({ends})" if value and ends else value


def percent(share: float, step: float | None = None) -> str:
    """Whole percentages, but for small shares."""
    return f"{points(share, step if share < 0.095 else max(step or 0, 0.01))}%"


def p_value(value: float | None) -> str | None:
    return None if value is None else f"{max(value, 0.001):.3f}"


def listing(names: Iterable[str], most: int = MOST_NAMED) -> str:
    """Such as "a, b and c", or "a, b and 3 more"."""
    listed = list(names)
    if len(listed) > most:
        listed = [*listed[: most - 1], f"{len(listed) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def patients(attribute: str, group: str) -> str:
    """Such as "Black patients", "patients aged 70-79" or "patients whose insurance is Medicaid"."""
    if group == MISSING_GROUP:
        return f"patients whose {attribute} is not recorded"
    if group.lower() in VAGUE_GROUPS or "*" in attribute:
        return f"patients whose {attribute} is {group}"
    if attribute == "age" and any(map(str.isdigit, group)):
        return f"patients aged {group}"
    if attribute in ADJECTIVE_ATTRIBUTES and len(group) > 2 and group[0].isalpha():
        return f"{group.lower() if group.lower() in ('female', 'male') else group} patients"
    return f"patients whose {attribute} is {group}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
