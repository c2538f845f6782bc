"""`run --method logistic` on a table with blanks: ten times the columns may take twelve times as long."""

import json
import resource
import subprocess
import sys

import numpy as np
import pandas as pd

ROWS, FACTORS = 1000, 10
NARROW, WIDE = 500, 5000
MOST_SLOWER = 12


def write_table(path, columns):
    random = np.random.default_rng(0)
    factors = random.normal(size=(ROWS, FACTORS))
    label = factors[:, 0] + random.normal(size=ROWS) > 0.7
    values = 0.3 * factors @ random.normal(size=(FACTORS, columns)) + random.normal(size=(ROWS, columns))
    values[random.random(values.shape) < 0.1] = np.nan
    people = pd.DataFrame({"label": label, "sex": random.choice(["F", "M"], ROWS)})
    people.join(pd.DataFrame(values.round(3)).add_prefix("x")).to_csv(path, index=False)
    return path


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def test_time_grows_with_the_number_of_columns(benchmark, tmp_path, empty_cache):
    seconds, auroc = {}, {}

    def run(columns):
        command = [sys.executable, "-m", "fairbench", "run", "--method", "logistic", "--dataset", "table"]
        command += ["--data", tables[columns], "--jobs", "1", "--format", "json"]
        before = cpu_seconds()
        (result,) = json.loads(subprocess.check_output(command, cwd=tmp_path))["results"]
        seconds[columns], auroc[columns] = cpu_seconds() - before, result["metrics"]["auroc"]["value"]

    tables = {columns: write_table(tmp_path / f"{columns}.csv", columns) for columns in (NARROW, WIDE)}
    run(NARROW)
    benchmark.pedantic(run, (WIDE,), rounds=1)

    benchmark.extra_info["ratio"] = ratio = seconds[WIDE] / seconds[NARROW]
    for columns in (NARROW, WIDE):
        print(f"\n{columns:,} columns: {seconds[columns]:.1f} s of CPU, AUROC {auroc[columns]:.3f}")
    assert min(auroc[NARROW], auroc[WIDE]) > 0.8
    assert ratio <= MOST_SLOWER
