import json
from datetime import datetime, timedelta

import meds
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairbench import UserError
from fairbench.cohorts.membership import cohort_digest
from fairbench.testing.verdicts import difference
from fairbench_plugins.datasets.meds import OPEN_COHORTS, MedsSettings, dataset, facts, timeline
from fairbench_plugins.datasets.meds.loader import MedsLoader

START = datetime(2020, 1, 1)
YEAR = 24 * 365.25
# Subject, hour, code, number, text, and the extra column `race`.
EVENTS = [
    (1, None, "GENDER//F"),
    (1, None, "BLOOD_TYPE//O"),
    (1, -40 * YEAR, "MEDS_BIRTH"),
    (1, -100, "DX//flu"),
    (1, -100, "NOTE", None, "Too old."),
    (1, 0, "ADMISSION", None, None, "Asian"),
    (1, 0, "HR", 50),
    (1, 1, "HR", 60, "sixty"),
    (1, 2, "HR", 80),
    (1, 3, "NOTE", None, "Short of breath."),
    (1, 4, "NOTE", None, "___"),
    (1, 5, "NOTE", None, "Better."),
    (1, 24, "HR", 90),
    (1, 30, "ADMISSION", None, None, "Other"),
    (1, 30, "INSURANCE//Medicare"),
    (1, 31, "DX//flu"),
    (2, None, "SEX//Male"),
    (2, None, "INSURANCE//UNK"),
    (2, 20, "MEDS_DEATH"),
    (3, 99, "HR", 70),
]
LABELS = [(1, 48, True), (1, 24, False), (2, 24, True), (3, 24, False), (4, 24, False)]


def at(hours):
    return None if hours is None else START + timedelta(hours=float(hours))


def event_table(events):
    schema = meds.DataSchema.schema().append(pa.field("race", pa.string()))
    rows = [dict(zip(schema.names, (one[0], at(one[1]), *one[2:]), strict=False)) for one in events]
    return pa.Table.from_pylist(rows, schema)


def label_table(labels):
    rows = [{"subject_id": who, "prediction_time": at(hour), "boolean_value": y} for who, hour, y in labels]
    return meds.LabelSchema.align(pa.Table.from_pylist(rows))


def save(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)
    return path


def write_dataset(root, events=EVENTS, labels=LABELS):
    """Every file is checked against the standard's own schemas."""
    table = event_table(events)
    splits = pa.table({"subject_id": [1, 2], "split": [meds.train_split, meds.held_out_split]})
    metadata = {"dataset_name": "Ward", "dataset_version": "2", "meds_version": "0.4.1"}
    meds.DataSchema.validate(table)
    meds.SubjectSplitSchema.validate(splits)
    meds.DatasetMetadataSchema.validate(metadata)
    save(table, root / meds.data_subdirectory / "train/0.parquet")
    save(splits, root / meds.subject_splits_filepath)
    save(label_table(labels), root / "labels/death/0.parquet")
    (root / meds.dataset_metadata_filepath).write_text(json.dumps(metadata))
    return root


@pytest.fixture
def root(tmp_path):
    return write_dataset(tmp_path / "ward")


def load(source, **settings):
    return MedsLoader(MedsSettings(**settings)).load(source)["outcome"]


def examples(cohort):
    return cohort.records.take(cohort.record)


def rewrite(path, change):
    save(change(pq.read_table(path)), path)


def test_the_names_and_types_are_the_standards():
    assert meds.DataSchema.schema() == dataset.EVENTS
    assert list(dataset.REQUIRED) == meds.DataSchema.required_columns()
    assert list(dataset.PARTS) == [meds.train_split, meds.tuning_split, meds.held_out_split]
    assert (meds.birth_code, meds.death_code) == (facts.BIRTH, facts.DEATH)


@pytest.mark.parametrize("version", ["0.4", "0.3.0"])
def test_hand_worked_subjects(root, version):
    if version == "0.3.0":
        for path in root.rglob("*.parquet"):
            rewrite(path, lambda table: table.rename_columns({"subject_id": "patient_id"}))
        (root / meds.subject_splits_filepath).rename(root / "metadata/patient_splits.parquet")
    cohort = load(root, attributes="race,payer=INSURANCE", steps=2)
    records = examples(cohort)
    assert (records.patient_ids.tolist(), cohort.labels.tolist()) == (["1", "1", "2"], [0, 1, 1])
    assert records.attributes.to_dict("list") == {
        "race": ["Asian", "Other", "Missing"],
        "payer": ["Missing", "Medicare", "Missing"],
        "sex": ["Female", "Female", "Male"],
        "age": ["40-49", "40-49", "Missing"],
    }
    assert records.demographics["age"][0] == pytest.approx(40 + 24 / YEAR)
    assert records.series.variables == ("HR",)
    np.testing.assert_array_equal(records.series.values[..., 0], [[70, 90], [np.nan] * 2, [np.nan] * 2])
    assert records.static.to_dict("list") == {
        "NOTE": [4, 4, 0],
        "ADMISSION": [1, 2, 0],
        "DX//flu": [1, 2, 0],
        "BLOOD_TYPE//O": [1, 1, 0],
    }
    assert records.notes == ["Short of breath.\nBetter.", "", ""]
    assert records.parts.tolist() == ["train", "train", "test"]
    assert records.times.tolist() == [at(24), at(48), at(24)]
    assert [step.remaining for step in cohort.flow] == [5, 3]
    assert cohort.counts == {"Labels dated at or after the subject's death": 1}
    assert cohort.release == "Ward 2"


def test_settings_limit_the_inputs(root):
    (root / "r.toml").write_text("HR = [70, 200]")
    cohort = load(root, history_days=1, counts=3, note_characters=5, ranges=root / "r.toml", steps=1)
    records = examples(cohort)
    assert records.static.to_dict("list") == {
        "NOTE": [3, 0, 0],
        "ADMISSION": [0, 1, 0],
        "BLOOD_TYPE//O": [1, 1, 0],
    }
    assert (records.notes[0], records.series.values[0].item()) == ("Better.", 85)
    assert (
        cohort.counts["Rarer codes, not used"]
        == cohort.counts["Notes whose earlier texts were left out"]
        == 1
    )
    assert load(root, series=0, counts=0, note_characters=0).records.modalities == ("demographics",)


def random_dataset(seed):
    random = np.random.default_rng(seed)
    labels = [
        (who, hour, bool(hour % 2)) for who in range(5, 11) for hour in random.choice(60, 3, replace=False)
    ]
    events = []
    for who in range(4, 11):
        events += [(who, None, f"GENDER//{'FM'[who % 2]}"), (who, -who * 5 * YEAR, "MEDS_BIRTH")]
        for hour in np.sort(random.integers(-30, 70, 60)):
            kind = random.choice(["HR", "BP", "DX//a", "DX//b", "NOTE"])
            value = float(random.integers(100)) if kind in ("HR", "BP") else None
            text = f"note {random.integers(6)}" if kind == "NOTE" else None
            events.append((who, hour, kind, value, text, random.choice(["Asian", "Black", None, None])))
    return events, labels


@pytest.mark.parametrize("seed", range(3))
def test_against_a_plain_loop(tmp_path, monkeypatch, seed):
    events, labels = random_dataset(seed)
    write_dataset(tmp_path, events, labels)
    settings = {"attributes": "race", "window_hours": 20, "steps": 4, "history_days": 2}
    whole = load(tmp_path, **settings)
    monkeypatch.setattr(dataset, "ROWS_PER_BATCH", 37)
    monkeypatch.setattr(timeline, "PAIRS_PER_BLOCK", 16)
    assert not difference(whole, load(tmp_path, **settings), "cohort")

    records = examples(whole)
    for row, (who, now, _) in enumerate(sorted(labels)):
        past = [one for one in events if one[0] == who and len(one) > 3 and one[1] <= now]
        for column, code in enumerate(records.series.variables):
            for step in range(4):
                end = now - 15 + 5 * step
                values = [one[3] for one in past if one[2] == code and end - 5 < one[1] <= end]
                expected = np.mean(values) if values else np.nan
                assert records.series.values[row, step, column] == pytest.approx(expected, nan_ok=True)
        for code in ("DX//a", "DX//b", "NOTE"):
            assert records.static[code][row] == sum(one[2] == code and one[1] > now - 48 for one in past)
        written = {one[4]: one[1] for one in past if one[4] and one[1] > now - 20}
        assert records.notes[row] == "\n".join(sorted(written, key=lambda text: (written[text], text)))
        assert records.attributes["race"][row] == max((one[1], one[5]) for one in past if one[5])[1]


@pytest.mark.parametrize("seed", range(3))
def test_events_after_the_prediction_time_change_nothing(tmp_path, seed):
    events, labels = random_dataset(seed)
    last = {who: hour for who, hour, _ in sorted(labels)}
    before = [one for one in events if (one[1] or 0) <= last.get(one[0], 0)]
    # A second late, and enough of them to become the commonest codes.
    telling = [
        ("HR", 999),
        ("NEW", 1),
        ("DX//a",),
        ("NOTE", None, "Died.", "White"),
        ("MEDS_DEATH",),
        ("SEX//X",),
    ]
    after = [(who, hour + 1 / 3600, *one) for who, hour in last.items() for one in telling * 30]
    first, second = (
        load(write_dataset(tmp_path / name, rows, labels), attributes="race", series=1, counts=2)
        for name, rows in (("cut", before), ("whole", sorted(events + after, key=lambda one: one[0])))
    )
    assert not difference(first, second, "cohort")


def test_codes_are_ranked_by_the_subjects_that_are_not_held_out(tmp_path):
    events = [(1, None, "SEX//F"), *[(1, 1, "OFTEN", 1)] * 9, (1, 1, "WIDE", 1)]
    events += [(2, 1, "OFTEN", 1), (2, 1, "HELD", 1), (3, 1, "WIDE", 1)]
    assert load(write_dataset(tmp_path, events)).records.series.variables == ("WIDE", "OFTEN")


def test_shards_may_differ_in_columns_and_widths(root):
    (root / "data/train/0.parquet").unlink()
    save(event_table(EVENTS[:16]), root / "data/a.parquet")
    loose = event_table(EVENTS[16:]).to_pandas()[["subject_id", "time", "code"]]
    loose = loose.astype({"subject_id": "int32", "time": "datetime64[ns]", "code": "category"})
    loose.to_parquet(root / "data/b.parquet")
    save(event_table([]), root / "data/empty.parquet")
    save(label_table(LABELS)[:0], root / "labels/death/empty.parquet")
    save(pa.table({"log": [1]}), root / "data/.logs/0.parquet")
    expected = load(write_dataset(root.parent / "usual"), attributes="race")
    assert not difference(expected, load(root, attributes="race"), "cohort")


def test_sites_and_attributes_from_codes_and_columns(root):
    events = [(1, None, "HOSPITAL//North"), (1, 0, "AGE", 71), (1, 0, "Language", None, "Thai", "East")]
    write_dataset(root, events, LABELS[:1])
    records = load(root, site="HOSPITAL//", attributes={"age": "AGE//", "language": "LANGUAGE"}).records
    assert records.attributes.to_dict("list") == {"age": ["70-79"], "language": ["Thai"]}
    assert (records.sites.tolist(), records.static, records.notes) == (["North"], None, None)
    (root / "metadata/dataset.json").write_text('{"site_id_columns": ["race"]}')
    assert load(root, attributes="language").records.sites.tolist() == ["East"]


def test_labels_may_be_a_csv_file_with_copies(root):
    path = root.parent / "labels.csv"
    label_table(LABELS + LABELS[:1]).to_pandas().to_csv(path, index=False)
    cohort = load(root, labels=path)
    assert (cohort.labels.tolist(), cohort.counts["Copies of a label, left out"]) == ([0, 1, 1], 1)


def with_column(name, make):
    return lambda table: table.drop_columns(name).append_column(name, make(table[name]))


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("data/train/0", lambda table: table.drop_columns("time"), "no column 'time'"),
        ("data/train/0", with_column("time", lambda old: old.cast("string")), "where MEDS has timestamp"),
        ("data/train/0", with_column("time", lambda old: old.cast(pa.timestamp("us", "UTC"))), "tz=UTC"),
        ("data/train/0", with_column("code", lambda old: pa.nulls(len(old), "string")), "without a code"),
        ("data/train/0", lambda table: table[3:16], "no groups to compare"),
        ("data/train/0", lambda table: table[19:], "No labelled subject has an event"),
        ("labels/death/0", lambda table: table.drop_columns("boolean_value"), "Only yes-or-no tasks"),
        ("labels/death/0", lambda _: label_table([(1, 2, True), (1, 2, False)]), "has both labels"),
        ("labels/death/0", with_column("subject_id", lambda old: [["a"] * len(old)]), "row 1.*whole number"),
        (
            "labels/death/0",
            with_column("prediction_time", lambda old: old.cast(pa.timestamp("us", "UTC"))),
            "has a time zone",
        ),
        ("metadata/subject_splits", with_column("subject_id", lambda _: [[1, 1]]), "in two splits"),
        ("metadata/subject_splits", lambda table: table.drop_columns("split"), "must have"),
    ],
)
def test_files_that_break_the_standard_are_explained(root, file, change, message):
    rewrite(root / f"{file}.parquet", change)
    with pytest.raises(UserError, match=message):
        load(root)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attributes": "religion"}, "'religion' is empty"),
        ({"attributes": "age=race"}, "must be in years"),
        ({"attributes": "=race"}, "NAME=SOURCE"),
        ({"site": "ward"}, "dataset.site is empty"),
        ({"labels": "nowhere"}, "does not exist"),
    ],
)
def test_bad_settings_are_explained(root, settings, message):
    with pytest.raises(UserError, match=message):
        load(root, **settings)


def test_two_tasks_are_never_mixed(root):
    save(label_table([(1, 5, True)]), root / "labels/stay/0.parquet")
    with pytest.raises(UserError, match="The dataset has: labels/death, labels/stay"):
        load(root)
    with pytest.raises(UserError, match="look like two tasks"):
        load(root, labels="labels")
    assert len(load(root, labels="labels/stay")) == 1


def test_wrong_folders_and_damaged_files_are_explained(root):
    for source, message in ((None, "Give it with --data"), (root / "data", "not a MEDS dataset")):
        with pytest.raises(UserError, match=message):
            load(source)
    shard = root / "data/train/0.parquet"
    shard.write_bytes(shard.read_bytes()[:-50])
    with pytest.raises(UserError, match="cut off"):
        load(root)


@pytest.mark.parametrize("attributes", OPEN_COHORTS)
def test_the_demo(open_data, attributes):
    cohort = load(open_data("mimic-iv-demo-meds"), attributes=attributes)
    assert (len(cohort), cohort.labels.sum()) == (74, 9)
    assert cohort.records.modalities == ("demographics", "static", "series", "notes")
    assert {"LAB//220045//bpm", "LAB//50912//mg/dL"} <= set(cohort.records.series.variables)
    assert set(cohort.records.parts) == {"train", "validation", "test"}
    assert cohort_digest(cohort) == OPEN_COHORTS[attributes]
