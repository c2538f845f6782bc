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
from fairbench.protocol.splits import Split, split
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


class Cell(BaseModel):
    model_config = ConfigDict(frozen=True)

    cohort_folder: Path
    fingerprint: str
    fold: int
    folds: int
    seed: int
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
    represent: bool = False

    @property
    def plugins(self) -> list[str]:
        return [use.name for use in (self.method, self.base, self.swap, *self.generators.values()) if use]

    @property
    def key(self) -> str:
        return cache.digest(self.model_dump(mode="json", exclude={"cohort_folder"}))

    def stage_key(self, *parts: object) -> str:
        """The key of a stage that cells of this cohort share."""
        plain = [part.model_dump() if isinstance(part, BaseModel) else part for part in parts]
        return cache.digest(self.fingerprint, self.core, plain)

    def fold_key(self, *parts: object) -> str:
        """The key of a stage that cells of this fold share."""
        return self.stage_key(self.fold, self.folds, self.seed, *parts)

    @property
    def fold_seed(self) -> int:
        return int(np.random.SeedSequence([self.seed, self.fold]).generate_state(1)[0] >> 2)

    def cohort(self) -> Cohort:
        return load_cohort(self.cohort_folder)

    def split(self) -> Split:
        cohort = self.cohort()
        return split(cohort.patients, cohort.labels, self.fold, self.folds, self.seed)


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
