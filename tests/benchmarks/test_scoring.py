"""Scoring against Fairlearn and Aequitas.

Aequitas needs an environment of its own; name its Python in FAIRBENCH_TEST_AEQUITAS_PYTHON.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.metrics import accuracy_score

import fairbench
from fairbench.scoring import score
from tests.fairbench.scoring.cohorts import built_in, observed

GROUPS = {"gender": 2, "race": 6, "ethnicity": 3, "band": 5, "insurance": 4}
RESAMPLES, PEER_RESAMPLES = 1000, 10
COUNTED = ("f1", "accuracy", "eo", "equal_opportunity", "eddi", "dp")
RATES = {"tpr": true_positive_rate, "fpr": false_positive_rate, "selection_rate": selection_rate}
AEQUITAS = """
import json, sys, time
import pandas as pd
from aequitas.group import Group

frame = pd.read_parquet(sys.argv[1]).drop(columns="patient").rename(columns={"label": "label_value"})
frame["score"] = (frame["score"] >= 0.5).astype(int)
attributes = sys.argv[2:]
frame[attributes] = frame[attributes].astype(object)
times = []
for _ in range(3):
    start = time.perf_counter()
    table, _ = Group().get_crosstabs(frame, attr_cols=attributes)
    times.append(time.perf_counter() - start)
rates = table[["attribute_name", "attribute_value", "tpr", "fpr"]].values.tolist()
print(json.dumps({"seconds": min(times), "rates": rates}))
"""


def predictions(rows):
    random = np.random.default_rng(0)
    label = (random.random(rows) < 0.1).astype(int)
    scores = 1 / (1 + np.exp(1 - 1.5 * label - random.normal(size=rows)))
    groups = {
        name: np.array([f"{name} {index}" for index in range(size)])[random.integers(0, size, rows)]
        for name, size in GROUPS.items()
    }
    return pd.DataFrame({"patient": np.arange(rows), "label": label, "score": scores, **groups})


def record_ratio(benchmark, peer, seconds):
    if benchmark.stats:
        ratio = seconds / benchmark.stats["min"]
        benchmark.extra_info.update(baseline=peer, baseline_seconds=seconds, ratio=ratio)
        print(f"\n{benchmark.name}: {benchmark.stats['min']:.3f} s, {ratio:,.1f}x {peer} ({seconds:,.2f} s)")


@pytest.fixture(scope="module")
def frame():
    return predictions(10_000)


@pytest.fixture(scope="module")
def fairlearn(frame):
    """Its tables by attribute, and its time for all the resamples, extrapolated from a few."""

    def timed(**bootstrap):
        start = time.perf_counter()
        shared = {"y_true": frame["label"], "y_pred": (frame["score"] >= 0.5).astype(int), **bootstrap}
        metrics = RATES | {"accuracy": accuracy_score}
        frames = {
            name: MetricFrame(metrics=metrics, sensitive_features=frame[name], **shared) for name in GROUPS
        }
        return {name: each.by_group for name, each in frames.items()}, time.perf_counter() - start

    _, once = timed()
    by_group, seconds = timed(n_boot=PEER_RESAMPLES, ci_quantiles=[0.025, 0.975], random_state=0)
    return by_group, once + (seconds - once) * RESAMPLES / PEER_RESAMPLES


def assert_same_rates(groups, by_group):
    assert len(groups) == sum(GROUPS.values())
    for group in groups:
        theirs = by_group[group["attribute"]].loc[group["group"]]
        assert [group[name] for name in theirs.index] == pytest.approx(list(theirs), abs=1e-9)


def test_gap_intervals(benchmark, frame, fairlearn):
    gaps = {name: built_in()[name] for name in ("eo", "equal_opportunity", "eddi", "dp")}
    scores = benchmark.pedantic(lambda: score(*observed(frame, attributes=GROUPS), gaps), rounds=5)
    assert_same_rates([dict(group) for group in scores.groups], fairlearn[0])
    record_ratio(benchmark, "Fairlearn", fairlearn[1])


def test_whole_audit_command(benchmark, frame, fairlearn, tmp_path):
    frame.to_csv(tmp_path / "predictions.csv", index=False)
    command = [sys.executable, "-m", "fairbench", "audit", tmp_path / "predictions.csv", "--format=json"]
    command += ["--label=label", "--score=score", f"--attributes={','.join(GROUPS)}"]
    printed = benchmark.pedantic(subprocess.check_output, [command], rounds=3)
    assert_same_rates(json.loads(printed)["results"][0]["groups"], fairlearn[0])
    record_ratio(benchmark, "Fairlearn", fairlearn[1])


@pytest.fixture(scope="module")
def million_rows():
    return predictions(1_000_000)


@pytest.fixture(scope="module")
def aequitas(million_rows, tmp_path_factory):
    """Its tables by attribute, and its time for them. It has no ranking metrics."""
    python = os.environ.get("FAIRBENCH_TEST_AEQUITAS_PYTHON")
    if not python:
        pytest.skip("set FAIRBENCH_TEST_AEQUITAS_PYTHON to a Python that has aequitas and pyarrow")
    path = tmp_path_factory.mktemp("aequitas") / "predictions.parquet"
    million_rows.to_parquet(path)
    printed = json.loads(subprocess.check_output([python, "-c", AEQUITAS, path, *GROUPS]).splitlines()[-1])
    table = pd.DataFrame(printed["rates"], columns=["attribute", "group", "tpr", "fpr"])
    table = table.set_index(["attribute", "group"])
    return {name: table.loc[name] for name in GROUPS}, printed["seconds"]


def test_point_metrics_of_counts(benchmark, aequitas, million_rows):
    metrics = {name: built_in()[name] for name in COUNTED}
    scores = benchmark.pedantic(
        lambda: score(*observed(million_rows, attributes=GROUPS), metrics, resamples=0), rounds=3
    )
    assert_same_rates([dict(group) for group in scores.groups], aequitas[0])
    record_ratio(benchmark, "Aequitas", aequitas[1])


@pytest.mark.parametrize("metric", [COUNTED, ()], ids=["counts", "every metric"])
def test_point_audit(benchmark, aequitas, million_rows, metric):
    options = {"label": "label", "score": "score", "attributes": list(GROUPS), "resamples": 0}
    report = benchmark.pedantic(fairbench.audit, [million_rows], options | {"metric": metric}, rounds=3)
    assert_same_rates([dict(group) for group in report.results[0].scores.groups], aequitas[0])
    record_ratio(benchmark, "Aequitas", aequitas[1])
