"""The versioned record of one method's result on one task. It holds aggregates only."""

from typing import Literal

from pydantic import Field, JsonValue

from fairbench.contract.plugins import TaskKind
from fairbench.contract.settings import Preset, SplitKind
from fairbench.scoring.scores import Count, Estimate, Record, Scores


class GroupSize(Record):
    attribute: str
    group: str
    examples: Count
    positives: Count
    patients: Count = None
    """Tells which groups to hide where a patient has many examples. A private cohort never publishes it."""


class CohortSummary(Record):
    kind: TaskKind
    simulated: bool
    release: str
    task: str = ""
    """What is predicted, in a sentence."""
    fingerprint: str
    """A hash of the cohort's content, whatever folder it was read from."""
    patients: Count
    examples: Count
    positives: Count
    modalities: list[str]
    flow: list[tuple[str, Count]]
    counts: dict[str, Count]
    groups: list[GroupSize]
    remarks: list[str]
    left_out: dict[str, Count] = Field(default_factory=dict)
    """The examples that the split did not use, by reason."""


class PluginUse(Record):
    version: str
    summary: str = ""
    caveat: str = ""
    colour: str = Field("", pattern=r"^(#[0-9a-fA-F]{6})?$")
    """For a method: what it is, how it departs from its source, and how figures draw it."""
    settings: dict[str, JsonValue]


class Provenance(Record):
    command: str
    """Reproduces the result, once any local path is filled in."""
    preset: Preset
    seed: int
    split: SplitKind = "folds"
    folds: int
    """The number of test parts in each repeat."""
    repeats: int = 1
    min_count: int
    intersect: list[str] = Field(default_factory=list)
    trials: int
    tuned: list[dict[str, JsonValue]]
    """The settings that tuning chose in each fold."""
    device: str
    prepare: dict[str, JsonValue]
    """The run's shared preparation settings."""
    plugins: dict[str, PluginUse]
    """The dataset, the method, and any base method and generators, by name."""
    quality: dict[str, dict[str, float]]
    """Each generator's own checks, averaged over folds."""
    libraries: dict[str, str]


class Decisions(Record):
    """How scores became decisions."""

    operating_point: str | None
    """None for matching, and for an audit at `--threshold`."""
    own: bool = False
    """The method decided for itself, whatever the operating point."""
    cross_fitted: bool = False
    """Validation had too few events, so the threshold comes from cross-fitted scores."""
    carried: Estimate | None = None
    """Where new sites or times are tested: the share that the training part's threshold would flag."""
    threshold: float | None = None
    """In an audit, the score at or above which a row is flagged."""


class Result(Record):
    format_version: Literal[1, 2] = 2
    dataset: str
    task: str
    method: str
    label: str
    """The row's name: the method, with its attribute and any setting that the user changed."""
    level: Literal["criterion", "trial"] | None = None
    open: bool = False
    """The patients are simulated or public, so the result is published exactly."""
    decisions: Decisions = Decisions(operating_point=None)
    scores: Scores
    cohort: CohortSummary | None = None
    run: Provenance | None = None
    """An audit has neither `cohort` nor `run`."""

    @property
    def kind(self) -> TaskKind:
        return "matching" if self.level else "outcome"
