"""Each command beside its Python call, on a table at two sizes a hundred times apart."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairbench

ATTRIBUTES = ["race", "sex", "age"]
RESULTS = Path(__file__).parents[2] / "leaderboards" / "results"


def stays(rows):
    """Uneven groups, ages in years, and patients who come back under ids that are text."""
    random = np.random.default_rng(1)
    patient = random.integers(rows * 2 // 3, size=rows)
    race = random.choice(["White", "Black", "Asian", "Other"], rows, p=[0.65, 0.2, 0.1, 0.05])[patient]
    illness = random.normal(size=rows)
    labs = {f"lab{n}": (0.4 * illness + random.normal(size=rows)).round(2) for n in range(10)}
    return pd.DataFrame(
        {
            "mrn": np.char.add("P", patient.astype(str)),
            "race": race,
            "sex": random.choice(["Female", "Male"], rows)[patient],
            "age": random.integers(18, 95, rows)[patient],
            "died": (illness + random.normal(size=rows) > 1.7).astype(int),
            "risk": (1 / (1 + np.exp(2 - illness + 0.5 * (race == "Black")))).round(4),
            **labs,
        }
    )


@pytest.fixture
def timed(tmp_path, monkeypatch):
    """Times a command and then its call, each from an empty cache unless `warm`."""
    monkeypatch.chdir(tmp_path)

    def both(name, words, call=None, warm=False):
        command = [sys.executable, "-m", "fairbench", *words.split()]
        sides = {"command": lambda: subprocess.run(command, check=True, capture_output=True), "Python": call}
        seconds, made = {}, None
        for side, action in sides.items():
            monkeypatch.setenv("FAIRBENCH_CACHE", str(cache := tmp_path / side))
            if not warm:
                shutil.rmtree(cache, ignore_errors=True)
            if action:
                start = time.perf_counter()
                made = action()
                seconds[side] = round(time.perf_counter() - start, 1)
        print(f"\n{name}: {seconds}", end="")
        return made

    return both


@pytest.mark.parametrize("rows", [10_000, 1_000_000])
def test_commands_on_a_table(timed, rows):
    stays(rows).to_csv("stays.csv", index=False)
    columns = {"label": "died", "score": "risk", "patient": "mrn", "attributes": ATTRIBUTES}
    words = f"stays.csv --label died --score risk --patient mrn --attributes {','.join(ATTRIBUTES)}"
    audited = timed("audit", f"audit {words}", lambda: fairbench.audit("stays.csv", **columns))
    timed(
        "audit with a report",
        f"audit {words} --report a.html",
        lambda: fairbench.audit("stays.csv", **columns, report="b.html"),
    )
    found = timed("mitigate", f"mitigate {words}", lambda: fairbench.mitigate("stays.csv", **columns))
    decided = timed("apply", "apply rule.json stays.csv", lambda: fairbench.apply(found.rule, "stays.csv"))
    assert audited.results[0].scores.metrics["auroc"].value > 0.8
    assert decided["decision"].tolist() == pd.read_csv("decisions.csv")["decision"].tolist()

    settings = {"dataset.label": "died", "dataset.patient": "mrn", "dataset.drop": "risk"}
    table = "--dataset table --data stays.csv " + " ".join(f"--set {k}={v}" for k, v in settings.items())
    study = {"dataset": "table", "data": "stays.csv", "set": settings}
    timed("cohort", f"cohort {table}", lambda: fairbench.cohort(**study))
    for name, warm in {"run": False, "run again": True}.items():
        methods = "gbdt,joint_thresholds"
        timed(name, f"run --method {methods} {table}", lambda m=methods: fairbench.run(m, **study), warm)
    timed(
        "sweep",
        f"ablate sweep joint_thresholds.weight 3,5,7 {table}",
        lambda: fairbench.ablate("sweep", "joint_thresholds.weight", [3, 5, 7], **study),
        warm=True,
    )


def test_other_commands(timed):
    for words in ("list", "describe fairehr_clp", "new method mine", "check erm", "cache"):
        timed(words, words)
    timed(
        "leaderboard", f"leaderboard {RESULTS} --out a", lambda: fairbench.build_leaderboard(RESULTS, out="b")
    )
    assert Path("a/index.html").read_bytes() == Path("b/index.html").read_bytes()
