import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from fairbench import UserError
from fairbench_plugins.datasets.table import TableSettings
from fairbench_plugins.datasets.table.loader import TableLoader

ROWS = 400


def load(source, **settings):
    return TableLoader(TableSettings(**{"label": "died", **settings})).load(source)["outcome"]


@pytest.fixture
def stays():
    random = np.random.default_rng(0)
    died = (random.random(ROWS) < 0.25).astype(int)
    return pd.DataFrame(
        {
            "Age": random.integers(18, 95, ROWS),
            "Race": random.choice(["White", "Black", "NA"], ROWS),
            "lactate": (random.normal(2, 1, ROWS) + died).round(2),
            "ward": random.choice(["east", "west"], ROWS),
            "died": died,
        },
        index=random.permutation(ROWS),
    )


def test_each_column_gets_its_role_from_a_frame_or_a_file(stays, tmp_path):
    stays = stays.assign(mrn=[f"{n // 2:04d}" for n in range(ROWS)], text="Stable.", unit=3, blank=np.nan)
    stays.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    for source in (stays, tmp_path / "t.csv"):
        cohort = load(source, patient="MRN", note="text", categories="unit")
        records = cohort.records
        assert cohort.labels.tolist() == stays["died"].tolist()
        assert records.patient_ids.tolist() == stays["mrn"].tolist()
        assert list(records.attributes) == ["race", "age"]
        assert records.attributes["race"].tolist() == stays["Race"].tolist()
        assert ((records.attributes["age"] == "90+") == (stays["Age"] >= 90).to_numpy()).all()
        assert records.demographics["age"].tolist() == stays["Age"].tolist()
        assert list(records.static) == ["lactate", "ward", "unit"]
        assert records.static.select_dtypes("number").to_dict("list") == {
            "lactate": stays["lactate"].tolist()
        }
        assert records.notes == ["Stable."] * ROWS
        assert (cohort.counts, len(cohort.remarks)) == ({"Empty columns left out": 1}, 1)


def test_a_stay_id_cannot_stand_in_for_a_patient_id_that_repeats(stays):
    stays = stays.assign(
        subject_id=np.arange(ROWS) // 2, hadm_id=np.arange(ROWS), family=np.arange(ROWS) // 4
    )
    with pytest.raises(UserError, match=r"repeats across values of 'hadm_id'.*dataset.patient=subject_id"):
        load(stays, patient="hadm_id", drop="subject_id,family")
    assert len(set(load(stays, patient="family", drop="subject_id,hadm_id").patients)) == ROWS // 4


def test_copied_rows_share_a_fold_but_lookalikes_do_not(stays):
    padded = load(pd.concat([stays, stays[stays["died"] == 1][:40]]))
    originals = np.flatnonzero(stays["died"])[:40]
    assert padded.patients.tolist() == [*range(ROWS), *originals]
    assert list(padded.counts.values()) == [40]
    coarse = load(stays[["Race", "ward", "died"]])
    assert (len(set(coarse.patients)), coarse.counts) == (ROWS, {})


def test_a_dropped_attribute_is_scored_but_no_input(stays):
    cohort = load(stays, attributes="race", drop="race,ward")
    assert list(cohort.attributes) == ["race"]
    assert cohort.records.demographics.shape == (ROWS, 0)
    assert list(cohort.records.static) == ["Age", "lactate"]
    assert "No patient id" in cohort.remarks[1]


SUSPECTS = {
    "copy": lambda died, random: died,
    "survived": lambda died, random: np.where(died, "no", "yes"),
    "nearly": lambda died, random: died ^ (np.arange(ROWS) % 50 == 0),
    "days_alive": lambda died, random: np.where(died, 0, 30) + random.uniform(0, 30, ROWS),
    "disposition": lambda died, random: np.where(died, 3, random.choice([1, 2, 4, 5], ROWS)),
    "destination": lambda died, random: np.where(died, "morgue", random.choice(["home", "rehab"], ROWS)),
    "death_hour": lambda died, random: np.where(died, random.uniform(0, 24, ROWS), np.nan),
    "follow_up": lambda died, random: np.where(died, np.nan, random.uniform(0, 24, ROWS)),
    "autopsy": lambda died, random: np.where(died & (random.random(ROWS) < 0.5), "done", "not done"),
    "column 1": lambda died, random: np.arange(ROWS),
    "account": lambda died, random: random.integers(10**8, 10**9, ROWS),
    "BedID": lambda died, random: random.integers(100, size=ROWS),
    "key": lambda died, random: [f"k{n}x" for n in range(ROWS)],
    "admitted": lambda died, random: pd.date_range("2020-01-01", periods=ROWS),
}


@pytest.mark.parametrize("name", SUSPECTS)
def test_a_suspect_is_refused_until_dropped_or_kept(stays, name):
    stays[name] = SUSPECTS[name](stays["died"].to_numpy(), np.random.default_rng(1))
    with pytest.raises(UserError, match=f"score:\n  {name}: .*\nLeave .*dataset.drop={name}"):
        load(stays)
    assert name not in load(stays, drop=name).records.static
    kept = load(stays, keep=name)
    assert name in kept.records.static
    assert "kept on request" in kept.remarks[-1]


def test_a_repeating_patient_id_must_be_used_for_the_folds(stays):
    stays["PatientID"] = np.arange(ROWS) % 10
    with pytest.raises(UserError, match=r"dataset\.patient=PatientID"):
        load(stays, drop="PatientID")
    assert len(set(load(stays, patient="PatientID").patients)) == 10


def test_an_attribute_or_the_presence_of_a_note_can_give_the_label_away(stays):
    with pytest.raises(UserError, match="Race: its values"):
        load(stays.assign(Race=stays["died"].map({0: "a", 1: "b"})))
    with pytest.raises(UserError, match="text: whether it is filled in"):
        load(stays.assign(text=stays["died"].map({1: "Seen by the chaplain."})), note="text")


@pytest.mark.parametrize("rows", [30, 100, 3000])
@pytest.mark.parametrize("prevalence", [0.03, 0.5, 0.9])
def test_ordinary_predictors_raise_no_alarm(rows, prevalence):
    random = np.random.default_rng(rows)
    died = random.permutation(rows) < max(prevalence * rows, 1)
    table = pd.DataFrame({f"x{n}": random.normal(size=rows) + n / 10 * died for n in range(20)}).assign(
        died=died,
        sex=random.choice(["F", "M"], rows),
        platelets=random.integers(20_000, 600_000, rows),
        heart_rate=random.integers(40, 160, rows),
        admission_type_id=random.integers(8, size=rows),
        diagnosis=[f"I{code}" for code in random.integers(rows // 4, size=rows)],
        troponin=np.where(random.random(rows) < 0.2 + 0.5 * died, random.random(rows), np.nan),
    )
    assert load(table).records.static.shape == (rows, 25)


def test_the_strong_real_predictors_of_breast_cancer_raise_no_alarm():
    table = load_breast_cancer(as_frame=True).frame.assign(sex="F")
    assert load(table, label="target").records.static.shape[1] == 30


@pytest.mark.parametrize("spoil", [lambda text: ["<0.1", *text[1:]], lambda text: text + " mmol/L"])
def test_numbers_never_turn_quietly_into_categories(stays, spoil):
    stays["lactate"] = spoil(stays["lactate"].astype(str))
    with pytest.raises(UserError, match=f"index {stays.index[0]}, column 'lactate'.*dataset.categories"):
        load(stays)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "dead"}, "Did you mean 'died'.*dataset.label"),
        ({"attributes": "race,died"}, "both dataset.label and dataset.attributes"),
        ({"drop": "lactat"}, "Did you mean 'lactate'"),
        ({"drop": "age,race,lactate,ward"}, "No column is left"),
    ],
)
def test_bad_settings(stays, settings, message):
    with pytest.raises(UserError, match=message):
        load(stays, **settings)


def test_no_file_no_groups_or_one_class(stays):
    with pytest.raises(UserError, match="--data"):
        load(None)
    with pytest.raises(UserError, match=r"dataset\.attributes"):
        load(stays[["lactate", "died"]])
    with pytest.raises(UserError, match="nothing to predict"):
        load(stays.assign(died=0))


@pytest.fixture
def with_series(tmp_path):
    def build(rows, ids=("01", "02"), starts=None, **settings):
        (tmp_path / "long.csv").write_text("\n".join(["mrn,time,variable,value", *rows]))
        table = pd.DataFrame({"mrn": ids, "sex": "F", "died": np.arange(len(ids)) % 2})
        if starts:
            table["admitted"], settings["start"] = starts, "admitted"
        return load(table, patient="mrn", series=tmp_path / "long.csv", window_hours=4, steps=2, **settings)

    return build


def test_series_in_hours(with_series, tmp_path):
    (tmp_path / "r.toml").write_text("hr = [1, 300]")
    rows = ["02,0,HR,60", "02,1.5,hr,80", "02,1,HR,999", "02,4,HR,70", "09,1,HR,50", "01,1,code,full"]
    cohort = with_series(rows, ranges=tmp_path / "r.toml", drop="code")
    assert cohort.records.series.variables == ("HR",)
    np.testing.assert_array_equal(cohort.records.series.values[..., 0], [[np.nan] * 2, [70, np.nan]])
    assert cohort.counts == {
        "Measurements outside the window": 1,
        "Impossible values dropped: HR": 1,
        "Measurements of no row in the table": 1,
        "Rows with no measurement in the window": 1,
    }


def test_dated_series_go_to_the_right_stay_of_a_patient(with_series):
    rows = ["01,2024-01-01 09:00,hr,60", "01,2024-03-01 03:00,hr,90"]
    cohort = with_series(rows, ids=("01", "01"), starts=["2024-01-01 08:00", "2024-03-01"])
    np.testing.assert_array_equal(cohort.records.series.values[..., 0], [[60, np.nan], [np.nan, 90]])
    assert cohort.records.static is None


@pytest.mark.parametrize(
    ("rows", "ids", "message"),
    [
        (["1,0,hr,60", "10,0,hr,60"], ("01", "10"), "leading zeros"),
        (["01,0,hr,60"], ("01", "01"), "the id repeats"),
        (["01,2024-01-01,hr,60"], ("01", "02"), "dataset.start"),
        (["01,600,hr,60"], ("01", "02"), "no usable value in the first 4 hours"),
        (["01,0,hr,60", "01,1,hr,high"], ("01", "02"), "long.csv, row 3, column 'value'"),
        (["01,0,,60"], ("01", "02"), "row 2, column 'variable'"),
        ([f"{n},0,autopsy,1" for n in range(1, 60, 2)], range(60), "autopsy: whether it is filled in"),
    ],
)
def test_bad_series(with_series, rows, ids, message):
    with pytest.raises(UserError, match=message):
        with_series(rows, ids=ids)


@pytest.mark.parametrize("days", [("2021-03-14", "2022-01-20"), ("14/03/2021", "20/01/2022"), (2021, 2022)])
def test_site_time_and_split_are_read_and_are_no_inputs(stays, days):
    half = np.arange(ROWS) % 2
    places = {"seen": np.array(days)[half], "set": np.array(["Training", "held out"])[half]}
    records = load(
        stays.assign(**places), site="ward", attributes="race,ward", time="seen", split="set"
    ).records
    assert (list(records.demographics), list(records.static)) == (["race"], ["Age", "lactate"])
    assert list(records.sites) == list(records.attributes["ward"]) == list(stays["ward"])
    assert np.array_equal(records.times > records.times.min(), half)
    assert list(records.parts[:2]) == ["train", "test"]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [("split", "1", "no part of a split"), *(("time", day, "not a date") for day in ("31012024", "3.2024"))],
)
def test_an_unclear_place_is_refused(stays, setting, value, message):
    with pytest.raises(UserError, match=message):
        load(stays.assign(place=value), **{setting: "place"})
