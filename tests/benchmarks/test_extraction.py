"""The `cohort` command on large MIMIC-IV files, against `gzip -dc` and against chunked pandas.

FAIRBENCH_TEST_CHART_ROWS sets the size (25 million by default), and FAIRBENCH_TEST_FILES names a folder in
which the generated files are kept for the next run.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

from fairbench_plugins.datasets import mimic4
from fairbench_plugins.datasets.mimic4.layout import HEADERS
from tests.plugins.datasets.hospital import reference

CHART_ROWS = int(os.environ.get("FAIRBENCH_TEST_CHART_ROWS", 25_000_000))
PATIENTS, MEMBER_ROWS, DISTINCT_MEMBERS = 5000, 250_000, 4
# Roughly as in release 3.1.
LABS_PER_CHART_ROW, SURGICAL_SHARE = 0.37, 0.22
EVENT_FILES = ("icu/chartevents.csv.gz", "hosp/labevents.csv.gz")
WORDS = np.array(["Normal", "Clear", "Yes", "Sinus Rhythm", "Obeys Commands", "Alert, oriented", "Positive"])
COMMENT = 'Estimated GFR = "___", verified by repeat analysis.\nSee the laboratory manual.'
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps({"wall": time.perf_counter() - start, "cpu": used.ru_utime + used.ru_stime, "mb": peak}))
"""


def event_rows(stays, table, rows, random):
    """Rows come in bursts that share a time, over five days. Most are of items that are not wanted."""
    charted = table == "icu/chartevents"
    variables = reference.CHART if charted else reference.LABS
    wanted = [(item, low, high) for ids, low, high in variables.values() for item in ids]
    wanted += [(reference.ASSESSMENT, 0, 0)] * charted
    items, low, high = np.array(wanted).T
    burst = np.arange(rows) // 20
    stay = stays.iloc[np.sort(random.integers(len(stays), size=burst[-1] + 1))[burst]]
    times = stay.intime.to_numpy("datetime64[s]") + 60 * random.integers(-120, 7200, burst[-1] + 1)[burst]
    chosen, is_wanted = (
        random.integers(len(items), size=rows),
        random.random(rows) < (0.16 if charted else 0.35),
    )
    others = (226_500 if charted else 51_400) + random.zipf(1.4, rows) % 900
    item = np.where(is_wanted, items[chosen], others).astype(int)
    typical = low[chosen] + (high - low)[chosen] * random.normal(0.3, 0.12, rows)
    number = np.where(is_wanted, typical, others % 7).round(1)
    worded = (item == reference.ASSESSMENT) | (~is_wanted & (item % 5 < (3 if charted else 1)))
    columns = {
        "subject_id": stay.subject_id,
        "hadm_id": stay.hadm_id,
        "stay_id": stay.stay_id,
        "labevent_id": np.arange(rows) + 10**8,
        "specimen_id": burst * 7919,
        "caregiver_id": burst * 31 % 99_991,
        "charttime": times,
        "storetime": times + 60 * (burst % 50),
        "itemid": item,
        "value": np.where(worded, WORDS[random.integers(len(WORDS), size=rows)], number.astype(str)),
        "valuenum": pa.array(number, mask=worded),
        "valueuom": np.where(worded, "", "mEq/L"),
        "warning": np.zeros(rows, int),
        "ref_range_lower": item % 9,
        "ref_range_upper": item % 90,
        "priority": np.full(rows, "ROUTINE"),
        "comments": pa.array(pa.repeat(COMMENT, rows).to_numpy(False), mask=random.random(rows) > 0.15),
    }
    frame = pa.table({name: columns.get(name, pa.nulls(rows)) for name in HEADERS[table].split()}).to_pandas()
    return frame.to_csv(index=False, header=False).encode()


def generate(folder, chart_rows):
    """Simulated stays, under event tables that repeat a few gzip members."""
    parts = folder / "parts"
    if not (folder / "parts.done").exists():
        mimic4.simulate(mimic4.SimulatedMimic4Settings(patients=PATIENTS), parts)
        shutil.rmtree(parts / "note")
        random = np.random.default_rng(0)
        stays = pd.read_csv(parts / "icu/icustays.csv.gz", parse_dates=["intime"])
        stays.loc[random.random(len(stays)) > SURGICAL_SHARE, "first_careunit"] = "Coronary Care Unit (CCU)"
        stays.to_csv(parts / "icu/icustays.csv.gz", index=False)
        for path, share in zip(EVENT_FILES, (1, LABS_PER_CHART_ROW), strict=True):
            for member in range(DISTINCT_MEMBERS):
                text = event_rows(stays, path.removesuffix(".csv.gz"), int(MEMBER_ROWS * share), random)
                (parts / f"{path}.{member}").write_bytes(gzip.compress(text, 6))
        (folder / "parts.done").touch()
    data = folder / str(chart_rows)
    if not data.with_suffix(".done").exists():
        shutil.copytree(parts, data, ignore=shutil.ignore_patterns("*.gz.?"), dirs_exist_ok=True)
        for path in EVENT_FILES:
            with (data / path).open("wb") as file:
                file.write(
                    gzip.compress(",".join(HEADERS[path.removesuffix(".csv.gz")].split()).encode() + b"\n")
                )
                for member in range(-(-chart_rows // MEMBER_ROWS)):
                    file.write((parts / f"{path}.{member % DISTINCT_MEMBERS}").read_bytes())
        data.with_suffix(".done").touch()
    return data


def measured(*command, **environment):
    command = [sys.executable, "-c", MEASURE, *map(str, command)]
    done = subprocess.run(command, env={**os.environ, **environment}, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def cohort_command(data, cache, *options):
    command = [sys.executable, "-m", "fairbench", "cohort", "--dataset", "mimic4", "--data", data, *options]
    return measured(*command, FAIRBENCH_CACHE=str(cache))


@pytest.mark.skipif(not shutil.which("gzip"), reason="the gzip command is absent")
def test_extraction(benchmark, tmp_path):
    folder = Path(os.environ.get("FAIRBENCH_TEST_FILES", tmp_path)) / "extraction"
    data, tenth = generate(folder, CHART_ROWS), generate(folder, CHART_ROWS // 10)

    inflating = measured("gzip", "-dc", *(data / path for path in EVENT_FILES))
    smaller = cohort_command(tenth, tmp_path / "tenth")
    ours = benchmark.pedantic(cohort_command, (data, tmp_path / "cache"), rounds=1)
    wall, cpu = time.perf_counter(), time.process_time()
    labels, means = reference.extract(data)
    pandas = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}

    cohort_command(data, tmp_path / "cache", "--export", tmp_path / "export")
    records = pd.read_parquet(tmp_path / "export/records.parquet")
    assert dict(zip(records.subject_id, records.label, strict=True)) == labels.to_dict()
    series = pd.read_parquet(tmp_path / "export/series.parquet").dropna().astype({"variable": str})
    reference.assert_same_means(series.set_index(reference.KEYS)["value"], means)

    benchmark.extra_info.update(chart_rows=CHART_ROWS, peak_mb=ours["mb"], peak_mb_at_a_tenth=smaller["mb"])
    print(f"\n{CHART_ROWS:,} chart rows: peak {ours['mb']:.0f} MB, and {smaller['mb']:.0f} MB at a tenth")
    for clock in ("wall", "cpu"):
        of_gzip, ratio = ours[clock] / inflating[clock], pandas[clock] / ours[clock]
        benchmark.extra_info.update({f"{clock}_share_of_gzip": of_gzip, f"{clock}_ratio_to_pandas": ratio})
        print(
            f"{clock}: {ours[clock]:.1f} s, which is {of_gzip:.2f} of gzip's {inflating[clock]:.1f} s "
            f"and {ratio:.1f}x as fast as pandas ({pandas[clock]:.1f} s)"
        )
