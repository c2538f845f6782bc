import signal
import sqlite3
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest

from fairbench import RunError
from fairbench.text import remember, store

pytestmark = pytest.mark.usefixtures("empty_cache")
TEXTS = ["alpha", "beta", "gamma"]
VALUES = [b"ALPHA", b"BETA", b"GAMMA"]


class Shout:
    def __init__(self, pause=0):
        self.seen, self.pause = [], pause

    def __call__(self, texts):
        for text in texts:
            time.sleep(self.pause)
            self.seen.append(text)
            yield {text: text.upper().encode()}


def test_each_text_is_computed_once_for_each_recipe():
    shout = Shout()
    assert remember("r", ["beta", "alpha", "beta"], shout) == [b"BETA", b"ALPHA", b"BETA"]
    assert remember("r", TEXTS, shout) == VALUES
    assert shout.seen == TEXTS
    remember("another", ["beta"], shout)
    assert shout.seen == [*TEXTS, "beta"]


def test_gpu_memory_is_handed_back_once_the_model_is_gone(monkeypatch):
    models, alive_when_emptied = weakref.WeakSet(), []
    cuda = SimpleNamespace(
        is_initialized=lambda: True, empty_cache=lambda: alive_when_emptied.append(len(models))
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, __spec__=ModuleSpec("torch", None)))

    def compute(texts):
        model = Shout()
        model.hook = model
        models.add(model)
        yield from model(texts)

    assert remember("r", TEXTS, compute) == VALUES
    assert alive_when_emptied == [0]


def test_concurrent_callers_share_the_work():
    shout = Shout(pause=0.03)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: remember("r", TEXTS, shout), range(3))) == [VALUES] * 3
    assert shout.seen == TEXTS


def test_a_killed_process_keeps_its_finished_blocks_and_frees_the_lock(monkeypatch):
    script = """
import os, signal
from fairbench.text import remember
def compute(texts):
    yield {"alpha": b"ALPHA"}
    os.kill(os.getpid(), signal.SIGKILL)
remember("r", ["alpha", "beta"], compute)
"""
    monkeypatch.setattr(Shout, "__module__", "__main__")  # It stands in for the script's own code.
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    shout = Shout()
    assert remember("r", TEXTS, shout) == VALUES
    assert shout.seen == ["beta", "gamma"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"junk" * 2000,
        lambda data: data[:5000],
        lambda data: data.replace(b"BETA", b"ZETA"),
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"checksum", b"checksun"),
    ],
)
def test_a_damaged_store_is_rebuilt(empty_cache, damage):
    remember("r", TEXTS, Shout())
    [path] = empty_cache.rglob("*.sqlite")
    path.write_bytes(damage(path.read_bytes()))
    assert remember("r", TEXTS, Shout()) == VALUES
    shout = Shout()
    assert remember("r", TEXTS, shout) == VALUES
    assert shout.seen == []
    assert path.stat().st_mode & 0o077 == 0


def test_a_full_disk_is_explained_and_loses_nothing(monkeypatch):
    remember("r", TEXTS, Shout())
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 3")
        return database

    monkeypatch.setattr(store.sqlite3, "connect", cramped)
    with pytest.raises(RunError, match=r"disk is full.*FAIRBENCH_CACHE"):
        remember("r", ["x" * 50_000], Shout())
    shout = Shout()
    assert remember("r", TEXTS, shout) == VALUES
    assert shout.seen == []


def test_editing_code_that_the_computation_imports_gives_new_values(tmp_path):
    (tmp_path / "outer.py").write_text(
        "def compute(texts):\n    from inner import WORD\n    yield dict.fromkeys(texts, WORD)\n"
    )
    script = "import outer; from fairbench.text import remember; print(remember('r', ['a'], outer.compute))"
    for word in (b"old", b"newer"):
        (tmp_path / "inner.py").write_text(f"WORD = {word}")
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout == f"{[word]}\n"
