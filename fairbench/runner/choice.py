"""A plugin with its settings resolved, and what identifies it in a cache key and in a result."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from fairbench import cache
from fairbench.errors import UserError
from fairbench.plugin import Plugin
from fairbench.settings import Preset, Settings, validate
from fairbench.source_digest import source_digest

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
        hooks = (self.plugin.factory, self.plugin.settings, getattr(self.plugin, "simulate", None))
        modules = sorted({getattr(hook, "func", hook).__module__ for hook in hooks if hook})
        files = [file_states(value) for _, value in self.settings if isinstance(value, Path)]
        models = [model_key(name) for name in self.models]
        return cache.digest(self.plugin.version, [source_digest(module) for module in modules], files, models)

    @property
    def models(self) -> list[str]:
        return [value for key, value in self.settings if key in MODEL_SETTINGS and isinstance(value, str)]

    @property
    def changed(self) -> dict[str, Any]:
        return changed_settings(self.settings, self.defaults)


def choose(plugin: Chosen, preset: Preset, overrides: Mapping[str, Any], owner: str = "") -> Choice[Chosen]:
    defaults = plugin.presets.get(preset, {})
    return Choice(
        plugin, validate(owner or plugin.name, plugin.settings, {**defaults, **overrides}), defaults
    )


def publishable(settings: Settings) -> dict[str, Any]:
    """Settings as JSON values, with local paths taken out."""
    values = settings.model_dump(mode="json")
    for key, value in settings:
        if key in MODEL_SETTINGS and isinstance(value, str) and Path(value).expanduser().is_dir():
            values[key] = f"{HIDDEN_PATH}-{model_key(value)[:8]}"
        elif isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute()):
            values[key] = HIDDEN_PATH
    return values


def changed_settings(settings: Settings, defaults: Mapping[str, Any]) -> dict[str, Any]:
    fields, shown = type(settings).model_fields, publishable(settings)
    return {
        key: shown[key]
        for key, value in settings
        if value != defaults.get(key, fields[key].get_default(call_default_factory=True))
    }


def model_key(name: str) -> str:
    from fairbench.text import model_identity

    return cache.digest(model_identity(name))


def file_states(source: Path) -> list[tuple[str, int, int, int]]:
    """Stands in for the content of files too large to hash. No edit leaves the change time as it was."""
    states = []
    for path in _files(source.expanduser()):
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
