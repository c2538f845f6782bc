import gzip
import zipfile

import pandas as pd
import pytest

from fairbench import UserError
from fairbench_plugins.datasets.diabetes130.loader import DiabetesLoader


def load(source):
    return DiabetesLoader().load(source)["readmission"]


@pytest.fixture(scope="module")
def published(open_data):
    return open_data("diabetes-130") / "diabetic_data.csv.gz"


@pytest.fixture(scope="module")
def cohort(published):
    return load(published.parent)


def test_the_cohort_agrees_with_a_plain_extraction(published, cohort):
    raw = pd.read_csv(published, keep_default_na=False, dtype={"diag_1": str})
    raw = raw[~raw["discharge_disposition_id"].isin([11, 13, 14, 19, 20, 21])].reset_index(drop=True)
    assert [step.remaining for step in cohort.flow] == [101_766, 99_343]
    assert cohort.labels.sum() == 11_314
    assert (cohort.labels == (raw["readmitted"] == "<30")).all()
    assert (cohort.patients.astype(int) == raw["patient_nbr"]).all()
    assert ((cohort.attributes["age"] == "<30") == raw["age"].isin(["[0-10)", "[10-20)", "[20-30)"])).all()
    assert ((cohort.attributes["insurance"] == "Missing") == (raw["payer_code"] == "?")).all()
    static = cohort.records.static
    assert (static["A1Cresult"] == raw["A1Cresult"]).all()
    assert (static["weight"].isna() == (raw["weight"] == "?")).all()
    diagnoses = static.groupby(raw["diag_1"])[["diag_1", "diag_1_group"]].first()
    assert diagnoses.loc[["38", "250.83", "459", "V57"]].to_numpy().tolist() == [
        ["038", "infectious"],
        ["250", "diabetes"],
        ["459", "circulatory"],
        ["V57", "supplementary"],
    ]


def test_codes_are_categories_and_no_id_or_attribute_is_a_static_input(cohort):
    static = cohort.records.static
    assert all(name.startswith(("num", "time_in")) for name in static.select_dtypes("number"))
    assert not {"encounter_id", "patient_nbr", "readmitted", "race", "age", "payer_code"} & set(static)
    assert list(cohort.records.demographics.select_dtypes("number")) == ["age"]


def test_the_publishers_zip_is_read_and_checked(published, cohort, tmp_path):
    data = gzip.decompress(published.read_bytes())
    archive = tmp_path / "diabetes+130-us+hospitals+for+years+1999-2008.zip"
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("dataset_diabetes/diabetic_data.csv", data)
    assert (load(tmp_path).labels == cohort.labels).all()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("diabetic_data.csv", data[:5000])
    with pytest.raises(UserError, match="does not match the published checksum"):
        load(archive)


def test_a_recoded_label_is_refused(published, tmp_path):
    pd.read_csv(published, nrows=5).assign(readmitted=1).to_csv(tmp_path / "mine.csv", index=False)
    with pytest.raises(UserError, match="row 2, column 'readmitted': expected <30"):
        load(tmp_path / "mine.csv")


def test_a_wrong_folder_or_archive_is_named(tmp_path):
    with pytest.raises(UserError, match=r"holds no diabetic_data\.csv"):
        load(tmp_path)
    (tmp_path / "diabetes-130.zip").write_text("not a zip")
    with pytest.raises(UserError, match=r"diabetes-130\.zip is cut off"):
        load(tmp_path)
