"""Runs the five checks on a plugin of any kind."""

import sysconfig
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fairbench.contract.outputs import Breach
from fairbench.contract.plugins import (
    DatasetPlugin,
    GeneratorPlugin,
    MethodPlugin,
    MetricPlugin,
    Plugin,
    Restricted,
)
from fairbench.discovery.choice import choose, lacking_packages
from fairbench.discovery.registry import installed
from fairbench.support.cache import scratch_folder
from fairbench.support.errors import UserError
from fairbench.support.isolation import isolated
from fairbench.support.progress import announce
from fairbench.testing.datasets import DatasetChecks
from fairbench.testing.generators import GeneratorChecks
from fairbench.testing.methods import MethodChecks
from fairbench.testing.metrics import MetricChecks
from fairbench.testing.verdicts import Checks, Inapplicable, Verdict

CHECKS = ("valid_output", "inputs_unchanged", "repeatable", "row_order", "declared_needs")


def check_plugin(
    plugin: Plugin | str, settings: Mapping[str, Any] | None = None, *, data: Path | str | None = None
) -> list[Verdict]:
    """Check a record, or an installed plugin by name, under the `fast` preset and any changed `settings`.

    A dataset is checked on `data`, or else on what its simulator writes.
    """
    record = installed().find(plugin) if isinstance(plugin, str) else plugin
    source = None if data is None else Path(data).expanduser().resolve()
    record = _subject(record, source)
    if reason := lacking_packages(record):
        raise UserError(f"{record.name} cannot be checked: {reason}")
    resolved = choose(record, "fast", settings or {}).settings
    with scratch_folder() as scratch, isolated(record.name):
        checks: Checks
        try:
            if isinstance(record, DatasetPlugin):
                checks = DatasetChecks(record, resolved, source, scratch)
            elif isinstance(record, GeneratorPlugin):
                checks = GeneratorChecks(record, resolved)
            elif isinstance(record, MethodPlugin):
                checks = MethodChecks(record, resolved)
            else:
                assert isinstance(record, MetricPlugin)
                checks = MetricChecks(record, resolved)
        except UserError:
            raise
        except Exception as error:
            rest = [Verdict(name, "skipped", "It did not run.") for name in CHECKS[1:]]
            return [Verdict(CHECKS[0], "failed", _explained(error)), *rest]
        return [_verdict(name, getattr(checks, name)) for name in CHECKS]


def assert_contract(
    plugin: Plugin | str, settings: Mapping[str, Any] | None = None, *, data: Path | str | None = None
) -> None:
    """`check_plugin` for a test: raises AssertionError with every check that failed."""
    __tracebackhide__ = True
    verdicts = check_plugin(plugin, settings, data=data)
    if failed := [f"{verdict.check}: {verdict.detail}" for verdict in verdicts if verdict.status == "failed"]:
        raise AssertionError("\n".join(failed))


def _subject(plugin: Plugin, data: Path | None) -> Plugin:
    """The plugin itself, or the stand-in of a restricted dataset that was given no data."""
    if data is not None:
        if not isinstance(plugin, DatasetPlugin):
            raise UserError(f"--data is for datasets. {plugin.name} is checked on made-up patients.")
        if not data.exists():
            raise UserError(f"{data} does not exist. Give --data the dataset's file or folder.")
    elif isinstance(plugin, DatasetPlugin) and plugin.access and not plugin.simulate:
        if not (isinstance(plugin.access, Restricted) and plugin.access.stand_in):
            raise UserError(f"{plugin.name} has no simulator. Give its files with --data PATH.")
        announce(f"No --data was given, so this checks {plugin.access.stand_in}.")
        return installed().dataset(plugin.access.stand_in)
    return plugin


def _verdict(name: str, check: Callable[[], None]) -> Verdict:
    try:
        check()
    except Inapplicable as reason:
        return Verdict(name, "skipped", str(reason))
    except Exception as error:
        return Verdict(name, "failed", _explained(error))
    return Verdict(name, "passed")


def _explained(error: Exception) -> str:
    """For a crash, the error and the last line that is most likely the author's own."""
    if isinstance(error, Breach):
        return str(error)
    others = (
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
        str(Path(__file__).parents[1]) + "/",
    )
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(others)]
    frame = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
