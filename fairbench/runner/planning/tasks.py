"""One task of one dataset, with its stored cohort and splits."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fairbench.cohorts.sources import Source
from fairbench.cohorts.storage import read_fingerprint
from fairbench.cohorts.summary import require_examples
from fairbench.contract.plugins import Task
from fairbench.contract.records import Cohort
from fairbench.discovery.source_digest import source_digest
from fairbench.protocol import storage
from fairbench.protocol.splits import Split, make_split
from fairbench.runner.training.cell import load_cohort
from fairbench.study import Study
from fairbench.support import cache


class TaskPlan:
    """Raises `UserError` if the cohort is empty or cannot be split as the study asks."""

    def __init__(self, source: Source, task: Task, folder: Path, study: Study) -> None:
        self.source, self.task, self.folder = source, task, folder
        self.name = f"{source.name}/{task.name}"
        self.fingerprint = read_fingerprint(folder)
        self.open = source.is_open(folder)
        """Whether results may be published exactly: it is simulated, known to be public, or declared so."""
        require_examples(self.name, self.cohort)
        code = source_digest(storage.__name__)
        self.split_folders = {}
        """The stored split of each repeat, by its seed."""
        for seed in study.seeds:
            key = cache.digest(self.fingerprint, study.split, study.folds, seed, code)
            self.split_folders[seed] = cache.entry("splits", key, partial(self._write_split, study, seed))

    @property
    def cohort(self) -> Cohort:
        return load_cohort(self.folder)

    @cached_property
    def split(self) -> Split:
        """The first repeat's. The others have as many folds, and test the same examples."""
        return storage.read_split(next(iter(self.split_folders.values())))

    @property
    def folds(self) -> list[dict[str, Any]]:
        """Where each cell of a row lies: a fold of a repeat."""
        return [
            {"split_folder": folder, "seed": seed, "fold": fold}
            for seed, folder in self.split_folders.items()
            for fold in range(len(self.split))
        ]

    def _write_split(self, study: Study, seed: int, folder: Path) -> None:
        storage.write_split(make_split(self.name, self.cohort, study.split, study.folds, seed), folder)
