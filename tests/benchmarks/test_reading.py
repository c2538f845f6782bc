"""Reading a million predictions, checks included, against pandas reading them with no checks."""

import time

import numpy as np
import pandas as pd

from fairbench.files import as_attribute, as_labels, as_numbers, read_table

ROWS = 1_000_000
ATTRIBUTES = ("race", "gender", "ethnicity", "insurance", "language")


def test_a_million_predictions(benchmark, tmp_path):
    random = np.random.default_rng(0)
    groups = {name: random.choice([f"{name} {n}" for n in range(5)], ROWS) for name in ATTRIBUTES}
    path = tmp_path / "predictions.csv"
    pd.DataFrame({"label": random.integers(2, size=ROWS), "score": random.random(ROWS), **groups}).to_csv(
        path, index=False
    )

    def read():
        table = read_table(path)
        attributes = {name: as_attribute(table, name) for name in ATTRIBUTES}
        return as_labels(table, "label"), as_numbers(table, "score"), attributes

    started = time.perf_counter()
    plain = pd.read_csv(path)
    baseline = time.perf_counter() - started
    labels, scores, attributes = benchmark.pedantic(read, rounds=3)

    np.testing.assert_array_equal(labels, plain["label"])
    np.testing.assert_allclose(scores, plain["score"], atol=1e-15)
    assert all((attributes[name] == plain[name]).all() for name in ATTRIBUTES)
    benchmark.extra_info["ratio_to_pandas"] = ratio = baseline / benchmark.stats["median"]
    print(f"\nA million predictions: {ratio:.1f} times as fast as pandas.read_csv")
