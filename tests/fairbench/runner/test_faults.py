import os
import pickle
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

import fairbench
from fairbench.runner.training.cell import Job
from fairbench.support import cache
from tests.fairbench.runner.toy import figures


@pytest.fixture
def expected(toy, monkeypatch):
    """The figures of an undisturbed run in one process, with a cache of its own."""
    with monkeypatch.context() as patch:
        patch.setenv("FAIRBENCH_CACHE", str(toy.folder / "undisturbed"))
        report = fairbench.run("ridge", "toy", jobs=1)
    for fit in toy.log.iterdir():
        fit.unlink()
    return figures(report)


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("stop", "whom"), [(signal.SIGINT, os.killpg), (signal.SIGKILL, os.kill)])
def test_an_interrupted_run_leaves_no_worker_and_carries_on(toy, expected, stop, whom):
    process = subprocess.Popen(
        toy.command("--method", "ridge", "--jobs", "2"),
        env=os.environ | {"TOY_HANG_AFTER": "3"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: toy.fits >= 4 and len({fit.name.split("-")[0] for fit in toy.log.iterdir()}) == 2)
    whom(process.pid, stop)
    assert "Traceback" not in process.communicate(timeout=100)[1]
    wait_until(lambda: not any(alive(fit.name.split("-")[0]) for fit in toy.log.iterdir()))
    finished = len([path for path in cache.root().glob("predictions/*/") if not path.suffix])
    before = toy.fits
    assert figures(toy.run("--method", "ridge", "--jobs", "1").stdout) == expected
    assert toy.fits - before == 5 - finished < 5


def test_a_failing_method_is_reported_and_the_others_finish(toy, expected, cli):
    done = cli("run", "--dataset", "toy", "--method", "raising,ridge", "--jobs", 1, "--format", "json")
    assert done.status == 1
    assert figures(done.out) == expected
    assert "ArithmeticError: it went wrong" in done.out
    assert "raising on toy/sick" in done.err
    with pytest.raises(fairbench.RunError, match="it went wrong"):
        fairbench.run("raising", "toy", jobs=1)


def test_a_dead_worker_costs_only_its_own_cell(toy, expected):
    died = toy.run("--method", "dying,ridge", "--jobs", "2", env=os.environ | {"TOY_DIE": "1"})
    assert (died.returncode, figures(died.stdout)) == (1, expected)
    assert "worker process died" in died.stdout
    again = toy.run("--method", "dying,ridge", "--jobs", "1")
    assert figures(again.stdout) == {"dying": expected["ridge"], **expected}
    assert toy.fits == 10


def test_a_full_disk_is_one_message_and_the_run_carries_on(toy, expected):
    full = toy.run(
        "--method=ridge",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        # Python would leave cut-off bytecode files.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert full.returncode == 1
    assert "disk is full" in full.stderr
    assert "Traceback" not in full.stderr
    assert figures(toy.run("--method", "ridge", "--jobs", "1").stdout) == expected


def test_two_runs_share_a_cache_and_train_each_cell_once(toy, expected):
    command = toy.command("--method", "ridge", "--jobs", "1")
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [figures(process.communicate(timeout=300)[0]) for process in processes] == [expected] * 2
    assert toy.fits == 5


def test_damaged_entries_are_rebuilt(toy, expected):
    fairbench.run("ridge", "toy", jobs=1)
    for pattern in ("cohorts/*/sick/*.npy", "series/*/*.npy", "predictions/*/*.npz", "scores/*/scores.json"):
        for path in cache.root().glob(pattern):
            content = bytearray(path.read_bytes())
            content[len(content) // 2] ^= 1
            path.write_bytes(content)
    assert figures(fairbench.run("ridge", "toy", jobs=1)) == expected
    assert toy.fits == 10


def test_submitit_gives_the_same_figures_and_is_sent_no_data(toy):
    options = ("--method", "ridge", "--folds", "2")
    submitted = toy.run(*options, "--executor", "slurm", "--set", "slurm.cluster=local")
    descriptions = list(cache.root().glob("slurm/*/*_submitted.pkl"))
    assert len(descriptions) == 2
    for path in descriptions:
        (description,) = pickle.loads(path.read_bytes()).args
        assert len(Job.model_validate_json(description).model_dump_json(exclude={"code"})) < 2000
        assert path.stat().st_size < len(description) + 1000
    local = toy.run(*options, "--jobs", "1", env=os.environ | {"FAIRBENCH_CACHE": str(toy.folder / "other")})
    assert figures(submitted.stdout) == figures(local.stdout)


@pytest.mark.skipif(not os.environ.get("FAIRBENCH_TEST_SLURM"), reason="opt-in: see docs/cluster.md")
def test_a_real_slurm_runs_a_grid(toy, monkeypatch):
    grid = ["--method", "fairehr_clp,erm,ridge,raising,dying", "--folds", "2"]
    cluster = ["--executor", "slurm", "--set", "slurm.partition=tests", "--set", "slurm.memory_gb=2"]
    script = Path(__file__).parents[2] / "slurm" / "one_node.sh"
    monkeypatch.setenv("TOY_DIE", "1")
    done = subprocess.run(["bash", script, *toy.command(*grid, *cluster)], capture_output=True, text=True)
    assert "it went wrong" in done.stdout, done.stderr
    assert "ended unfinished" in done.stdout
    assert len(list(cache.root().glob("slurm/*/*_result.pkl"))) == 2 + 4 * 2
    local = toy.run(*grid, "--jobs", "2", env=os.environ | {"FAIRBENCH_CACHE": str(toy.folder / "other")})
    assert figures(done.stdout) == figures(local.stdout)


def test_cache_shows_and_clears_only_its_own(toy, cli, empty_cache):
    fairbench.run("ridge", "toy", jobs=1, folds=2)
    (empty_cache / "mine.txt").write_text("keep")
    assert "predictions" in cli("cache").out
    assert cli("cache", "clear", "../site").status == 2
    assert cli("cache", "clear", "predictions").status == 0
    assert "predictions" not in cli("cache").out
    cli("cache", "clear")
    assert [path.name for path in empty_cache.rglob("*") if path.is_file()] == ["mine.txt"]
