import json
import shutil
import stat

import pandas as pd
import pytest

import fairbench


def test_a_restricted_dataset_with_no_folder_is_its_stand_in(cli):
    done = cli("cohort", "--dataset", "mimic4", "--set", "dataset.patients=60")
    assert done.out.startswith("mimic4-simulated/delirium")
    assert "add --data FOLDER or set FAIRBENCH_MIMIC4" in done.err


def test_simulated_files_are_never_reported_as_real(cli, tmp_path, monkeypatch):
    assert cli("data", "simulate", "mimic4", "files", "--patients", 150).status == 0
    monkeypatch.setenv("FAIRBENCH_MIMIC4", str(tmp_path / "files"))
    from_files = fairbench.run("constant", "mimic4", jobs=1).results[0]
    made_afresh = fairbench.run(
        "constant", "mimic4-simulated", set={"dataset.patients": 150}, jobs=1
    ).results[0]
    assert from_files.dataset == "mimic4-simulated"
    assert from_files == made_afresh
    archive = shutil.make_archive("packed", "zip", "files")
    assert "holds simulated files" in cli("cohort", "--dataset", "mimic4", "--data", archive).err


def test_a_task_with_nobody_in_it_names_the_filter(cli, tmp_path):
    cli("data", "simulate", "mimic4", "files", "--patients", 40)
    (path,) = tmp_path.glob("files/**/chartevents.csv.gz")
    pd.read_csv(path, dtype=str).query("itemid != '228332'").to_csv(path, index=False)
    done = cli("cohort", "--dataset", "mimic4", "--data", "files", "--task", "incident_delirium")
    assert done.status == 2
    assert "incident_delirium is empty: nobody is left at the step" in done.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cohort --dataset mimic4 --data nowhere", "does not exist"),
        ("cohort --dataset mimic4 --data full", "patients"),
        ("cohort --dataset mimic4-simulated --data full", "makes its own patients"),
        ("cohort --dataset mimic4,mimic3 --data full", "several datasets"),
        ("cohort --dataset mimic4 --set dataset.minage=3", "Did you mean 'min_age'"),
        ("data simulate mimic4 full", "already holds something"),
        ("data simulate diabetes130 new", "has no simulator"),
    ],
)
def test_a_wrong_source_is_an_error_and_nothing_is_lost(cli, tmp_path, command, message):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "mine.txt").write_text("keep")
    done = cli(*command.split())
    assert done.status == 2
    assert message in done.err
    assert [path.read_text() for path in (tmp_path / "full").iterdir()] == ["keep"]


def test_a_restricted_dataset_says_how_to_apply(cli):
    assert "physionet.org" in cli("data", "get", "mimic4").out


def test_the_real_demo_is_counted_and_exported(cli, tmp_path, open_data):
    arguments = ("--dataset", "mimic4", "--data", open_data("mimic-iv-demo"))
    tables = json.loads(cli("cohort", *arguments, "--export", "private", "--format", "json").out)["tables"]
    assert tables[0]["rows"] == [{"Patients": 31, "Examples": 31, "Positives": 12, "Prevalence %": 38.7}]
    records, series = (
        pd.read_parquet(tmp_path / "private" / f"{name}.parquet") for name in ("records", "series")
    )
    assert list(records)[:7] == ["subject_id", "label", "gender", "race", "ethnicity", "age", "insurance"]
    assert set(series["subject_id"]) == set(records["subject_id"])
    assert series.query("variable == 'heart_rate'")["value"].between(30, 200).all()
    assert set(series["step"]) == set(range(12))
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "private").iterdir()} == {0o600}
    assert "too few positives" in cli("run", "--method", "erm", *arguments, "--task", "oud").err


def test_simulated_files_neither_mark_their_neighbours_nor_take_other_settings(cli, tmp_path):
    assert cli("data", "simulate", "mimic4", "data/trial", "--patients", 60).status == 0
    arguments = ("cohort", "--dataset", "mimic4", "--data", "data")
    assert cli(*arguments, "--set", "dataset.patients=60").out.startswith("mimic4-simulated")
    assert "simulated with bias=0.5" in cli(*arguments, "--set", "dataset.bias=0").err
    (tmp_path / "data" / "real.csv").touch()
    assert "holds simulated files" in cli(*arguments).err
