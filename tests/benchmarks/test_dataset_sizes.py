"""How the `cohort` command grows: with whole NEISS years, and with ten times the MEDS events."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.benchmarks.test_extraction import MEASURE

VISITS_A_YEAR = 350_000
DEMO_COPIES = 3


def measure(dataset, folder):
    command = [sys.executable, "-m", "fairbench", "cohort", "--dataset", dataset, "--data", folder]
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], check=True, capture_output=True)
    return {name: round(value, 1) for name, value in json.loads(done.stdout).items()}


def write_year(visits, year, path):
    """Skateboard visits drawn again and again, laid out as the publisher's yearly files are said to be."""
    random = np.random.default_rng(year)
    table = visits.sample(VISITS_A_YEAR, replace=True, random_state=year, ignore_index=True)
    cases = pd.Series(year % 100 * 10**7 + np.arange(VISITS_A_YEAR)).astype(str)
    days = pd.Timestamp(year, 1, 1) + pd.to_timedelta(random.integers(365, size=VISITS_A_YEAR), "D")
    table = table.assign(CPSC_Case_Number=cases, Treatment_Date=days.strftime("%m/%d/%Y"))
    table["Narrative_1"] = table.pop("Narrative") + " " + cases
    table.loc[::5000, "Narrative_1"] = '"CAFÉ ' + table["Narrative_1"]
    rows = [table.columns, *table.to_numpy(dtype=object)]
    path.write_bytes("".join("\t".join(row) + "\r\n" for row in rows).encode("latin-1"))


def test_whole_neiss_years(open_data, tmp_path):
    files = sorted(open_data("neiss").glob("*.csv.gz"))
    visits = pd.concat(pd.read_csv(path, dtype=str, keep_default_na=False) for path in files)
    for year in range(2018, 2023):
        write_year(visits, year, tmp_path / f"neiss{year}.tsv")
    one, five = measure("neiss", tmp_path / "neiss2022.tsv"), measure("neiss", tmp_path)
    print(f"\nNEISS, one year: {one}; five years: {five}")
    assert five["cpu"] < 6 * one["cpu"]


def write_meds(demo, root, copies, times):
    """The demo's subjects `copies` times over, and each event `times` over, in a single row group."""
    events = pq.read_table(
        demo / "data/train", columns=["subject_id", "time", "code", "numeric_value", "text_value"]
    )
    labels = pq.read_table(next((demo / "tasks").iterdir()))
    events = events.take(np.arange(len(events)).repeat(times))
    for table, path in ((events, root / "data/0.parquet"), (labels, root / "tasks/task.parquet")):
        subjects = table["subject_id"].to_numpy()
        copied = [table.set_column(0, "subject_id", [subjects + 10**8 * copy]) for copy in range(copies)]
        path.parent.mkdir(parents=True)
        pq.write_table(pa.concat_tables(copied), path, row_group_size=2**26)
    return len(events) * copies


@pytest.mark.parametrize(("more", "copies", "times"), [("subjects", 10, 1), ("events each", 1, 10)])
def test_ten_times_the_meds_events(open_data, tmp_path, more, copies, times):
    demo = open_data("mimic-iv-demo-meds")
    events = write_meds(demo, tmp_path / "small", DEMO_COPIES, 1)
    write_meds(demo, tmp_path / "large", DEMO_COPIES * copies, times)
    small, large = measure("meds", tmp_path / "small"), measure("meds", tmp_path / "large")
    print(f"\nMEDS, {events:,} events: {small}; ten times the {more}: {large}")
    assert large["cpu"] <= 10 * small["cpu"]
    assert large["mb"] < 2 * small["mb"]
