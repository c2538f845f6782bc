import shutil

import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.cohorts.membership import cohort_digest
from fairbench_plugins.datasets.challenge2019 import OPEN_COHORTS, SepsisSettings
from fairbench_plugins.datasets.challenge2019.loader import COLUMNS, SepsisLoader


def write_stay(folder, number, last, onset=None, first=1, measured=(), **described):
    """`measured` holds (hour, column, value)."""
    hours = np.arange(first, last + 1)
    rows = pd.DataFrame(np.nan, index=hours, columns=COLUMNS)
    rows = rows.assign(**{"Age": 60, "Gender": 1, "HospAdmTime": -2.5} | described)
    rows = rows.assign(ICULOS=hours, SepsisLabel=(hours >= (onset or np.inf)).astype(int))
    for hour, column, value in measured:
        rows.loc[hour, column] = value
    path = folder / f"training_set{'A' if number < 100_000 else 'B'}" / f"p{number:06}.psv"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_csv(path, sep="|", na_rep="NaN", index=False)
    return path


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "physionet.org/files/challenge-2019/1.0.0/training"
    rates = [(1, "HR", 70), (2, "HR", 80), (3, "HR", 0), (24, "HR", 90), (25, "HR", 99)]
    write_stay(folder, 1, 30, measured=rates, Unit1=1, Unit2=0)
    write_stay(folder, 2, 24)
    write_stay(folder, 3, 30, onset=24)
    write_stay(folder, 100_001, 33, 25, 5, [(5, "Hgb", 9.5)], Age=100, Gender=0, Unit1=0, Unit2=1)
    write_stay(folder, 100_002, 50, first=40, measured=[(40, "HR", 60)], HospAdmTime=30)
    return folder


def load(source, **settings):
    return SepsisLoader(SepsisSettings(**settings)).load(source)["sepsis"]


def observed(cohort):
    series = cohort.records.series
    return {(r, s, series.variables[v]): series.values[r, s, v] for r, s, v in np.argwhere(series.mask)}


@pytest.mark.parametrize("packing", [None, "xztar", "zip"])
def test_hand_worked_stays(folder, tmp_path, packing):
    for path in list(folder.iterdir()) if packing else ():
        shutil.make_archive(path, packing, folder, path.name)
        shutil.rmtree(path)
    cohort = load(tmp_path)
    records = cohort.records
    assert records.patient_ids.tolist() == ["p000001", "p100001", "p100002"]
    assert cohort.labels.tolist() == [0, 1, 0]
    assert observed(cohort) == {
        (0, 0, "heart_rate"): 75,
        (0, 11, "heart_rate"): 90,
        (1, 2, "hemoglobin"): 9.5,
    }
    assert cohort.attributes.to_numpy().tolist() == [["Male", "60-69"], ["Female", "90+"], ["Male", "60-69"]]
    assert records.static.fillna({"icu_type": "", "hours_before_icu": 0}).to_dict("list") == {
        "icu_type": ["Medical", "Surgical", ""],
        "hours_before_icu": [2.5, 2.5, 0],
    }
    assert (records.sites.tolist(), records.parts.tolist()) == (["A", "B", "B"], ["train", "test", "test"])
    assert [step.remaining for step in cohort.flow] == [5, 4, 3]
    assert cohort.counts == {
        "Impossible values dropped: heart_rate": 1,
        "Stays whose record starts after the window": 1,
    }
    assert "test part is hospital B" in cohort.remarks[1] and "Hospital A lacks some" in cohort.remarks[2]


def test_no_input_shows_how_long_a_record_runs(tmp_path):
    random = np.random.default_rng(0)
    early = [(hour, "HR", 60 + hour) for hour in range(1, 25)]
    for number, last in enumerate([25, *random.integers(26, 200, 7)]):
        late = [(hour, "HR", random.integers(40, 200)) for hour in range(25, last + 1)]
        write_stay(tmp_path, number, last, onset=last if number % 2 else None, measured=early + late)
    cohort = load(tmp_path)
    records = cohort.records
    assert cohort.labels.tolist() == [0, 1] * 4
    assert len(records.demographics.join(records.static).drop_duplicates()) == 1
    np.testing.assert_array_equal(records.series.values, records.series.values[[0] * 8])


def test_the_cohort_follows_the_window(folder):
    (folder / "r.toml").write_text("heart_rate = [75, 250]")
    cohort = load(folder / "training_setA", window_hours=6, steps=1, ranges=folder / "r.toml")
    assert (cohort.labels.tolist(), observed(cohort)) == ([0, 0, 1], {(0, 0, "heart_rate"): 80})
    assert cohort.release.endswith("hospital A")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], r"p000003.psv in .* is cut off"),
        (lambda text: text.replace("|2|0\n", "|2|yes\n"), r"p000003.psv in .*, row 3 is not numbers"),
        (lambda text: text.replace("|4|0\n", "|NaN|0\n"), r"p000003.psv in .*, row 5 is not numbers"),
        (lambda text: "<html></html>", "not a stay's record"),
    ],
)
def test_damaged_stays_are_explained(folder, change, message):
    path = folder / "training_setA/p000003.psv"
    path.write_text(change(path.read_text()))
    with pytest.raises(UserError, match=message):
        load(folder)


def test_without_files_it_says_how_to_get_them(cli):
    result = cli("cohort", "--dataset", "challenge2019")
    assert result.status == 2
    assert "wget -r" in result.err
    assert "by hand" in cli("data", "get", "challenge2019").err


def test_the_published_stays(open_data):
    cohort = load(open_data("challenge-2019"))
    sizes = pd.Series(cohort.labels).groupby(cohort.records.sites).agg(["size", "sum"])
    assert sizes.to_numpy().tolist() == [[15_609, 966], [14_359, 615]]
    assert cohort_digest(cohort) == OPEN_COHORTS["A+B"]
    assert not any("lacks" in remark for remark in cohort.remarks)
