import textwrap
from collections.abc import Mapping
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from fairbench.cli.options import FormatOption
from fairbench.cohorts.settings import SharedSettings
from fairbench.contract.plugins import (
    EXTRAS,
    DatasetPlugin,
    GeneratorPlugin,
    MethodPlugin,
    Needs,
    OpenAccess,
    Plugin,
    Restricted,
)
from fairbench.contract.settings import Preset, as_typed
from fairbench.discovery.registry import KINDS, kind_of, load_plugins
from fairbench.prepare.settings import PRESETS, PrepareSettings
from fairbench.runner.executors.slurm_settings import SlurmSettings
from fairbench.support.errors import unknown_name
from fairbench.support.tables import Entry, Table, render

WIDTH = 100


def register(app: typer.Typer) -> None:
    app.command("list")(list_plugins)
    app.command("describe")(describe)


def list_plugins(
    kind: Annotated[str | None, typer.Argument(help="datasets, generators, methods or metrics.")] = None,
    format: FormatOption = "text",
) -> None:
    """List the installed plugins."""
    if kind and kind.removesuffix("s") not in KINDS:
        raise unknown_name("kind of plugin", kind, [f"{name}s" for name in KINDS])
    registry, tables = load_plugins(), []
    for name in [kind.removesuffix("s")] if kind else KINDS:
        rows = [[plugin.name, plugin.summary] for _, plugin in sorted(registry.of_kind(name).items())]
        tables.append(Table(f"{name.title()}s", ["Name", "Summary"], rows))
    print(render(tables, format))


def describe(
    name: Annotated[str, typer.Argument(help="A plugin, or `prepare` or `slurm` for the core's settings.")],
    format: FormatOption = "text",
) -> None:
    """Show what a plugin is, what it needs, and its settings."""
    if name == "prepare":
        tables = _settings(name, PrepareSettings.model_fields, PRESETS)
    elif name == "slurm":
        tables = _settings(name, SlurmSettings.model_fields, {})
    else:
        plugin = load_plugins().find(name)
        facts = [
            [fact if number == 0 else "", line]
            for fact, text in _facts(plugin)
            for number, line in enumerate(textwrap.wrap(text, WIDTH) if format == "text" else [text])
            if text
        ]
        owner, fields = name, dict(plugin.settings.model_fields)
        if isinstance(plugin, DatasetPlugin):
            owner = "dataset"
            fields |= {key: field for key, field in SharedSettings.model_fields.items() if key not in fields}
        tables = [Table("", [kind_of(plugin).title(), name], facts)]
        tables += _settings(owner, fields, plugin.presets)
    print(render(tables, format))


def _facts(plugin: Plugin) -> list[tuple[str, str]]:
    facts = [("Summary", plugin.summary), ("Version", plugin.version), ("Citation", plugin.citation)]
    if isinstance(plugin, DatasetPlugin):
        facts += [(f"Task {task.name}", f"{task.summary} {task.caveat}".strip()) for task in plugin.tasks]
        if isinstance(plugin.access, OpenAccess):
            facts += [("Licence", plugin.access.licence), ("Credit", plugin.access.credit)]
        elif isinstance(plugin.access, Restricted):
            facts += [("Access", plugin.access.how_to_apply), ("Stand-in", plugin.access.stand_in or "")]
    elif isinstance(plugin, GeneratorPlugin):
        facts.append(("Modality", plugin.modality))
    elif isinstance(plugin, MethodPlugin):
        needs = plugin.needs
        extras = [
            name.replace("_", " ") for name in EXTRAS if getattr(needs, name) and not getattr(Needs(), name)
        ]
        facts.append(("Needs", ", ".join([f"{needs.kind} task", *needs.modalities, *extras])))
        facts += [(f"Tunes ({preset})", ", ".join(space)) for preset, space in plugin.spaces.items()]
    return facts


def _settings(
    owner: str, fields: Mapping[str, FieldInfo], presets: Mapping[Preset, Mapping[str, Any]]
) -> list[Table]:
    rows: list[list[Entry]] = []
    for key, field in fields.items():
        default = "(required)" if field.is_required() else field.get_default(call_default_factory=True)
        fast, paper = (presets.get(preset, {}).get(key, default) for preset in ("fast", "paper"))
        shown = [
            "" if value in (None, {}) else as_typed(value)
            for value in (fast, paper if paper != fast else None)
        ]
        rows.append([f"{owner}.{key}", *shown, field.description or ""])
    return (
        [Table("Settings, for --set", ["Setting", "Default", "Paper preset", "Meaning"], rows)]
        if rows
        else []
    )
