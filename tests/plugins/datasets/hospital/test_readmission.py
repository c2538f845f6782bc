import numpy as np
import pandas as pd
import pytest

from fairbench_plugins.datasets.hospital.admissions import UNSOUND, follow_up
from tests.plugins.datasets.hospital.sources import DAY, Mimic4, at, labels

LEFT = 5 * DAY
# The other admissions of a patient who left at day 5, and whether one is a readmission.
CASES = {
    "none": ([], 0),
    "on the thirtieth day": ([(LEFT + 30 * DAY, LEFT + 33 * DAY)], 1),
    "a minute too late": ([(LEFT + 30 * DAY + 1 / 60, LEFT + 33 * DAY)], 0),
    "earlier": ([(-10 * DAY, -8 * DAY)], 0),
    "inside": ([(DAY, 2 * DAY)], 0),
    "touching": ([(LEFT, LEFT + DAY)], 0),
    "inside an enclosing one": ([(-DAY, 20 * DAY), (10 * DAY, 11 * DAY)], 0),
    "counted from the merged discharge": ([(4 * DAY, 20 * DAY), (45 * DAY, 46 * DAY)], 1),
    "discharged before admitted": ([(10 * DAY, 9 * DAY)], 0),
}


@pytest.fixture
def mimic(tmp_path):
    return Mimic4(tmp_path)


def test_which_admissions_are_returns(mimic):
    for number, (others, _) in enumerate(CASES.values(), 1):
        mimic.patient(number)
        for admitted, discharged in others:
            mimic.admission(number, admitted, discharged)
    cohort = mimic.load()["readmission"]
    assert dict(zip(CASES, cohort.labels, strict=True)) == {name: case[1] for name, case in CASES.items()}
    assert cohort.counts[UNSOUND] == 1


def test_nobody_returns_after_dying(mimic):
    mimic.patient(1, admission={"hospital_expire_flag": 1})
    mimic.admission(1, LEFT + 0.1, LEFT + 9)
    mimic.patient(2, person={"dod": at(8 * DAY)[:10]})
    mimic.admission(2, 9 * DAY, 10 * DAY)
    mimic.patient(3, person={"dod": at(9 * DAY)[:10]})
    mimic.admission(3, 9 * DAY, 9 * DAY + 3, hospital_expire_flag=1)
    mimic.patient(4)
    mimic.admission(4, LEFT - 1, 8 * DAY, discharge_location="DIED")
    cohorts = mimic.load()
    assert labels(cohorts["readmission"]) == {2: 0, 3: 1}
    assert cohorts["readmission"].flow[-1].remaining == 2
    assert [count for name, count in cohorts["readmission"].counts.items() if name.startswith("Died")] == [1]
    assert len(cohorts["oud"]) == 4


def test_planned_and_observation_returns_are_options(mimic):
    for number, kind in enumerate(["ELECTIVE", "EU OBSERVATION", "URGENT"], 1):
        mimic.patient(number)
        mimic.admission(number, 9 * DAY, 10 * DAY, admission_type=kind)
    assert labels(mimic.load()["readmission"]) == {1: 1, 2: 1, 3: 1}
    assert labels(mimic.load(ignore_returns="planned,observation")["readmission"]) == {1: 0, 2: 0, 3: 1}


def test_random_histories_against_a_plain_loop():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(300), 4)
    began = random.integers(0, 150, len(patients))
    ended = began + random.integers(0, 25, len(patients))
    expected = []
    for first in range(0, len(patients), 4):
        spans, left = list(zip(began[first : first + 4], ended[first : first + 4], strict=True)), ended[first]
        while (further := max(end for start, end in spans if start <= left)) > left:
            left = further
        expected.append(any(left < start <= left + 30 for start, _ in spans))
    times = {"admitted": began.astype("datetime64[D]"), "discharged": ended.astype("datetime64[D]")}
    admissions = pd.DataFrame(
        {
            "patient": patients,
            "admission": np.arange(len(patients)),
            **times,
            "died": False,
            "is_return": True,
        }
    )
    stays = admissions[::4].assign(death=np.datetime64("NaT", "s"))
    assert follow_up(stays, admissions.sample(frac=1, random_state=0))["returned"].tolist() == expected
