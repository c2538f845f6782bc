"""OMOP's dates and datetimes. The operation is at 10:00, so hour 14 is midnight."""

import numpy as np
import pytest

from tests.plugins.datasets.hospital.omop import GLUCOSE, HEART_RATE, Omop
from tests.plugins.datasets.hospital.sources import DAY, at, means

DISAGREES = "whose datetime disagrees with the date, which decides"


@pytest.fixture
def omop(tmp_path):
    source = Omop(tmp_path)
    source.patient(1)
    return source


@pytest.mark.parametrize("table", ["measurement", "observation"])
@pytest.mark.parametrize("clock", [" 00:00:00", "T00:00:00.000Z", "", None])
def test_a_value_with_no_time_of_day_is_placed_last_in_its_day(omop, table, clock):
    for hours, value in [(3, 100), (32, 300)]:
        stamp = None if clock is None else at(hours)[:10] + clock
        omop.value(1, GLUCOSE, hours, value, table=table, **{f"{table}_datetime": stamp})
    cohort = omop.load()["oud"]
    assert means(cohort, "glucose") == {6: 100}
    assert cohort.counts["Measurements with no time of day, placed at the end of their day"] == 2
    assert any("a date and no time" in remark for remark in cohort.remarks)


def test_nothing_from_after_the_window_enters_it_however_it_is_stamped(omop):
    random = np.random.default_rng(0)
    for hours in random.uniform(-DAY, 3 * DAY, 400):
        day, clock = at(hours).split()
        stamps = [at(hours), day, None, f"1900-01-01 {clock}", at(hours + 8), at(hours - DAY), at(5)]
        # A wrong time on the right day cannot be seen.
        unseen = [stamp for stamp in stamps[4:] if stamp.startswith(day)]
        stamp = random.choice([stamp for stamp in stamps if stamp not in unseen])
        omop.value(1, HEART_RATE, hours, 60 if hours < DAY else 250, measurement_datetime=stamp)
    found = means(omop.load()["oud"], "heart_rate")
    assert set(found.values()) == {60} and len(found) > 6


def test_a_timed_operation_beats_that_days_untimed_one_but_not_an_earlier_days(omop):
    omop.procedure(1, -10)
    omop.procedure(1, 0, timed=False)
    omop.patient(2, procedure=99)
    omop.procedure(2, -10)
    omop.procedure(2, DAY)
    cohort = omop.load()["oud"]
    assert [means(cohort, "sodium", record) for record in range(2)] == [{0: 140}, {5: 140}]
    assert cohort.counts["Operations with no time of day, passed over for that day's timed one"] == 1
    assert cohort.counts["Patients whose operation has no time of day"] == 1


def test_midnight_can_be_taken_as_exact(omop):
    omop.value(1, HEART_RATE, 14, 70)
    omop.value(1, HEART_RATE, 20, 200, measurement_datetime=None)
    assert means(omop.load(midnight="exact")["oud"], "heart_rate") == {7: 70}


@pytest.mark.parametrize("day", ["1900-01-01", "1899-12-30", "1970-01-01", "0001-01-01"])
def test_a_time_stored_on_a_placeholder_day_joins_its_date(omop, day):
    omop.value(1, HEART_RATE, 5, 70, measurement_datetime=f"{day} 15:00:00")
    omop.value(1, HEART_RATE, 29, 200, measurement_datetime=f"{day} 15:00:00")
    omop.rows["procedure_occurrence"][0]["procedure_datetime"] = f"{day} 10:00:00"
    omop.rows["visit_occurrence"][0] |= dict.fromkeys(["visit_start_datetime", "visit_end_datetime"], day)
    omop.rows["person"][0]["birth_datetime"] = day
    omop.add("note", person_id=1, note_text="text", note_date=at(1)[:10], note_datetime=f"{day} 11:00:00")
    cohort = omop.load()["oud"]
    assert (means(cohort, "heart_rate"), cohort.records.notes) == ({2: 70}, ["text"])
    assert cohort.records.demographics["age"].tolist() == [70]
    counted = ["Measurements", "Operations", "Admissions", "Discharges", "Notes"]
    assert [cohort.counts[f"{what} {DISAGREES}"] for what in counted] == [2, 1, 1, 1, 1]


def test_a_datetime_on_another_real_day_says_nothing_of_the_time(omop):
    omop.value(1, HEART_RATE, 1, 70, measurement_datetime=at(90 * DAY + 1))
    omop.value(1, HEART_RATE, 35, 200, measurement_datetime=at(35 + 8))
    assert means(omop.load()["oud"], "heart_rate") == {6: 70}
