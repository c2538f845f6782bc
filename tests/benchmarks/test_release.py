"""Whole commands from a cold cache, against release 0.1.0 as this repository's history holds it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.benchmarks.test_scoring import GROUPS, predictions

RELEASE = "4bf65f8"
ROUNDS = 2


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source], check=True
    )
    return target


@pytest.fixture
def side_by_side(released, tmp_path):
    """Times a command in turn under the release and under this code. Returns the AUROC that each printed."""

    def run(*words):
        seconds, aurocs = {"release": [], "now": []}, {}
        for number in range(ROUNDS):
            for side, variables in {"release": {"PYTHONPATH": str(released)}, "now": {}}.items():
                (folder := tmp_path / f"{side}-{number}").mkdir()
                environment = os.environ | variables | {"FAIRBENCH_CACHE": str(folder / "cache")}
                # The tests' own limit on threads is not one that users have.
                environment.pop("OMP_NUM_THREADS", None)
                command, start = (
                    [sys.executable, "-m", "fairbench", *words, "--format", "json"],
                    time.perf_counter(),
                )
                printed = subprocess.check_output(
                    command, cwd=folder, env=environment, stderr=subprocess.DEVNULL
                )
                seconds[side].append(time.perf_counter() - start)
                aurocs[side] = json.loads(printed)["results"][0]["metrics"]["auroc"]["value"]
        before, after = (min(each) for each in seconds.values())
        print(f"\n{words[:5]}: {after:.1f} s against {before:.1f} s, {before / after:.2f}x. AUROC: {aurocs}")
        return aurocs.values()

    return run


def test_the_readmes_command(side_by_side):
    before, after = side_by_side("run", "--method", "fairehr_clp", "--dataset", "mimic4")
    assert after > before - 0.03


def test_fairehr_clp_on_a_real_cohort(side_by_side, open_data):
    data = open_data("challenge-2012")
    before, after = side_by_side(
        "run", "--method", "fairehr_clp", "--dataset", "challenge2012", "--data", data
    )
    assert after > before - 0.01


def test_an_audit_of_a_million_rows(side_by_side, tmp_path):
    predictions(1_000_000).to_csv(path := tmp_path / "predictions.csv", index=False)
    options = ["--label=label", "--score=score", "--patient=patient", f"--attributes={','.join(GROUPS)}"]
    before, after = side_by_side("audit", path, *options)
    assert after == pytest.approx(before)
