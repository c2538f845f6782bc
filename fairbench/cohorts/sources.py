"""From a dataset's name to its cached cohorts: given, downloaded or simulated."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fairbench.cohorts.grouping import regroup_cohorts
from fairbench.cohorts.membership import cohort_digest
from fairbench.cohorts.settings import SharedSettings
from fairbench.cohorts.storage import DESCRIPTION, read_cohort, write_cohort
from fairbench.contract.plugins import DatasetPlugin, OpenAccess, Restricted, Task
from fairbench.contract.settings import SimulationSettings, expand_home, is_table, validate
from fairbench.discovery.choice import Choice, choose, file_states
from fairbench.discovery.registry import Registry
from fairbench.discovery.source_digest import source_digest
from fairbench.study import Study
from fairbench.support import cache
from fairbench.support.errors import UserError, unknown_name
from fairbench.support.isolation import isolated
from fairbench.support.progress import announce

# Left beside simulated files, so that they are never reported as the real dataset.
SIMULATED_MARK = "fairbench-simulated.json"
# Beside a stored cohort that is one of its plugin's `open_cohorts`.
OPEN_MARK = "open"


@dataclass(frozen=True)
class Source:
    choice: Choice[DatasetPlugin]
    data: Any
    """What the user gave, if anything."""
    shared: SharedSettings

    @property
    def name(self) -> str:
        return self.choice.plugin.name

    @property
    def simulated(self) -> bool:
        return self.choice.plugin.simulate is not None

    def is_open(self, folder: Path) -> bool:
        """Whether results on the cohort stored in this folder may show every count."""
        return self.simulated or self.shared.open or (folder / OPEN_MARK).exists()


def resolve_source(name: str, study: Study, registry: Registry) -> Source:
    plugin = registry.dataset(name)
    variable = "FAIRBENCH_" + re.sub(r"\W", "_", name).upper()
    data = _given_data(name, variable, study)
    stand_in = plugin.access.stand_in if isinstance(plugin.access, Restricted) else None
    simulation = _simulation_settings(data) if stand_in or plugin.simulate else None
    if stand_in and (data is None or simulation is not None):
        plugin = registry.dataset(stand_in)
        cure = f"add --data FOLDER or set {variable}" if data is None else "name a folder of real files"
        announce(f"Using {stand_in}: simulated patients. For the real {name}, {cure}.")
    elif isinstance(plugin.access, Restricted) and data is None:
        raise UserError(f"{name} needs --data FOLDER or {variable}. {plugin.access.how_to_apply}")
    elif plugin.simulate and data is not None and simulation is None:
        raise UserError(
            f"{name} makes its own patients, and the data given are not from `fairbench data simulate`. "
            "Leave out --data, or name the real dataset."
        )
    written = simulation or {}
    own, shared = _divide_settings(plugin, study.overrides("dataset", name, plugin.name))
    choice = choose(plugin, study.preset, {**written, **own}, "dataset")
    for key, value in written.items():
        if getattr(choice.settings, key) != value:
            raise UserError(
                f"The files in {data} were simulated with {key}={value}. To change that, leave them out, or "
                "run `fairbench data simulate` again."
            )
    return Source(choice, data, shared)


def _divide_settings(
    plugin: DatasetPlugin, given: Mapping[str, Any]
) -> tuple[dict[str, Any], SharedSettings]:
    """The plugin's own settings, and those of every dataset. Where both have a name, it is the plugin's."""
    known = [*plugin.settings.model_fields, *SharedSettings.model_fields]
    for key in given:
        if key not in known:
            raise unknown_name("dataset setting", key, known)
    own = {key: value for key, value in given.items() if key in plugin.settings.model_fields}
    shared = validate("dataset", SharedSettings, {key: given[key] for key in given if key not in own})
    if any(edge % plugin.age_step for edge in shared.age_bands):
        raise UserError(
            f"{plugin.name} gives ages only in bands of {plugin.age_step} years. "
            f"Choose multiples of {plugin.age_step} for dataset.age_bands."
        )
    return own, shared


def select_tasks(sources: Sequence[Source], wanted: Sequence[str]) -> Mapping[str, Sequence[Task]]:
    """Each dataset's share of the named tasks."""
    offered: dict[str, Any] = {source.name: source.choice.plugin.tasks for source in sources}
    if not wanted or "all" in wanted:
        return {name: tasks if wanted else tasks[:1] for name, tasks in offered.items()}
    known = dict.fromkeys(task.name for tasks in offered.values() for task in tasks)
    for name in wanted:
        if name not in known:
            raise unknown_name("task", name, known)
    selected = {name: [task for task in tasks if task.name in wanted] for name, tasks in offered.items()}
    for name, tasks in selected.items():
        if not tasks:
            raise unknown_name(f"task of {name}", wanted[0], [task.name for task in offered[name]])
    return selected


def extract(source: Source) -> Path:
    """The folder that holds a cohort for each task. Other groups never make it read the source again."""
    loaded, grouping = _load(source), source.shared.typed()
    if not grouping:
        return loaded

    def build(folder: Path) -> None:
        cohorts = {task.name: read_cohort(loaded / task.name) for task in source.choice.plugin.tasks}
        for name, cohort in regroup_cohorts(cohorts, source.shared, source.name).items():
            write_cohort(cohort, folder / name)
            if (loaded / name / OPEN_MARK).exists():
                (folder / name / OPEN_MARK).touch()

    code = source_digest(regroup_cohorts.__module__)
    return cache.entry("cohorts", cache.digest(loaded.name, grouping, code), build)


def _load(source: Source) -> Path:
    plugin, settings = source.choice.plugin, source.choice.settings
    key = [plugin.name, source.choice.identity, settings.model_dump(mode="json")]
    key += [source_digest(step.__module__) for step in (write_cohort, cohort_digest)]
    data = source.data
    if data is None and isinstance(plugin.access, OpenAccess):
        from fairbench.cohorts.downloads import fetch

        data = fetch(plugin)

    def build(folder: Path) -> None:
        announce(f"Reading {plugin.name} ...")
        with cache.scratch_folder() as scratch, isolated(plugin.name):
            simulated = plugin.simulate if data is None else None
            if simulated:
                simulated(settings, scratch)
            cohorts = plugin.factory(settings).load(scratch if simulated else data)
        for task in plugin.tasks:
            write_cohort(cohorts[task.name], folder / task.name)
            if plugin.open_cohorts and cohort_digest(cohorts[task.name]) in plugin.open_cohorts:
                (folder / task.name / OPEN_MARK).touch()

    if (data is None or isinstance(data, Path)) and not any(is_table(value) for _, value in settings):
        return cache.entry("cohorts", cache.digest(key, data and file_states(data)), build)
    # Nothing tells whether a frame or a hub dataset has changed, so it is read each time and kept once.
    with cache.scratch_folder() as fresh:
        build(fresh)
        described = [path.read_text() for path in sorted(fresh.glob(f"*/{DESCRIPTION}"))]
        keep = partial(shutil.copytree, fresh, dirs_exist_ok=True)
        return cache.entry("cohorts", cache.digest(key, described), keep)


def write_simulation(choice: Choice[DatasetPlugin], folder: Path) -> None:
    """Write a simulated dataset's raw files for the user, never over anything."""
    assert choice.plugin.simulate
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already holds something. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    shared = choice.settings.model_dump(include=set(SimulationSettings.model_fields))
    (folder / SIMULATED_MARK).write_text(json.dumps(shared))
    try:
        with isolated(choice.plugin.name):
            choice.plugin.simulate(choice.settings, folder)
    except BaseException:
        for child in folder.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
        raise


def _given_data(name: str, variable: str, study: Study) -> Any:
    data = study.data
    if isinstance(data, dict):
        for key in data.keys() - study.dataset:
            raise unknown_name("dataset under `data`", key, study.dataset)
        data = data.get(name)
    elif data is not None and len(study.dataset) > 1:
        raise UserError(
            f"--data names one folder, but the run has several datasets. Set {variable} and the like, "
            "or use a [data] table in --config."
        )
    origin = "--data"
    if data is None:
        data, origin = os.environ.get(variable) or None, variable
    if not isinstance(data, str | Path) or "://" in str(data):
        return data
    if data == "" or not expand_home(data).exists():
        raise UserError(f"{origin} names {str(data)!r}, which does not exist. Give the path of {name}.")
    return expand_home(data)


def _simulation_settings(data: Any) -> Mapping[str, Any] | None:
    if not isinstance(data, Path):
        return None
    files = [Path(path) for path, *_ in file_states(data)]
    for archive in filter(_holds_mark, files):
        raise UserError(f"{archive} holds simulated files. Unpack it and name its folder, or move it away.")
    mark = next((path for path in files if path.name == SIMULATED_MARK), None)
    if mark is None:
        return None
    # Real patients must never pass for simulated ones, whose results are published with less care.
    if not all(path.is_relative_to(mark.parent) for path in files):
        raise UserError(
            f"{data} holds simulated files, in {mark.parent}, beside others. Name that folder itself, or "
            "move it away."
        )
    try:
        return SimulationSettings.model_validate_json(mark.read_bytes()).model_dump(exclude_unset=True)
    except ValueError:
        raise UserError(f"{mark} is damaged. Run `fairbench data simulate` again.") from None


def _holds_mark(path: Path) -> bool:
    if path.suffix.lower() != ".zip":
        return False
    # A damaged archive is for the loader to report.
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(name.endswith(SIMULATED_MARK) for name in archive.namelist())
    return False
