from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.files import (
    age_bands,
    ages_in,
    as_attribute,
    as_dates,
    as_ids,
    as_labels,
    as_numbers,
    find_column,
    read_delimited,
    read_table,
)

NAN = np.nan


def column(cells, name="x"):
    return read_table(pd.DataFrame({name: cells}))


def test_names_match_loosely_but_never_ambiguously():
    frame = pd.DataFrame(columns=["Patient ID", "race", "Race", "a note " * 20])
    assert find_column(frame, "patient_id") == "Patient ID"
    assert find_column(frame, "Race") == "Race"
    with pytest.raises(UserError, match="could be any of"):
        find_column(frame, "RACE")
    with pytest.raises(UserError, match="Did you mean 'Patient ID'") as caught:
        find_column(frame, "patent id")
    assert "a note" not in str(caught.value)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2"], [1.234, 2]),
        (["0,5", "1,234", "1.234,5"], [0.5, 1.234, 1234.5]),
        (["1,234", "2.5", "1,234,567.5"], [1234, 2.5, 1234567.5]),
        (["1 234,5", "1'000"], [1234.5, 1000]),
        ([" +1e-3 ", "−2", ".5"], [0.001, -2, 0.5]),
        (["1,5E-03"], [0.0015]),
        (["45%", "0.3"], [0.45, 0.3]),
        (["(null)", "Unknown", "n.a.", "#NULL!", "--", "1"], [NAN] * 5 + [1]),
        (["NA", "", "?", "null", "nan", None, "1"], [NAN] * 6 + [1]),
        ([True, False], [1, 0]),
        (pd.to_timedelta(["90min", None]), [1.5, NAN]),
        ([1, "2", Decimal("2.5"), None], [1, 2, 2.5, NAN]),
        (pd.array([1, None], dtype="Int64"), [1, NAN]),
        (pd.Categorical([2, 1, None]), [2, 1, NAN]),
        (["４３", "０．５", "2"], [43, 0.5, 2]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(as_numbers(column(cells), "x", allow_missing=True), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "1,234"], "index 1.*decimal or a number of thousands"),
        (["0.5", "0.7", "0,5"], "index 2.*not a number"),
        (["1", "<0.1"], "index 1.*'<0.1' is not a number"),
        (["45", "45%"], "index 1.*not a number"),
        (["1", "patient was seen on the ward and is doing well"], "a long text is not a number"),
        (["1", "inf"], "index 1.*infinite"),
        (["1", "1e999", "NA"], "index 1.*infinite"),
        ([1.0, NAN, NAN], r"index 1.*missing \(2 such rows\)"),
    ],
)
def test_bad_numbers(cells, message):
    with pytest.raises(UserError, match=message):
        as_numbers(column(cells), "x")


def test_other_columns_settle_a_doubtful_decimal_mark_or_it_is_refused():
    commas = read_delimited(b"a;b;c\n0,5;1,234;1.234\n", "t.csv")
    assert as_numbers(commas, "b").tolist() == [1.234]
    assert as_numbers(read_delimited(b"a;c\n0.5;1.234\n", "t.csv"), "c").tolist() == [1.234]
    for table in (commas, read_delimited(b"a;c\n1;1.234\n2;900\n", "t.csv")):
        with pytest.raises(UserError, match="decimal or a number of thousands"):
            as_numbers(table, "c")


def test_random_floats_are_read_exactly_with_either_mark():
    random = np.random.default_rng(0)
    values = random.normal(size=500) * 10.0 ** random.integers(-20, 20, 500)
    for mark in ".,":
        cells = [str(value).replace(".", mark) for value in values]
        np.testing.assert_array_equal(as_numbers(column(cells), "x"), values)


@pytest.mark.parametrize(
    ("cells", "positive", "expected"),
    [
        (["Yes", "no ", "Y", "NO"], None, [1, 0, 1, 0]),
        ([True, False], None, [1, 0]),
        (["1.0", "0,0", "TRUE"], None, [1, 0, 1]),
        ([0.0, 0.0], None, [0, 0]),
        ([1, 2], "2", [0, 1]),
        (["1", "2"], 1.0, [1, 0]),
        ([1, 0], 0, [0, 1]),
        (["Dead", "alive", "DEAD"], "dead", [1, 0, 1]),
        (["None", "Severe"], "severe", [0, 1]),
    ],
)
def test_labels(cells, positive, expected):
    assert as_labels(column(cells), "x", positive).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        ([1, 2], None, "'1' and '2'. Say which is the event"),
        ([-1, 1], None, "Say which"),
        (["dead", "alive"], "died", "no label is 'died'"),
        ([1, 0, NAN], None, "index 2.*missing"),
        (["1", "1", "NA"], "1", "index 2.*missing"),
        (["1", "1", "None"], "1", "index 2.*missing"),
        (["1", "0", "maybe", "1", "0"], "1", "index 2.*'maybe' is neither"),
    ],
)
def test_bad_labels(cells, positive, message):
    with pytest.raises(UserError, match=message):
        as_labels(column(cells), "x", positive)


def test_spellings_of_a_group_merge_into_the_commonest():
    cells = ["white", "White ", "White", "WHITE.", "Me\u0301tis", "Métis", "NA", "None", " ", None]
    groups = as_attribute(column(cells), "x").astype("string").fillna("missing")
    assert groups.tolist() == ["White"] * 4 + ["Métis"] * 2 + ["NA", "None", "missing", "missing"]
    assert as_attribute(column([1.0, 2.0]), "x").tolist() == ["1", "2"]


def test_a_whole_number_is_one_group_or_id_however_it_is_written():
    assert as_attribute(column(["1", "1.0", "2.00", "2", "other"]), "x").tolist() == [*"1122", "other"]
    assert as_ids(column(["12", "12.0", "7"]), "x").tolist() == ["12", "12", "7"]
    assert as_attribute(column(["250", "250.0", "250.01"]), "x").nunique() == 3


@pytest.mark.parametrize(
    ("name", "per_year"),
    [
        *((name, 12) for name in ("age_mo", "AgeMonths", "agemos", "Age (months)", "age_at_visit_in_mths")),
        ("age_days", 365.25),
        ("AGE_WKS", 365.25 / 7),
        *((name, 1) for name in ("ageyrs", "age_at_day_1", "age_at_6_months")),
    ],
)
def test_an_age_is_read_in_the_unit_that_its_name_gives(name, per_year):
    years = np.arange(1, 40)
    np.testing.assert_allclose(ages_in(column(years * per_year, name), name), years)


def test_age_band_edges():
    bands = age_bands([0, 29.9, 30, 89.9, 90, 300, NAN]).fillna("missing")
    assert bands.tolist() == ["<30", "<30", "30-39", "80-89", "90+", "90+", "missing"]
    assert age_bands([49, 50], first=50).tolist() == ["<50", "50-59"]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("AgeAtAdmission", ["55", "NA", "71.5"], ["50-59", "missing", "70-79"]),
        ("age", [*map(str, range(40, 60)), ">89"], ["40-49"] * 10 + ["50-59"] * 10 + ["90+"]),
        ("age", ["18-64", "65+"], ["18-64", "65+"]),
        ("age_group", [1, 2, 3], ["1", "2", "3"]),
        ("stage", [10, 40], ["10", "40"]),
    ],
)
def test_only_ages_in_years_are_banded(name, cells, expected):
    assert as_attribute(column(cells, name), name).astype("string").fillna("missing").tolist() == expected


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("bmi", np.arange(100) % 50 + 0.5, "looks like a measurement or an id"),
        ("mrn", [f"P{n}" for n in range(40)], "looks like a measurement or an id"),
        ("age", [50, -1], "index 1.*not an age"),
        ("age", [50, 999], "index 1.*not an age"),
        ("age", [*range(40, 60), "4O"], "index 20.*not an age"),
        ("age", np.linspace(0, 1, 50), "looks scaled"),
        ("age", np.arange(200), "age_months"),
        ("age_m", np.arange(60), "is this age in years"),
        ("race", [None, None], "is empty"),
    ],
)
def test_bad_attributes(name, cells, message):
    with pytest.raises(UserError, match=message):
        as_attribute(column(cells, name), name)


@pytest.mark.parametrize("cells", [[12, 7], [12.0, 7.0], ["12.0", "7.0"], [" 12", 7]])
def test_an_id_is_the_same_however_it_is_stored(cells):
    assert as_ids(column(cells), "x").tolist() == ["12", "7"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a", ""], "missing"),
        (["a", "NA"], "missing"),
        (["1", "1.23457E+17"], "lost"),
        ([1, 2.0**53], "lost"),
    ],
)
def test_bad_ids(cells, message):
    with pytest.raises(UserError, match=f"index 1.*{message}"):
        as_ids(column(cells), "x")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31 14:05", "2024-02-01"],
        ["2024-01-31T15:05:00+01:00", "2024-02-01T00:00:00Z"],
        ["2024/1/31 14:05", "20240201"],
        ["31.01.2024 14:05", "01.02.2024"],
        ["1/31/2024 2:05 PM", "2/1/2024"],
        ["31 Jan 2024 14:05", "February 1, 2024"],
        pd.to_datetime(["2024-01-31 14:05", "2024-02-01 00:00"]),
    ],
)
def test_dates(cells):
    expected = np.array(["2024-01-31T14:05", "2024-02-01"], dtype="datetime64[us]")
    np.testing.assert_array_equal(as_dates(column(cells), "x"), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "day or the month"),
        (["13/02/2024", "02/13/2024"], "day or the month"),
        (["2024-13-01"], "not a date"),
        (["2024-13-01 2:05 PM"], "not a date"),
        (["Jan 2024 14:05"], "not a date"),
        (["1/2/24"], "not a date"),
        ([45493], "not a date"),
        (["2024-01-31", ""], "missing"),
    ],
)
def test_bad_dates(cells, message):
    with pytest.raises(UserError, match=message):
        as_dates(column(cells), "x")
