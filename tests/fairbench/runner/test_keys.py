"""What a result depends on is in its key, and what is local is not in its file."""

from pathlib import Path
from typing import Literal

import pytest

import fairbench
from fairbench.discovery.choice import choose, publishable
from fairbench.support import cache
from tests.fairbench.runner.toy import figures

MODEL = """
import numpy as np

class Flat:
    def __init__(self, settings, level=0.5):
        self.level = level

    def fit(self, data):
        pass

    def predict(self, inputs):
        return np.full(len(inputs), self.level)
"""
HOOK = """
from functools import partial
import fairbench as fb
from flat_model import Flat

@fb.hookimpl
def fairbench_methods():
    return [fb.MethodPlugin(name="flat", summary="Flat.", factory=partial(Flat, level=0.0))]
"""
EDITOR = """
import pathlib
import fairbench as fb

def build(settings):
    from flat_model import Flat
    return Flat(settings)

def edit_and_stop(settings):
    path = pathlib.Path(__file__).with_name("flat_model.py")
    path.write_text(path.read_text().replace("0.5", "0.9"))
    raise fb.RunError("edited")

@fb.hookimpl
def fairbench_methods():
    return [
        fb.MethodPlugin(name="flat", summary="Flat.", factory=build),
        fb.MethodPlugin(name="editor", summary="Edits.", factory=edit_and_stop),
    ]
"""


def install_flat(toy, hook):
    site = toy.source.parent
    (site / "flat_model.py").write_text(MODEL)
    (site / "flat_hook.py").write_text(hook)
    with (site / "toy-1.dist-info" / "entry_points.txt").open("a") as entries:
        entries.write("flat = flat_hook\n")
    return site / "flat_hook.py"


def test_an_argument_bound_in_the_hooks_module_is_part_of_the_key(toy):
    hook, arguments = install_flat(toy, HOOK), ("--method", "flat", "--folds", "2", "--jobs", "1")
    before = figures(toy.run(*arguments).stdout)["flat"]["brier"]["value"]
    hook.write_text(HOOK.replace("level=0.0", "level=1"))
    assert figures(toy.run(*arguments).stdout)["flat"]["brier"]["value"] == pytest.approx(1 - before)


def test_code_edited_during_a_run_stores_nothing_under_the_old_key(toy):
    install_flat(toy, EDITOR)
    done = toy.run("--method", "editor,flat", "--folds", "2", "--jobs", "1")
    assert "flat_model.py was edited during the run" in done.stderr
    assert not list(cache.root().glob("predictions/*/"))


class FileSettings(fairbench.Settings):
    lists: tuple[Path, ...] = ()
    folder: str = ""
    unit: str = "mg/dL"
    model: Literal["tree", "linear"] = "tree"


def test_paths_in_a_list_are_in_the_key_and_out_of_the_result(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    plugin = fairbench.MethodPlugin(name="reader", summary="Reads.", factory=print, settings=FileSettings)
    identities = set()
    for content in ("1", "22"):
        (tmp_path / "codes.txt").write_text(content)
        choice = choose(plugin, "fast", {"lists": "~/codes.txt", "folder": "~/mine"})
        identities.add(choice.identity)
    assert len(identities) == 2
    assert choice.models == []
    assert publishable(choice.settings) == {
        "lists": "PATH",
        "folder": "PATH",
        "unit": "mg/dL",
        "model": "tree",
    }
