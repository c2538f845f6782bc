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
    step: float | None = None
    """What the figures were rounded to for publication, if they were."""
    by_fold: list[float | None] | None = None
    """The figure in each fold of each repeat, which shows how far training moves it."""
    replicates: Replicates | None = None


class Measured(Estimate):
    """A metric's estimate. The fields after `fold_sd` belong to gaps alone."""

    fold_sd: float | None = None
    chance: float | None = None
    """The gap that a model with no true gap shows on average in this cohort."""
    p_value: Share = None
    detectable: float | None = None
    """The true gap that the test would find about four times in five."""
    excess: Estimate | None = None
    """The gap that the fitted models would show on unlimited new patients."""

    @property
    def leading(self) -> Estimate:
        """What tables lead with and methods are compared on: the excess, if there is one."""
        return self.excess or self


class AttributeScore(Measured):
    max_difference: Share = None
    """The widest difference between two groups in any rate that the gap compares."""


class MetricScore(Measured):
    label: str
    """The column heading. It differs when a setting changes the formula."""
    kind: MetricKind
    higher_is_better: bool | None
    """None if neither direction is better."""
    in_points: bool = True
    """Whether tables show it times 100."""
    by_attribute: dict[str, AttributeScore] = {}
    """For a gap, whose `value` is the mean over the attributes that define it. Intersections are listed here
    but stay out of that mean."""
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
    calibration_slope: float | None = None
    """Below 1, the group's scores are too extreme."""
    calibration_intercept: float | None = None
    """In log-odds. Below zero, the group's risk is overstated."""
    net_benefit: float | None = None
    metrics: dict[str, float | None] = {}
    """The ranking metrics that are also reported by group."""
    intervals: dict[str, tuple[float, float]] = {}
    """The 95% interval of each figure above that has one."""
    steps: dict[str, float] = {}
    """What each figure was rounded to for publication, if it was."""
    too_small_for: list[str] = []
    """The rates that rest on under `min_count` rows or on too few patients, and so are left out of gaps."""
    replicates: dict[str, Replicates] = {}

    def figure(self, name: str) -> Estimate:
        """One of its own figures or of its metrics, with its interval."""
        low, high = self.intervals.get(name, (None, None))
        value = self.metrics[name] if name in self.metrics else getattr(self, name, None)
        return Estimate(value=value, low=low, high=high, step=self.steps.get(name))


class Finding(Record):
    """A group whose rate differs from that of the attribute's other groups together."""

    attribute: str
    group: str
    rate: Literal["tpr", "fpr", "calibration"]
    value: float
    others: float
    difference: float
    low: float
    high: float
    """The 95% interval of this difference alone."""
    p_value: float = Field(ge=0, le=1)
    """Corrected for every group, rate and attribute of the method."""
    step: float | None = None


class RiskBand(Record):
    """A point of the calibration curve: rows with similar scores."""

    mean_score: float
    observed: float
    low: float
    high: float


class Benefit(Record):
    """A point of the decision curve: net benefits when flagging at this risk."""

    risk: float
    model: float
    everyone: float


class FrontierPoint(Record):
    """The method at another value of the setting that trades sensitivity for a smaller gap."""

    setting: float
    sensitivity: float
    gaps: dict[str, float]
    """The excess of each gap, as a mean over the attributes."""


class Scores(Record):
    metrics: dict[str, MetricScore]
    groups: list[GroupScore]
    overall: GroupScore | None = None
    """The same figures for everyone who was tested."""
    sites: list[GroupScore] = []
    findings: list[Finding] | None = None
    """The largest first. None if no test was made."""
    calibration_curve: list[RiskBand] = []
    decision_curve: list[Benefit] = []
    frontier: list[FrontierPoint] = []
    near_constant: bool
    """Nearly every decision is the same, so small gaps mean nothing."""
    dominated: bool = False
    """One patient holds so many of the rows that no interval or test would be valid."""
    net_benefit_threshold: Share
    """The risk at which treating and not treating are taken to be equally good."""
    min_count: int = Field(ge=1)
    repeats: int = Field(1, ge=1)
    resamples: int = Field(ge=0)
    pairing: str | None
    """Names the resamples. Scores that share it saw the same ones, so they can be compared in pairs."""
    banded: bool = False
    """Every figure comes from counts in bands of ten, or is rounded to match."""
    for_publication: "Scores | None" = None
    """Beside exact scores of a private cohort, their banded form. Files hold that alone."""
