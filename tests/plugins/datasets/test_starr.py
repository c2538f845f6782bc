import json
import shutil

import pandas as pd
import pytest

from fairbench import UserError
from tests.plugins.datasets.hospital.omop import BIG, CREATININE, GLUCOSE, HEART_RATE, TEMPERATURE, Omop, when
from tests.plugins.datasets.hospital.sources import DAY, at, labels, load, means


@pytest.fixture
def omop(tmp_path):
    source = Omop(tmp_path / "export")
    source.patient(1)
    return source


def test_the_mimic_sample_is_told_all_it_lacks(open_data):
    with pytest.raises(UserError) as refused:
        load("starr", open_data("mimic-iv-demo-omop"))
    for lack in ("table measurement ", "table concept ", "table concept_ancestor ", "note table is empty"):
        assert lack in str(refused.value)
    assert "column" not in str(refused.value)


def test_the_synthea_sample_is_read_given_a_list_of_operations(open_data, tmp_path):
    archive = open_data("synthea27nj-omop") / "Synthea27Nj_5.4.zip"
    shutil.unpack_archive(archive, tmp_path / "omop")
    with pytest.raises(UserError, match=r"(?s)rows in concept_ancestor.*dataset.surgeries"):
        load("starr", archive.parent)
    visits = pd.read_csv(tmp_path / "omop/VISIT_OCCURRENCE.csv").query("visit_concept_id == 9201")
    visits.rename(columns={"visit_start_date": "surgery_time"}).to_csv(tmp_path / "list.csv", index=False)
    cohort = load("starr", archive, surgeries=tmp_path / "list.csv", min_age=18)["delirium"]
    assert (len(cohort), cohort.release) == (7, "OMOP CDM 5.4")
    assert list(cohort.attributes) == ["gender", "race", "ethnicity", "age"]
    assert cohort.records.series.values.shape == (7, 12, 27)


def test_a_local_concept_is_found_in_the_source_column(omop, tmp_path):
    (tmp_path / "own.toml").write_text("measurements.heart_rate.concepts = [3027018, 2000001234]")
    omop.value(1, 0, 0, 70, measurement_source_concept_id=2000001234)
    omop.value(1, HEART_RATE, 0, 80, measurement_source_concept_id=2000001234)
    assert means(omop.load(code_lists=tmp_path / "own.toml")["oud"], "heart_rate") == {0: 75}


def test_delirium_in_the_international_icd_10_counts(omop):
    omop.add("concept", concept_id=9, vocabulary_id="ICD10", concept_code="F05.9")
    omop.condition(1, 30, concept=373995, source=9)
    assert labels(omop.load()["delirium"]) == {1: 1}


def test_a_detailed_race_joins_its_group(omop):
    races = {38003579: "Asian", 38003599: "Black", 38003605: "Black", 38003610: "Other", 38003614: "White"}
    for number, concept in enumerate(races, 2):
        omop.patient(number, race_concept_id=concept)
    assert omop.load()["oud"].attributes["race"].tolist()[1:] == list(races.values())


def test_units_are_converted_or_the_value_is_dropped(omop):
    for step, (value, unit, spelt) in enumerate(
        [(98.6, 9289, None), (98.6, 0, "°F"), (98.6, None, None), (37, None, None)]
    ):
        omop.value(1, TEMPERATURE, 2 * step, value, unit, spelt)
    omop.value(1, TEMPERATURE, 9, 98.6, 586323)
    omop.value(1, GLUCOSE, 0, 5, 8753)
    omop.value(1, GLUCOSE, 2, 90, 0, "MG/DL")
    omop.value(1, 5, 4, 10)
    omop.value(1, CREATININE, 0, 88.4, 8749)
    omop.value(1, CREATININE, 2, 10, 0, "mg/L")
    omop.value(1, HEART_RATE, 0, 70, 0, "bpm")
    omop.value(1, 8, 0, 80)
    omop.value(1, 6, 0, 95, table="observation")
    omop.value(1, 0, 2, 96, table="observation", observation_source_concept_id=6)
    cohort = omop.load()["oud"]
    assert means(cohort, "temperature") == {0: 37, 1: 37, 2: 37, 3: 37}
    assert means(cohort, "glucose") == {0: 90.08, 1: 90, 2: 180.16}
    assert (means(cohort, "creatinine"), means(cohort, "heart_rate")) == ({0: 1}, {0: 75})
    assert means(cohort, "oxygen_saturation") == {0: 95, 1: 96}
    assert cohort.counts["Measurements dropped for an unknown unit"] == 1
    assert cohort.counts["Impossible values dropped: temperature"] == 1


def test_the_first_inpatient_operation(omop):
    omop.procedure(1, -100 * DAY)
    omop.procedure(1, 30)
    omop.patient(2, procedure=99)
    omop.patient(3, procedure=99)
    omop.procedure(3, 0, timed=False)
    omop.patient(4, procedure=99)
    omop.procedure(4, -1, procedure_end_datetime=at(1))
    omop.patient(5, year_of_birth=2100, month_of_birth=6)
    for number in (1, 3, 4):
        omop.value(number, HEART_RATE, 2.5, 70)
    cohort = omop.load()["oud"]
    assert cohort.patients.tolist() == [1, 3, 4]
    assert [means(cohort, "heart_rate", record) for record in range(3)] == [{1: 70}, {6: 70}, {0: 70}]
    assert cohort.counts["Patients whose operation has no time of day"] == 1


def test_the_users_own_operations(omop, tmp_path):
    omop.patient(BIG + 1)
    omop.value(BIG + 1, HEART_RATE, 31, 70)
    del omop.rows["procedure_occurrence"], omop.rows["concept_ancestor"]
    (tmp_path / "list.csv").write_text(f"Person_ID;Surgery_Time\n{BIG + 1};{at(30)}\n{BIG};{at(0)}\n")
    cohort = omop.load(surgeries=tmp_path / "list.csv")["oud"]
    assert (cohort.patients.tolist(), means(cohort, "heart_rate")) == ([BIG + 1], {0: 70})
    assert cohort.counts["Operations dropped for a blank time or an unknown person"] == 1
    (tmp_path / "list.csv").write_text(f"person_id,surgery_time\nMRN7,{at(0)}\n")
    with pytest.raises(UserError, match=r"list.csv, row 2.*not a whole number"):
        omop.load(surgeries=tmp_path / "list.csv")


def test_diagnoses_by_source_code_or_else_standard_concept(omop):
    omop.condition(1, 6 * DAY, source=2)
    for number in range(2, 8):
        omop.patient(number)
    omop.condition(2, -10, source=2)
    omop.condition(3, 0, concept=373995)
    omop.condition(4, 0, concept=373995, source=4)
    omop.condition(5, 20 * DAY, source=2, visit_occurrence_id=BIG + 8)
    omop.condition(6, 0, condition_source_value="293.0 ")
    omop.condition(7, 0, source=3)
    cohorts = omop.load()
    assert labels(cohorts["delirium"]) == {1: 0, 2: 1, 3: 1, 4: 0, 5: 1, 6: 1, 7: 0}
    assert cohorts["oud"].labels.tolist() == [0] * 6 + [1]


def test_readmission_merges_sub_encounters_and_needs_follow_up(omop):
    omop.visit(1, DAY, 2 * DAY)
    omop.visit(1, 9 * DAY, 9 * DAY, concept=9203)
    for number in (2, 3, 4):
        omop.patient(number)
    omop.visit(2, 35 * DAY, 36 * DAY, concept=262, timed=False)
    omop.visit(3, 5 * DAY, 7 * DAY, timed=False)
    omop.add("death", person_id=4, death_date=at(5 * DAY)[:10])
    assert labels(omop.load()["readmission"]) == {1: 0, 2: 1, 3: 0}
    assert labels(omop.load(extract_date=at(36 * DAY)[:10])["readmission"]) == {1: 0, 2: 1}


def test_payers_and_groups(omop):
    omop.patient(2, race_concept_id=0, race_source_value="Multiple", ethnicity_concept_id=38003563)
    omop.patient(3, race_concept_id=0, gender_concept_id=8507)
    for number, first, last, concept, name in [
        (1, -9, 9, 7, "x"),
        (1, -90, -10, 0, "Medicare"),
        (2, 0, 0, 0, "MEDICARE B"),
    ]:
        period = {**when("payer_plan_period_start", first * DAY), **when("payer_plan_period_end", last * DAY)}
        omop.add(
            "payer_plan_period", person_id=number, payer_concept_id=concept, payer_source_value=name, **period
        )
    assert omop.load()["oud"].attributes.to_numpy().tolist() == [
        ["Female", "White", "Not Hispanic", "70-79", "Medicaid"],
        ["Female", "Other", "Hispanic", "70-79", "Medicare"],
        ["Male", "Unknown", "Not Hispanic", "70-79", "Missing"],
    ]


def test_notes_by_title_or_source_value(omop):
    # Hour 14 is midnight, which stands for some time on the second day.
    given = [(1, "H&P", None), (2, None, "Progress Notes"), (3, None, "Discharge Summary"), (14, "H&P", None)]
    for hours, title, source in given:
        kind = {"note_title": title, "note_source_value": source}
        omop.add("note", person_id=1, note_text=f"at {hours}", **when("note", hours), **kind)
    assert omop.load()["oud"].records.notes == ["at 1\n\nat 2"]
    assert omop.load(note_types="progress*", discharge_summaries=True)["oud"].records.notes == [
        "at 2\n\nat 3"
    ]


@pytest.mark.parametrize("form", ["csv.gz", "parquet"])
def test_shards_give_the_single_files_result(omop, tmp_path, form):
    omop.patient(BIG + 1)
    omop.value(BIG + 1, GLUCOSE, 3, 5.5, 8753)
    omop.condition(BIG + 1, 0, source=2)
    expected = omop.load()["delirium"]
    for table in omop.rows:
        frame = omop.frame(table)
        for name in frame.filter(regex="date(time)?$"):
            times = pd.to_datetime(frame[name], utc=True)
            frame[name] = times.dt.date if name.endswith("date") else times
        (tmp_path / "shards" / table).mkdir(parents=True)
        for number, shard in enumerate([frame[1:], frame[:0], frame[:1]]):
            path = tmp_path / "shards" / table / f"{number:012}.{form}"
            (shard.to_parquet if form == "parquet" else shard.to_csv)(path, index=False)
    found = load("starr", tmp_path / "shards")["delirium"]
    assert labels(found) == labels(expected) == {1: 0, BIG + 1: 1}
    assert found.records.series.values.tobytes() == expected.records.series.values.tobytes()

    last = tmp_path / f"shards/measurement/000000000002.{form}"
    last.write_bytes(last.read_bytes()[:-9])
    with pytest.raises(UserError, match=rf"{last.name} is (cut off|damaged)"):
        load("starr", tmp_path / "shards")
    last.with_name(f"000000000001.{form}").unlink()
    with pytest.raises(UserError, match="Shard 000000000001 is missing"):
        load("starr", tmp_path / "shards")


def test_an_empty_cohort_names_its_filter(omop):
    omop.rows["visit_occurrence"].pop(0)
    with pytest.raises(UserError, match=r"empty.*Operated on as an inpatient"):
        omop.load()
    omop.rows["procedure_occurrence"][0]["procedure_concept_id"] = 99
    with pytest.raises(UserError, match=r"empty.*With an operation.*dataset.surgeries"):
        omop.load()


def test_note_types_in_json_are_matched_by_their_fields(omop):
    given = [
        {"note_type_noadd": None, "ip_note_type": "Progress Notes"},
        {"note_type_noadd": "H&P", "letter_reason": ""},
        {"ip_note_type": "DS"},
        {"ip_note_type": "Consults", "discharge_field": "none"},
    ]
    for hours, fields in enumerate(given, 1):
        kind = {"note_source_value": json.dumps(fields)}
        omop.add("note", person_id=1, note_text=f"at {hours}", **when("note", hours), **kind)
    assert omop.load()["oud"].records.notes == ["at 1\n\nat 2\n\nat 4"]
    chosen = omop.load(note_types="progress*,H&P")["oud"]
    assert chosen.records.notes == ["at 1\n\nat 2"]
    assert chosen.counts["Notes left out for their type"] == 2


def test_a_note_type_that_matches_nothing_is_refused_and_rare_titles_are_not_shown(omop):
    with pytest.raises(UserError, match="the table note "):
        omop.load(note_types="H&P")
    for title in ["Progress Notes"] * 11 + ["SECRET"]:
        omop.add("note", person_id=1, note_text="text", note_title=title, **when("note", 1))
    with pytest.raises(UserError, match=r"note_types asks for 'Progress'.*are 'Progress Notes'\.$"):
        omop.load(note_types="SECRET,Progress")


@pytest.mark.parametrize("concept", [44814637, 32823, 32824])
def test_a_discharge_summary_is_known_by_its_concept(omop, concept):
    omop.add("note", person_id=1, note_text="Delirium", note_type_concept_id=concept, **when("note", 1))
    assert omop.load()["oud"].records.notes is None


def test_other_standard_concepts_for_visits_pressures_and_bicarbonate(omop):
    omop.rows["visit_occurrence"][0]["visit_concept_id"] = 8717
    for concept, value in {21492239: 110, 21490853: 120, 21492240: 60, 21490851: 70, 3016293: 24}.items():
        omop.value(1, concept, 1, value)
    cohort = omop.load()["oud"]
    found = [means(cohort, name) for name in ("systolic_bp", "diastolic_bp", "bicarbonate")]
    assert found == [{0: 115}, {0: 65}, {0: 24}]


def test_care_sites_and_true_dates_are_given_for_splits(omop):
    shifted = omop.load()["oud"].records
    assert (shifted.sites, shifted.times) == (None, None)
    omop.patient(2)
    omop.rows["visit_occurrence"][0]["care_site_id"] = BIG + 1
    omop.rows["visit_occurrence"][1]["care_site_id"] = 7
    for table in omop.rows.values():
        for row in table:
            row |= {name: str(row[name]).replace("2150-", "2018-") for name in row if "date" in name}
    for person in omop.rows["person"]:
        person["year_of_birth"] = 1950
    records = omop.load()["oud"].records
    assert records.sites.tolist() == [str(BIG + 1), None]
    assert records.times.astype(str).tolist() == ["2018-03-01T10:00:00"] * 2
