"""Finds the installed plugins and looks them up by name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from fairbench.contract.plugins import (
    DatasetPlugin,
    GeneratorPlugin,
    Hooks,
    MethodPlugin,
    MetricPlugin,
    Plugin,
    TaskKind,
)
from fairbench.support.errors import UserError, unknown_name
from fairbench.support.isolation import isolated
from fairbench.support.progress import announce

KINDS: dict[str, type[Plugin]] = {
    "dataset": DatasetPlugin,
    "generator": GeneratorPlugin,
    "method": MethodPlugin,
    "metric": MetricPlugin,
}
NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
# These mean something else after --method or --set.
RESERVED = ("all", "dataset", "prepare", "slurm")


@dataclass
class Registry:
    """Plugins by name. Names are unique across kinds, since `--set` and `describe` take a bare name."""

    plugins: dict[str, Plugin] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    """Why each entry point that failed to load did so."""
    homes: dict[str, str] = field(default_factory=dict)
    """The module whose hook declared each installed plugin."""

    def register(self, origin: str, module: object) -> None:
        """Add what a module's hooks return."""
        manager = _HookManager("fairbench")
        manager.add_hookspecs(Hooks)
        try:
            manager.register(module)
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            hooks = ", ".join(f"fairbench_{kind}s()" for kind in KINDS)
            raise UserError(f"Plugin {origin!r} has a bad hook: {error}. The hooks are {hooks}.") from None
        try:
            with isolated("Its hook"):
                records = [record for kind in KINDS for record in _records(manager, kind)]
        except Exception as error:
            self.broken[origin] = f"{type(error).__name__}: {error}"
            return
        for record in records:
            if record.name in self.plugins:
                raise UserError(
                    f"Two plugins are named {record.name!r}; the second comes from {origin!r}. "
                    "Rename or uninstall one."
                )
            self.plugins[record.name] = record

    def of_kind(self, kind: str) -> dict[str, Any]:
        return {name: found for name, found in self.plugins.items() if isinstance(found, KINDS[kind])}

    def find(self, name: str, kind: str | None = None) -> Any:
        known = self.of_kind(kind) if kind else self.plugins
        if name in known:
            return known[name]
        if name in self.broken:
            raise UserError(f"Plugin {name!r} failed to load ({self.broken[name]}). Mend or reinstall it.")
        raise unknown_name(kind or "plugin", name, known)

    def dataset(self, name: str) -> DatasetPlugin:
        return self.find(name, "dataset")

    def generator(self, name: str) -> GeneratorPlugin:
        return self.find(name, "generator")

    def method(self, name: str) -> MethodPlugin:
        return self.find(name, "method")

    def metric(self, name: str) -> MetricPlugin:
        return self.find(name, "metric")

    def headline_metrics(self, kind: TaskKind) -> list[str]:
        """The metrics that tables of this kind of task show by default, in their order."""
        places = {name: p.headline[kind] for name, p in self.of_kind("metric").items() if kind in p.headline}
        return sorted(places, key=places.__getitem__)


class _HookManager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """Refuse a hook that lacks its decorator, which pluggy would pass over in silence."""
        options = super().parse_hookimpl_opts(plugin, name)
        if options is None and name in vars(Hooks) and name.startswith("fairbench_"):
            raise pluggy.PluginValidationError(plugin, f"{name} lacks the @hookimpl decorator")
        return options


def _records(manager: pluggy.PluginManager, kind: str) -> Iterable[Plugin]:
    for returned in getattr(manager.hook, f"fairbench_{kind}s")():
        for record in returned:
            if not isinstance(record, KINDS[kind]):
                raise TypeError(f"fairbench_{kind}s must return {KINDS[kind].__name__} records")
            if not NAME.fullmatch(record.name) or record.name in RESERVED:
                raise ValueError(f"the name {record.name!r} is reserved, or not lower-case a-z, 0-9, _ and -")
            yield record


def kind_of(plugin: Plugin) -> str:
    return next(kind for kind, record in KINDS.items() if isinstance(plugin, record))


@cache
def installed() -> Registry:
    """The plugins of this environment. One that fails to import is noted in `broken`."""
    registry = Registry()
    for entry in entry_points(group="fairbench"):
        try:
            with isolated("Its module"):
                module = entry.load()
        except Exception as error:
            registry.broken[entry.name] = f"{type(error).__name__}: {error}"
        else:
            registry.register(entry.name, module)
            registry.homes = dict.fromkeys(registry.plugins, entry.module) | registry.homes
    return registry


def load_plugins() -> Registry:
    """The installed plugins, with a warning for each that is broken."""
    registry = installed()
    for origin, reason in registry.broken.items():
        announce(f"Warning: the plugin {origin!r} failed to load and is left out ({reason}).")
    return registry
