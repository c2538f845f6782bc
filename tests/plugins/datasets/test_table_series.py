import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import UserError
from tests.plugins.datasets.test_table import load

ROWS, HOURS = 60, np.arange(0, 24, 3)
STAYS = pd.DataFrame(
    {"mrn": np.arange(ROWS), "sex": np.resize(list("FFM"), ROWS), "died": np.arange(ROWS) % 2}
)


@pytest.fixture
def wide():
    random = np.random.default_rng(0)
    size = ROWS * len(HOURS)
    return pd.DataFrame(
        {
            "mrn": np.repeat(np.arange(ROWS), len(HOURS)),
            "time": np.tile(HOURS, ROWS),
            "pulse": random.integers(50, 120, size),
            "urea, serum": np.where(np.arange(size) % 8 == 1, random.integers(5, 40, size), np.nan),
        }
    )


def values(series, table=STAYS, **settings):
    return load(table, patient="mrn", series=series, steps=8, **settings).records.series.values


def expected(wide):
    return wide.iloc[:, 2:].to_numpy().reshape(ROWS, len(HOURS), 2)


def test_long_and_wide_tables_in_files_and_frames_agree(wide, tmp_path):
    long = wide.melt(["mrn", "time"])
    wide.assign(died=1).to_csv(tmp_path / "wide.csv", index=False, sep=";", na_rep="NULL")
    for series in (wide, long, tmp_path / "wide.csv", wide.set_index(["mrn", "time"])):
        np.testing.assert_array_equal(values(series), expected(wide))
    assert values(wide, drop="urea, serum").shape[2] == 1


@pytest.mark.parametrize("names", [("itemid", "valuenum"), ("what", "amount")])
def test_a_long_table_with_other_names_is_not_taken_for_a_wide_one(wide, names):
    long = wide.melt(["mrn", "time"], var_name=names[0], value_name=names[1])
    if names[0] == "itemid":
        long["itemid"] = pd.factorize(long["itemid"])[0]
    with pytest.raises(UserError, match=r"dataset\.series_variable"):
        values(long)


@pytest.mark.parametrize(("unit", "per_hour"), [("seconds", 3600), ("minutes", 60), ("days", 1 / 24)])
def test_times_in_another_unit_are_refused_until_it_is_named(wide, unit, per_hour):
    other = wide.assign(time=wide["time"] * per_hour)
    with pytest.raises(UserError, match=r"dataset\.series_unit"):
        values(other)
    np.testing.assert_array_equal(values(other, series_unit=unit), expected(wide))
    named = other.rename(columns={"time": f"offset_{unit}"})
    np.testing.assert_array_equal(values(named, series_time=f"offset_{unit}"), expected(wide))


def test_a_week_in_hours_is_read(wide):
    week = pd.concat([wide.assign(time=wide["time"] + 24 * day) for day in range(7)])
    np.testing.assert_array_equal(values(week), expected(wide))


@pytest.mark.parametrize("form", ["%d%b%Y:%H:%M:%S", "%d%b%Y %H:%M", "%d-%b-%Y %H.%M.%S"])
def test_times_as_sas_stata_and_oracle_write_them(wide, form):
    start = pd.Timestamp("2024-01-31 08:00")
    times = (start + pd.to_timedelta(wide["time"], "h")).dt.strftime(form).str.upper()
    table = STAYS.assign(t0=start.strftime(form))
    np.testing.assert_array_equal(values(wide.assign(time=times), table, start="t0"), expected(wide))


@pytest.mark.parametrize("clock", ["", " 00:00:00"])
def test_a_date_without_a_time_cannot_bring_the_next_day_into_the_window(clock):
    days = [f"2024-01-01{clock}", f"2024-01-02{clock}"]
    labs = pd.DataFrame({"mrn": 0, "time": days, "urea": [5, 50]})
    cohort = load(STAYS.assign(t0="2024-01-01 08:00"), patient="mrn", series=labs, start="t0")
    assert cohort.records.series.values[cohort.records.series.mask].tolist() == [5]
    assert 2 in cohort.counts.values()


def test_a_run_reads_an_edited_frame_and_says_how_few_have_a_series(wide):
    results = []
    for patients in (3, ROWS):
        settings = {"label": "died", "patient": "mrn", "series": wide[wide["mrn"] < patients]}
        report = fairbench.run("constant", "table", data=STAYS, set={"dataset": settings}, folds=2, jobs=1)
        assert ("57 of 60 patients have no measurement." in str(report)) == (patients == 3)
        results += report.results
    assert results[0].cohort.fingerprint != results[1].cohort.fingerprint
    assert "dataset.series=PATH" in results[0].run.command


@pytest.mark.parametrize("setting", ["ranges", "label", "drop", "groups", "age_bands"])
def test_no_message_shows_a_table_that_was_given_as_a_setting(setting):
    private = pd.DataFrame({"name": ["Quixote"] * 30})
    for value in (private, private["name"], private.to_dict("records")):
        with pytest.raises(UserError) as refused:
            fairbench.cohort("table", data=STAYS, set={f"dataset.{setting}": value})
        assert "Quixote" not in str(refused.value)
