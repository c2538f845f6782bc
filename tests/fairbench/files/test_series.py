import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.files import BinnedMeans, bin_series, read_ranges


def test_hand_worked_window_range_and_means():
    rows = [
        (0, -0.1, "hr", 500),
        (0, 0, "hr", 60),
        (0, 1.99, "hr", 80),
        (0, 1, "hr", 9999),
        (0, 2, "hr", 300),
        (0, 24, "hr", 70),
        (1, 23.99, "excess", -4),
        (1, 5, "excess", np.nan),
    ]
    long = pd.DataFrame(rows, columns=["record", "hours", "variable", "value"])
    series, counts = bin_series(long, records=3, variables=["hr", "excess"], ranges={"hr": (1, 300)})
    expected = np.full((3, 12, 2), np.nan)
    expected[0, :2, 0], expected[1, 11, 1] = (70, 300), -4
    np.testing.assert_array_equal(series.values, expected)
    assert counts == {
        "Measurements outside the window": 2,
        "Measurements without a value": 1,
        "Impossible values dropped: hr": 1,
    }


def test_random_tables_agree_with_a_pandas_group_by():
    random = np.random.default_rng(0)
    long = pd.DataFrame(
        {
            "record": random.integers(20, size=2000),
            "hours": random.integers(-5, 60, 2000),
            "variable": random.choice(["a", "b"], 2000),
            "value": random.normal(size=2000),
        }
    )
    series, counts = bin_series(
        long, records=20, variables=["a", "b"], ranges={"a": (-1, 1)}, window_hours=48, steps=16
    )
    kept = long.query("0 <= hours < 48 and (variable == 'b' or -1 <= value <= 1)")
    means = kept.groupby(["record", kept["hours"] // 3, "variable"])["value"].mean()
    np.testing.assert_allclose(series.values[series.mask], means, rtol=1e-6)
    assert sum(counts.values()) == len(long) - len(kept)


def test_blocks_add_up_and_each_minute_falls_in_its_own_step():
    means = BinnedMeans(records=1, variables=["a"], ranges={}, window_hours=24, steps=1440)
    minutes, zeros = np.arange(1440), np.zeros(1440, dtype=int)
    for shift in (-1.0, 1.0):
        means.add(zeros, minutes / 60, zeros, minutes + shift)
    np.testing.assert_array_equal(means.series().values.ravel(), minutes)


@pytest.mark.parametrize("text", ["hr = [300, 1]", "hr = 5", "hr = ['a', 'b']", "hr: 1"])
def test_bad_ranges_name_the_file(tmp_path, text):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(UserError, match=r"r\.toml"):
        read_ranges(tmp_path / "r.toml")
