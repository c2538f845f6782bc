import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairbench.cli.app import main

OPEN_DATA = Path(os.environ.get("FAIRBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Tests run side by side, and threads that compete for a core slow these small models badly.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Keep every test, and every wider fixture, away from the user's own cache and data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FAIRBENCH_")]:
            if not name.startswith("FAIRBENCH_TEST_"):
                patch.delenv(name)
        patch.setenv("COLUMNS", "110")
        patch.setenv("FAIRBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def open_data():
    """Find a real open dataset by folder name, or skip the test."""

    def find(name):
        if not (OPEN_DATA / name).exists():
            pytest.skip(f"the open dataset {name} is absent: set FAIRBENCH_TEST_DATA to its parent folder")
        return OPEN_DATA / name

    return find


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a temporary folder; returns its status, out and err."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return invoke
