import os
import re
import runpy
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairbench.discovery.registry import KINDS, Registry, kind_of
from fairbench.scaffold import write_package
from fairbench.testing import check_plugin

CONTRIBUTING = (Path(__file__).parents[3] / "CONTRIBUTING.md").read_text()


def blocks(language):
    walk = CONTRIBUTING.split("\n## ")[1]
    return re.findall(f"```{language}\n(.*?)```", walk, re.DOTALL)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_works_as_it_stands(kind, tmp_path):
    folder = write_package(kind, "my-own", tmp_path)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    module = project["entry-points"]["fairbench"]["my-own"]
    registry = Registry()
    registry.register("test", SimpleNamespace(**runpy.run_path(folder / "src" / module / "__init__.py")))
    assert kind_of(plugin := registry.find("my-own")) == kind
    assert [verdict.status for verdict in check_plugin(plugin)] == ["passed"] * 5
    assert list(tmp_path.iterdir()) == [folder]


def test_the_method_is_short_and_is_the_one_in_the_guide(tmp_path):
    code = (write_package("method", "my_lda", tmp_path) / "src/fairbench_my_lda/__init__.py").read_text()
    assert len(code.splitlines()) <= 15
    assert [code] == blocks("python")


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        ("model", "mine", "Unknown kind of plugin"),
        ("method", "My Method", "cannot name a plugin"),
        ("method", "../mine", "cannot name a plugin"),
        ("method", "mine_", "cannot name a plugin"),
        ("method", "auroc", "is taken"),
        ("method", "all", "is taken"),
        ("method", "plugins", "would replace it"),
        ("method", "clinical", "would replace it"),
        ("method", "notes", "already exists"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_touched(cli, tmp_path, kind, name, advice):
    (tmp_path / "notes").write_text("mine")
    refused = cli("new", kind, name)
    assert refused.status == 2
    assert advice in refused.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.fixture
def layered_environment(tmp_path):
    """Variables for an offline environment that sees this one's packages, and installs only into itself."""
    if not find_spec("pip"):
        pytest.skip("this environment has no pip")
    root = tmp_path / "environment"
    venv.create(root, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": root}))
    lines = (f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    (packages / "outer.pth").write_text("".join(lines))
    for command in ("pip", "pytest", "fairbench"):
        (root / "bin" / command).write_text(f'#!/bin/sh\nexec python -m {command} "$@"\n')
        (root / "bin" / command).chmod(0o755)
    return os.environ | {
        "PATH": f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        # pip reads this one backwards: 0 turns isolation off.
        "PIP_NO_BUILD_ISOLATION": "0",
        "HF_HUB_OFFLINE": "1",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="the steps are for a POSIX shell")
def test_the_guide_leads_from_an_empty_folder_to_a_board(layered_environment, tmp_path):
    (start := tmp_path / "empty").mkdir()
    script = "".join(blocks("sh"))
    done = subprocess.run(
        ["sh", "-ec", script], cwd=start, env=layered_environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"my_lda .*Linear discriminant", done.stdout)
    assert "1 passed" in done.stdout
    board = (start / "my_lda/leaderboards/mimic4-simulated--delirium.md").read_text()
    assert re.search(r"\| my_lda +\| +\d\d\.\d", board)
    assert "| logistic" in board
