"""A cell is one method on one fold. Its description is all that a worker is sent: it holds no data."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from fairbench.cohorts.storage import read_cohort
from fairbench.contract.plugins import Modality, Needs
from fairbench.contract.records import Cohort
from fairbench.contract.settings import Preset
from fairbench.discovery.choice import Choice
from fairbench.discovery.registry import Registry
from fairbench.discovery.source_digest import Stamps
from fairbench.prepare.settings import PrepareSettings
from fairbench.protocol.folds import patient_folds
from fairbench.protocol.splits import Fold
from fairbench.protocol.storage import read_split
from fairbench.support import cache


class Use(BaseModel):
    """A plugin as a cell uses it."""

    model_config = ConfigDict(frozen=True)

    name: str
    settings: dict[str, Any]
    identity: str

    @classmethod
    def of(cls, choice: Choice[Any]) -> "Use":
        settings = choice.settings.model_dump(mode="json")
        return cls(name=choice.plugin.name, settings=settings, identity=choice.identity)

    def build(self, registry: Registry) -> Any:
        plugin = registry.find(self.name)
        return plugin.factory(plugin.settings.model_validate(self.settings))


class Tuning(BaseModel):
    trials: int
    preset: Preset
    fixed: list[str]
    """Settings, as `plugin.key`, that the user gave and that are therefore not searched."""
    metric: Use
    """What the trials are judged by."""
    code: str
    """Identifies the code of the search."""


class Cell(BaseModel):
    model_config = ConfigDict(frozen=True)

    cohort_folder: Path
    fingerprint: str
    split_folder: Path
    """A cache entry, so its name identifies the split."""
    fold: int
    seed: int
    inner: tuple[int, int] | None = None
    """For cross-fitting: which of how many shares of the training part stands in for the test part."""
    core: str
    """Identifies the core's code and the libraries."""
    prepare: PrepareSettings
    """With `modalities` cut down to those that the cohort has."""
    encoder_identity: str | None
    """None if the notes are not embedded."""
    needs: Needs
    method: Use
    base: Use | None
    generators: dict[Modality, Use]
    swap: Use | None
    tuning: Tuning | None
    reads: dict[str, "Cell"]
    """The cells, on this fold, of the methods whose scores it reads."""
    cross_folds: int
    """The number of shares behind the cross-fitted scores that it reads; 0 if it reads none."""
    operating_point: str | None
    """None unless the method needs it, so that another operating point finds the same cell."""
    represent: bool = False

    @property
    def plugins(self) -> list[str]:
        return [use.name for use in (self.method, self.base, self.swap, *self.generators.values()) if use]

    @property
    def stage(self) -> str:
        """The part of the cache that stores it."""
        if self.reads:
            return "combinations"
        return "cross-fitted" if self.inner else "predictions"

    @property
    def key(self) -> str:
        own = self.model_dump(mode="json", exclude={"cohort_folder", "split_folder", "reads"})
        return cache.digest(own, self.split_folder.name, [cell.key for cell in self.reads.values()])

    def stage_key(self, *parts: object) -> str:
        """The key of a stage that cells of this cohort share."""
        plain = [part.model_dump() if isinstance(part, BaseModel) else part for part in parts]
        return cache.digest(self.fingerprint, self.core, plain)

    def fold_key(self, *parts: object) -> str:
        """The key of a stage that cells of this fold share."""
        return self.stage_key(self.split_folder.name, self.fold, self.seed, *parts)

    @property
    def fold_seed(self) -> int:
        return int(np.random.SeedSequence([self.seed, self.fold]).generate_state(1)[0] >> 2)

    def with_inner(self, inner: tuple[int, int] | None) -> "Cell":
        return self.model_copy(update={"inner": inner})

    def inner_cells(self, count: int) -> list["Cell"]:
        """The cells that together give this one's training part its cross-fitted scores."""
        return [self.with_inner((share, count)) for share in range(count)]

    def dependencies(self) -> list["Cell"]:
        """The cells that must be stored before this one is fitted."""
        needed = [self.with_inner(None)] if self.inner and self.tuning else []
        for cell in self.reads.values():
            needed += [cell.with_inner(self.inner), *cell.inner_cells(self.cross_folds)]
        return needed

    def cohort(self) -> Cohort:
        return load_cohort(self.cohort_folder)

    def examples(self) -> Fold:
        """The positions of this fold's parts. An inner cell has those of its outer one."""
        return read_split(self.split_folder).fold(self.fold)

    def shares(self, count: int) -> np.ndarray:
        """The share, for cross-fitting, of each training example."""
        cohort, train = self.cohort(), self.examples().train
        return patient_folds(cohort.patients[train], cohort.labels[train], count, self.fold_seed)


class Job(BaseModel):
    """One piece of work for a cell. Text is shared by all folds, and series by all methods."""

    stage: Literal["text", "series", "train"]
    cell: Cell
    device: str
    code: Stamps
    """The plugins' files, as they were when the run was planned."""


@lru_cache(maxsize=1)
def load_cohort(folder: Path) -> Cohort:
    return read_cohort(folder)
