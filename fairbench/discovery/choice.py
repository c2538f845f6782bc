"""A plugin with its settings resolved, and what identifies it in a cache key and in a result."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_origin

from pydantic import BaseModel

from fairbench.contract.plugins import Plugin
from fairbench.contract.settings import Preset, Settings, expand_home, is_table, validate
from fairbench.discovery.registry import installed
from fairbench.discovery.source_digest import source_digest
from fairbench.prepare.settings import TFIDF
from fairbench.support import cache
from fairbench.support.errors import UserError

P = TypeVar("P", bound=Plugin, covariant=True)
Chosen = TypeVar("Chosen", bound=Plugin)

MODEL_SETTINGS = ("model", "encoder")
HIDDEN_PATH = "PATH"
MOST_SOURCE_FILES = 500_000


@dataclass(frozen=True)
class Choice(Generic[P]):
    plugin: P
    settings: Settings
    defaults: Mapping[str, Any]
    """What the preset gives, to tell which settings the user changed."""

    @cached_property
    def identity(self) -> str:
        """Changes with the plugin's version and code, and with the files and models that settings name."""
        code = [source_digest(module) for module in plugin_modules(self.plugin)]
        values = [item for _, value in self.settings for item in _items(value)]
        files = [file_states(value) for value in values if isinstance(value, Path)]
        packages = [version(name) for name in getattr(self.plugin, "requires", ())]
        return cache.digest(self.plugin.version, code, files, packages, list(map(model_key, self.models)))

    @property
    def models(self) -> list[str]:
        return list(_models(self.settings).values())

    @property
    def changed(self) -> dict[str, Any]:
        return changed_settings(self.settings, self.defaults)

    def told_apart(self, shown: Mapping[str, Any]) -> dict[str, Any]:
        """These publishable settings with a short hash after each hidden path, so that two paths differ."""
        own = self.settings.model_dump(mode="json")
        return {
            key: f"{HIDDEN_PATH}-{cache.digest(own[key])[:8]}" if value == HIDDEN_PATH else value
            for key, value in shown.items()
        }


def choose(plugin: Chosen, preset: Preset, overrides: Mapping[str, Any], owner: str = "") -> Choice[Chosen]:
    defaults = plugin.presets.get(preset, {})
    return Choice(
        plugin, validate(owner or plugin.name, plugin.settings, {**defaults, **overrides}), defaults
    )


def lacking_packages(plugin: Plugin) -> str | None:
    """Why the plugin cannot run here, if it requires a package that is not installed."""
    lacking = [name for name in getattr(plugin, "requires", ()) if not any(distributions(name=name))]
    return f"it needs an optional package. Run: pip install {' '.join(lacking)}" if lacking else None


def plugin_modules(plugin: Plugin) -> list[str]:
    """Where its code starts. The hook's module counts too: it may bind arguments, and declares the spaces."""
    hooks = (plugin.factory, plugin.settings, getattr(plugin, "simulate", None))
    modules = [getattr(hook, "func", hook).__module__ for hook in hooks if hook]
    return sorted({*modules, installed().homes.get(plugin.name, modules[0])})


def publishable(settings: Settings) -> dict[str, Any]:
    """Settings as JSON values, with local paths taken out."""
    values = settings.model_dump(mode="json")
    values |= {key: HIDDEN_PATH for key, value in settings if holds_local_path(value)}
    folders = {key: name for key, name in _models(settings).items() if expand_home(name).is_dir()}
    return values | {key: f"{HIDDEN_PATH}-{model_key(name)[:8]}" for key, name in folders.items()}


def holds_local_path(value: Any) -> bool:
    return any(map(_is_local_path, _items(value)))


def _is_local_path(item: Any) -> bool:
    if isinstance(item, str) and os.sep in item:
        # Unlike `Path.exists`, this accepts a text of any length.
        return expand_home(item).is_absolute() or os.access(item, os.F_OK)
    return isinstance(item, Path) or is_table(item)


def _items(value: Any) -> Iterator[Any]:
    """The single values in a setting, however it nests them."""
    if isinstance(value, Mapping | BaseModel):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _items(item)
    else:
        yield value


def _models(settings: Settings) -> dict[str, str]:
    """The settings that name a pretrained model. A choice among fixed words is none."""
    fields = type(settings).model_fields
    named = {key: value for key, value in settings if key in MODEL_SETTINGS and isinstance(value, str)}
    return {
        key: name
        for key, name in named.items()
        if name != TFIDF and get_origin(fields[key].annotation) is not Literal
    }


def changed_settings(settings: Settings, defaults: Mapping[str, Any]) -> dict[str, Any]:
    fields, shown = type(settings).model_fields, publishable(settings)
    return {
        key: shown[key]
        for key, value in settings
        if is_table(value) or value != defaults.get(key, fields[key].get_default(call_default_factory=True))
    }


def model_key(name: str) -> str:
    from fairbench.text import model_identity

    return cache.digest(model_identity(name))


def file_states(source: Path) -> list[tuple[str, int, int, int]]:
    """Stands in for the content of files too large to hash. No edit leaves the change time as it was."""
    states = []
    for path in _files(source):
        if path.exists():
            state = path.stat()
            states.append((str(path.absolute()), state.st_size, state.st_mtime_ns, state.st_ctime_ns))
    return sorted(states)


def _files(source: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
    seen, entries = set(), 0
    for parent, folders, files in os.walk(source, followlinks=True):
        entries += len(folders) + len(files)
        if entries > MOST_SOURCE_FILES:
            raise UserError(
                f"{source} holds over {MOST_SOURCE_FILES:,} files. Give the dataset's own folder."
            )
        real = Path(parent).resolve()
        if real in seen or real == cache.root():
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (Path(parent, name) for name in files)
