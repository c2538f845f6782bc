import shutil

import numpy as np
import pytest

from fairbench import UserError
from fairbench_plugins.datasets.challenge2012 import ChallengeSettings
from fairbench_plugins.datasets.challenge2012.loader import ChallengeLoader

STAYS = {
    "100": "00:00,RecordID,100 00:00,Age,54 00:00,Gender,0 00:00,Height,-1 00:00,ICUType,4 00:00,Weight,-1 "
    "00:07,HR,70 01:59,HR,80 01:00,HR,0 02:00,SysABP,100 03:00,NISysABP,120 05:00,Weight,90 24:00,HR,99",
    "200": "00:00,RecordID,200 00:00,Age,90 00:00,Gender,-1 00:00,Height,1.8 00:00,ICUType,1 00:00,Weight,70 "
    "10:00,,1.9 23:59,pH,7.5 23:59,pH,735",
}
OUTCOMES = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n200,6,1,5,4,1\n100,16,8,8,-1,0\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set-c").mkdir()
    for stay, rows in STAYS.items():
        (tmp_path / f"set-c/{stay}.txt").write_text("\n".join(["Time,Parameter,Value", *rows.split()]))
    (tmp_path / "Outcomes-c.txt").write_text(OUTCOMES)
    return tmp_path


def load(source, **settings):
    return ChallengeLoader(ChallengeSettings(**settings)).load(source)["mortality"]


def observed(cohort):
    series = cohort.records.series
    return {(r, s, series.variables[v]): series.values[r, s, v] for r, s, v in np.argwhere(series.mask)}


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_hand_worked_stays(folder, packing):
    source = folder / "set-c"
    if packing:
        source = folder / shutil.make_archive(source, packing, folder, "set-c")
        shutil.rmtree(folder / "set-c")
    for cohort in (load(folder), load(source)):
        assert cohort.labels.tolist() == [0, 1]
        assert observed(cohort) == {(0, 0, "heart_rate"): 75, (0, 1, "systolic_bp"): 110, (1, 11, "ph"): 7.5}
        assert cohort.attributes.to_numpy().tolist() == [["Female", "50-59"], ["Missing", "90+"]]
        assert cohort.records.static.fillna({"height": 0, "weight": 0}).to_dict("list") == {
            "icu_type": ["Surgical", "Coronary care"],
            "height": [0, 0],
            "weight": [0, 70],
        }
        assert cohort.counts == {
            "Measurements outside the window": 1,
            "Measurements of no known variable": 1,
            **{f"Impossible values dropped: {name}": 1 for name in ("heart_rate", "ph", "height")},
        }


def test_the_window_and_ranges_can_be_changed(folder):
    (folder / "r.toml").write_text("heart_rate = [75, 250]")
    found = observed(load(folder, window_hours=48, steps=2, ranges=folder / "r.toml"))
    assert (found[0, 0, "heart_rate"], found[0, 1, "heart_rate"]) == (80, 99)
    (folder / "r.toml").write_text("heartrate = [75, 250]")
    with pytest.raises(UserError, match="Did you mean 'heart_rate'"):
        load(folder, ranges=folder / "r.toml")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Outcomes-c.txt", None, "no Outcomes-c.txt"),
        ("set-c/200.txt", None, "lacks stays of Outcomes-c.txt, such as 200.txt"),
        ("set-c/200.txt", "", "200.txt in .* is cut off"),
        ("set-c/200.txt", "Time,Parameter,Value\n00:00,Age,5\n00:01,HR,high", "200.txt in .*, row 3"),
        ("set-c/200.txt", "Time,Parameter,Value\n00:00,Age,5\n00:01,H", "200.txt in .* is cut off"),
        ("set-c/300.txt", "Time,Parameter,Value\n00:00,Age,5", "no row for 300.txt"),
    ],
)
def test_a_damaged_set_is_named(folder, name, content, message):
    (folder / name).unlink() if content is None else (folder / name).write_text(content)
    with pytest.raises(UserError, match=message):
        load(folder)


def test_a_cut_off_archive_is_named(folder):
    archive = folder / shutil.make_archive(folder / "set-c", "gztar", folder, "set-c")
    archive.write_bytes(archive.read_bytes()[:-60])
    with pytest.raises(UserError, match=r"set-c\.tar\.gz is cut off"):
        load(archive)


def test_the_real_sets(open_data):
    cohort = load(open_data("challenge-2012"))
    assert (len(cohort), cohort.labels.sum()) == (8000, 1122)
    assert cohort.records.series.values.shape == (8000, 12, 33)
    assert cohort.records.series.mask.any(axis=(0, 1)).all()
    assert cohort.release == "Challenge 2012 set a+b"
