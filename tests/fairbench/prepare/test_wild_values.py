import numpy as np
import pandas as pd
import pytest

from fairbench.prepare.encoding import SeriesImputer, TableEncoder
from fairbench.prepare.mice import Mice
from fairbench.prepare.wild_values import Fences

RANDOM = np.random.default_rng(0)
HONEST = {
    "normal": RANDOM.normal(80, 15, 400),
    "skewed": RANDOM.lognormal(0, 1, 400),
    "flag": np.arange(400) % 100 == 0,
    "grade": RANDOM.integers(1, 6, 400),
    "dose": np.r_[np.zeros(375), [1] * 5, [500] * 20],
    "saturation": RANDOM.integers(90, 101, 400),
}


def wild(values):
    column = np.asarray(values, dtype=float)[:, None]
    return np.flatnonzero(Fences(column).wild(column)).tolist()


@pytest.mark.parametrize("name", HONEST)
def test_honest_values_are_left_alone(name):
    assert wild(HONEST[name]) == []


@pytest.mark.parametrize("name", ["normal", "skewed", "grade"])
@pytest.mark.parametrize("codes", [[9999] * 4, [-999], [1e30], [-9999, 9999, 999], [999] * 60, [777, 12345]])
def test_codes_for_unknown_are_found(name, codes):
    assert wild([*codes, *HONEST[name]]) == list(range(len(codes)))


def test_a_usual_code_is_found_nearer_than_another_value():
    glucose = RANDOM.uniform(50, 400, 400)
    assert (wild([999, *glucose]), wild([987, *glucose])) == ([0], [])


def test_they_are_encoded_as_blanks_are_even_where_training_had_none():
    blank = pd.DataFrame({"x": HONEST["normal"], "y": HONEST["skewed"]})
    blank.loc[:3, "x"] = np.nan
    coded = blank.fillna(9999)
    expected = TableEncoder(blank, 2).transform(blank)
    for training in (blank, coded):
        np.testing.assert_array_equal(TableEncoder(training, 2).transform(coded), expected)
    series = [frame.to_numpy(np.float32).reshape(100, 4, 2) for frame in (blank, coded)]
    np.testing.assert_array_equal(*(SeriesImputer(each, 2).transform(each) for each in series))


def test_a_wide_table_is_imputed_from_related_columns_and_not_from_noise():
    random = np.random.default_rng(0)
    full = random.normal(size=(400, 300))
    full[:, 1] = 0.95 * full[:, 0] + 0.3 * full[:, 1]
    gaps = random.random(full.shape) < 0.1
    gappy = np.where(gaps, np.nan, full)[:, None]
    errors = np.where(gaps, Mice(gappy, 3).transform(gappy)[:, 0] - full, np.nan) ** 2
    assert np.nanmean(errors[:, :2]) < 0.3
    assert np.nanmean(errors[:, 2:]) < 1.02 * np.mean(full[:, 2:][gaps[:, 2:]] ** 2)
