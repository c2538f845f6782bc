import subprocess
import sys
from types import SimpleNamespace

import pytest

from fairbench import MethodPlugin, UserError, hookimpl
from fairbench.discovery.registry import Registry, installed


def module(hook, name="mine"):
    return SimpleNamespace(**{hook: hookimpl(lambda: [MethodPlugin(name=name, summary="", factory=print)])})


def registry_of(*modules):
    registry = Registry()
    for number, each in enumerate(modules):
        registry.register(
            f"origin{number}", type("Module", (), {k: staticmethod(v) for k, v in vars(each).items()})
        )
    return registry


def test_every_built_in_loads_and_explains_its_settings(cli):
    assert not installed().broken
    for name, plugin in installed().plugins.items():
        assert all(field.description for field in plugin.settings.model_fields.values()), name
        assert name in cli("describe", name).out


def test_a_broken_plugin_is_noted_and_the_rest_work():
    broken = SimpleNamespace(fairbench_methods=hookimpl(lambda: 1 / 0))
    registry = registry_of(broken, module("fairbench_datasets"), module("fairbench_methods"))
    assert list(registry.plugins) == ["mine"]
    assert "ZeroDivisionError" in registry.broken["origin0"]
    assert "must return DatasetPlugin" in registry.broken["origin1"]


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([module("fairbench_methods")] * 2, "Two plugins are named 'mine'"),
        ([module("fairbench_method")], "unknown hook 'fairbench_method'"),
        ([SimpleNamespace(fairbench_methods=lambda: [])], "lacks the @hookimpl"),
    ],
)
def test_a_duplicate_name_or_bad_hook_is_an_error(modules, message):
    with pytest.raises(UserError, match=message):
        registry_of(*modules)


@pytest.mark.parametrize("command", ["--help", "list", "describe fairehr_clp"])
def test_listing_imports_no_numerical_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "fairbench", *command.split()]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "pandas", "sklearn", "numpy"}
