"""One method's scores as a result file stores them. Aggregates only; None means undefined or hidden."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

LEVEL = 0.05
"""The p-value at or below which a gap or a difference is called real."""

MetricKind = Literal["utility", "gap", "other"]
Count = Annotated[int, Field(ge=0)] | None
Share = Annotated[float, Field(ge=0, le=1)] | None
Replicates = Annotated[
    str, Field(pattern=r"^\d\.\d{3}e[-+]\d{2} ([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")
]
"""How a figure moved in the first resamples: a step, a space, then a signed byte of steps each, in base64."""


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Estimate(Record):
    value: float | None
    low: float | None = None
    high: float | None = None
    """`low` and `high` bound the 95% interval."""
    fold_sd: float | None = None
    chance: float | None = None
    """The gap that a model with no true gap shows on average in this cohort."""
    p_value: Share = None
    detectable: float | None = None
    """The true gap that the test would find about four times in five."""
    replicates: Replicates | None = None


class AttributeScore(Estimate):
    max_difference: Share = None
    """The widest difference between two groups in any rate that the gap compares."""


class MetricScore(Estimate):
    label: str
    """The column heading. It differs when a setting changes the formula."""
    kind: MetricKind
    higher_is_better: bool | None
    """None if neither direction is better."""
    by_attribute: dict[str, AttributeScore] = {}
    """For a gap, whose `value` is the mean over the attributes that define it. Intersections, written
    `race*gender`, are listed here but stay out of that mean."""
    worst_group: tuple[str, str] | None = None
    """For a worst-group metric, the attribute and group that set its value."""


class GroupScore(Record):
    attribute: str
    group: str
    rows: Count
    events: Count
    """Rows whose label is positive."""
    selection_rate: Share = None
    tpr: Share = None
    fpr: Share = None
    ppv: Share = None
    accuracy: Share = None
    mean_score: Share = None
    """None unless the scores are probabilities."""
    calibration: float | None = None
    """Mean score less the share of events: above zero, the group's risk is overstated."""
    net_benefit: float | None = None
    too_small_for: list[str] = []
    """The rates that rest on under `min_count` rows or on too few patients, and so are left out of gaps."""
    replicates: dict[Literal["tpr", "fpr"], Replicates] = {}
    """To be emptied whenever the rates are hidden."""


class Scores(Record):
    metrics: dict[str, MetricScore]
    groups: list[GroupScore]
    near_constant: bool
    """Nearly every decision is the same, so small gaps mean nothing."""
    net_benefit_threshold: Share
    """The risk at which treating and not treating are taken to be equally good."""
    min_count: int = Field(ge=1)
    resamples: int = Field(ge=0)
    pairing: str | None
    """Names the resamples. Scores that share it saw the same ones, so they can be compared in pairs."""
