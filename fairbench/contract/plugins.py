"""The four hooks and the records they return. Nothing here imports a numerical library."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pluggy

from fairbench.contract.settings import Preset, Settings

if TYPE_CHECKING:
    from fairbench.contract.protocols import Generator, Loader, Method

LOADED_AT = time.time()
"""When fairbench was imported. No plugin is older, so an older file is the code that is in memory."""

hookspec = pluggy.HookspecMarker("fairbench")
hookimpl = pluggy.HookimplMarker("fairbench")

TaskKind = Literal["outcome", "matching"]
Modality = Literal["demographics", "static", "series", "notes", "codes"]


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What every plugin declares. Its `factory` takes the validated settings and does the heavy imports."""

    name: str
    summary: str
    factory: Callable[[Any], Any]
    version: str = "1"
    citation: str = ""
    settings: type[Settings] = Settings
    presets: Mapping[Preset, Mapping[str, Any]] = field(default_factory=dict)
    """Settings that a preset changes from the class's defaults."""


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    caveat: str = ""
    """Printed under every table of this task."""


@dataclass(frozen=True)
class Download:
    """One file of an open dataset, saved under `name` in the folder that the loader is given."""

    url: str
    name: str
    sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class OpenAccess:
    downloads: tuple[Download, ...]
    licence: str
    credit: str


@dataclass(frozen=True, kw_only=True)
class Restricted:
    how_to_apply: str
    stand_in: str | None = None
    """The simulated dataset that runs when no folder is given."""


@dataclass(frozen=True, kw_only=True)
class DatasetPlugin(Plugin):
    factory: Callable[[Any], Loader]
    tasks: tuple[Task, ...]
    """The first is the default."""
    kind: TaskKind = "outcome"
    access: OpenAccess | Restricted | None = None
    simulate: Callable[[Any, Path], None] | None = None
    """Writes raw files for the loader into an empty folder. Setting it marks the dataset as simulated."""
    open_cohorts: tuple[str, ...] = ()
    """The `cohort_digest` of each cohort that anyone can get. Results on these are published exactly."""
    age_step: int = 1
    """Where the source gives ages only in equal bands, their width. `age_bands` cannot divide them."""


@dataclass(frozen=True, kw_only=True)
class GeneratorPlugin(Plugin):
    factory: Callable[[Any], Generator[Any]]
    modality: Literal["demographics", "series", "notes"]


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a method needs. The runner supplies what is declared here and withholds the rest."""

    kind: TaskKind = "outcome"
    modalities: tuple[Modality, ...] = ()
    """The method is skipped on a cohort that lacks one of these."""
    counterparts: bool = False
    """`Training.counterparts`: a synthetic twin of each training record."""
    attributes_at_prediction: bool = False
    """`Inputs.attributes`. Training and validation attributes are always given."""
    note_embeddings: bool = True
    """`Inputs.notes`. Turn it off to spare the encoder when the method does not read it."""
    raw_records: bool = False
    """`Inputs.raw`: the records before encoding, for codes, note text and unimputed measurements."""
    prepared_inputs: bool = True
    """The blocks of `Inputs`. Turn it off in a method that reads only other methods' scores."""
    cross_fitted_scores: bool = False
    """`Inputs.scores` of the training part, each from a copy of its method that never saw the patient."""
    operating_point: bool = False
    """`Training.operating_point`. The method is then fitted again for each operating point."""

    def joined(self, base: Needs) -> Needs:
        """What a method needs together with the one that it wraps."""
        either = {name: need or getattr(base, name) for name, need in asdict(self).items()}
        either["modalities"] = tuple(dict.fromkeys(self.modalities + base.modalities))
        return Needs(**either)


EXTRAS = tuple(need.name for need in fields(Needs) if isinstance(need.default, bool))
"""The needs that are switched on or off."""


@dataclass(frozen=True)
class Range:
    """An interval to tune over; whole numbers if both ends are `int`."""

    low: float
    high: float
    log: bool = False


Space = Mapping[str, Range | Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Ablations:
    """What `fairbench ablate` varies in a method when it is told nothing more."""

    components: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The settings of each row of `ablate components`, from the barest model to the full one."""
    legend: str = ""
    """Explains the names of those rows."""
    sweeps: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values of each setting for `ablate sweep`. The first setting is the default."""


@dataclass(frozen=True, kw_only=True)
class MethodPlugin(Plugin):
    factory: Callable[[Any], Method]
    needs: Needs = Needs()
    spaces: Mapping[Preset, Space] = field(default_factory=dict)
    """What `--tune` searches. A preset with no entry uses that of `fast`."""
    wraps: str | None = None
    """The setting that names another method, which `Training.new_base` then builds."""
    reads: str | None = None
    """The setting that names one or more other methods, whose stored scores fill `Inputs.scores`."""
    ablations: Ablations = Ablations()
    requires: tuple[str, ...] = ()
    """Optional packages, by the name that pip knows. Without them the method is skipped."""
    caveat: str = ""
    """One sentence on how it departs from its source or limits its use. It is shown wherever its row is."""
    colour: str = ""
    """Such as `#0072b2`, for every figure. By default one follows from its name."""

    def sources(self, settings: Settings) -> tuple[str, ...]:
        """The methods whose scores it reads under these settings."""
        named = getattr(settings, self.reads) if self.reads else ()
        return (named,) if isinstance(named, str) else tuple(dict.fromkeys(named))


@dataclass(frozen=True, kw_only=True)
class MetricPlugin(Plugin):
    """Its factory returns one of the metric types of `fairbench.scoring`."""

    kinds: tuple[TaskKind, ...] = ("outcome", "matching")
    headline: Mapping[TaskKind, int] = field(default_factory=dict)
    """The kinds of task whose tables show it by default, each with its place among the columns."""
    tunes: tuple[TaskKind, ...] = ()
    """The kinds of task for which `--tune` chooses by it."""
    limits: tuple[float, float] | None = None
    """Its lowest and highest possible value. A result file that goes past them is refused."""


class Hooks:
    """A plugin module implements any of these, and is named in the entry-point group `fairbench`."""

    @hookspec
    def fairbench_datasets(self) -> Iterable[DatasetPlugin]:
        raise NotImplementedError

    @hookspec
    def fairbench_generators(self) -> Iterable[GeneratorPlugin]:
        raise NotImplementedError

    @hookspec
    def fairbench_methods(self) -> Iterable[MethodPlugin]:
        raise NotImplementedError

    @hookspec
    def fairbench_metrics(self) -> Iterable[MetricPlugin]:
        raise NotImplementedError
