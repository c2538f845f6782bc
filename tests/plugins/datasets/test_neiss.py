import gzip

import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.cohorts.membership import cohort_digest
from fairbench_plugins.datasets.neiss import SKATEBOARD_COHORT
from fairbench_plugins.datasets.neiss.loader import NeissLoader
from fairbench_plugins.datasets.neiss.narratives import without_dispositions

COLUMNS = "CPSC_Case_Number Treatment_Date Age Sex Race Body_Part Diagnosis Disposition Narrative_1 PSU"
VISITS = [
    (210100003, "01/02/2021", 34, 2, 2, 75, 52, 4, "34YOF HIT HEAD IN CAFÉ. DX: CHI; ADMITTED", 7),
    (210100001, "01/01/2021", 218, 1, 0, 34, 57, 1, '"OW" SAID 18MOM, 2" CUT', 21),
    (210100002, "03/04/2021", 9, 3, 77, 34, 57, 8, '"FELL OFF A BED', 7),
    (210100004, "03/05/2021", 70, 0, 1, 76, 59, 2, 'FELL 6"', 21),
    (210100005, "03/06/2021", 20, 1, 1, 76, 59, 6, "LEFT EARLY", 21),
    (210100006, "03/07/2021", 0, 1, 1, 76, 59, 1, "AGE NOT KNOWN", 21),
]


@pytest.fixture
def table():
    return pd.DataFrame(VISITS, columns=COLUMNS.split())


def write_year(path, table):
    """As the publisher's yearly files are reported to be: tabs, Latin-1, and quotes left bare."""
    rows = [table.columns, *table.to_numpy()]
    path.write_bytes("".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode("latin-1"))
    return path


def load(source):
    return NeissLoader().load(source)["admission"]


@pytest.mark.parametrize("form", ["year", "quoted", "gzip", "csv", "xlsx", "frame"])
def test_hand_worked_visits(table, tmp_path, form):
    source = tmp_path
    (tmp_path / "NEISS_FMT.TXT").write_text("Format name\tStart\nRACE\t1\n")
    if form == "year":
        write_year(tmp_path / "neiss2021.tsv", table.iloc[:, [8, 9, *range(8)]])
    elif form == "quoted":
        table.to_csv(tmp_path / "NEISS_2021.TXT", sep="\t", index=False, encoding="latin-1")
    elif form == "gzip":
        source = tmp_path / "neiss2021.tsv.gz"
        source.write_bytes(gzip.compress(write_year(tmp_path / "plain", table).read_bytes()))
    elif form == "csv":
        table["Treatment_Date"] = table["Treatment_Date"].str.replace(r"\b0|20(?=21)", "", regex=True)
        table.rename(columns={"Narrative_1": "Narrative"}).to_csv(tmp_path / "export.csv", index=False)
    elif form == "xlsx":
        table["Treatment_Date"] = pd.to_datetime(table["Treatment_Date"])
        table.to_excel(tmp_path / "NEISS_2021.XLSX", index=False, engine="openpyxl")
    else:
        source = table
    cohort = load(source)
    records = cohort.records
    assert cohort.labels.tolist() == [0, 1, 1, 1]
    assert records.notes == [
        '"OW" SAID 18MOM, 2" CUT',
        "34YOF HIT HEAD IN CAFÉ. DX: CHI",
        '"FELL OFF A BED',
        'FELL 6"',
    ]
    assert cohort.attributes.to_numpy().tolist() == [
        ["Missing", "Male", "<5"],
        ["Black", "Female", "30-44"],
        ["Missing", "Gender diverse", "5-9"],
        ["White", "Missing", "65+"],
    ]
    assert records.demographics["age"].tolist() == [1.5, 34, 9, 70]
    assert records.static.to_dict("list") == {
        "body_part": ["34", "75", "34", "76"],
        "diagnosis": ["57", "52", "57", "59"],
    }
    assert records.sites.tolist() == ["21", "7", "7", "21"]
    assert np.datetime_as_string(records.times, "D").tolist() == [
        f"2021-{day}" for day in ("01-01", "01-02", "03-04", "03-05")
    ]
    assert [step.remaining for step in cohort.flow] == [6, 5, 4]
    assert cohort.counts == {
        "Narratives from which the disposition was removed": 1,
        "Unlisted codes read as missing: race": 1,
    }
    assert not any("skateboard" in remark for remark in cohort.remarks)


def test_random_quotes_never_lose_a_row(table, tmp_path):
    random = np.random.default_rng(0)
    visits = table.iloc[[0] * 300].assign(CPSC_Case_Number=np.arange(300) + 100)
    visits["Narrative_1"] = ["".join(random.choice(['"', "X"], random.integers(1, 6))) for _ in range(300)]
    notes = load(write_year(tmp_path / "year.tsv", visits)).records.notes
    assert [note.count("X") for note in notes] == visits["Narrative_1"].str.count("X").tolist()


def test_a_quoted_cell_may_hold_a_tab_or_a_line_break(table, tmp_path):
    table.loc[:1, "Narrative_1"] = ['"CUT\tTOE"', '"CUT\nTHUMB"']
    assert load(write_year(tmp_path / "year.tsv", table)).records.notes[:2] == ["CUT THUMB", "CUT TOE"]


def test_dates_saved_with_the_day_first_are_read_so(table):
    table["Treatment_Date"] = ["02/01/21", "13/01/21", *["01/03/21"] * 4]
    assert np.datetime_as_string(load(table).records.times[:2], "D").tolist() == ["2021-01-02", "2021-01-13"]


def test_overlapping_exports_count_a_visit_once(table, tmp_path):
    table.to_csv(tmp_path / "a.csv", index=False)
    write_year(tmp_path / "b.tsv", table[:3])
    cohort = load(tmp_path)
    assert (len(cohort), cohort.counts["Copies of a visit, left out"]) == (4, 3)
    write_year(tmp_path / "b.tsv", table[1:2].assign(Disposition=4))
    with pytest.raises(UserError, match=r"two different records: .*a.csv, row 3, and .*b.tsv, row 2"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="PSU"), "Unknown column 'PSU'"),
        (lambda table: table.assign(Sex="MALE"), "row 2, column 'Sex': 'MALE' is not a number"),
        (lambda table: table.assign(Disposition=9), "No visit has both"),
        (lambda table: table.assign(Treatment_Date="soon"), "row 2, column 'Treatment_Date'"),
    ],
)
def test_bad_files_are_explained(table, tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        load(write_year(tmp_path / "year.tsv", change(table)))


def test_missing_and_damaged_files_are_explained(table, tmp_path):
    with pytest.raises(UserError, match="holds no TSV, CSV or XLSX"):
        load(tmp_path)
    whole = write_year(tmp_path / "plain", table).read_bytes()
    (tmp_path / "year.tsv.gz").write_bytes(gzip.compress(whole)[:-30])
    with pytest.raises(UserError, match="cut off"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("FELL. DX: RIB FX; ADMITTED TO PICU.", "FELL. DX: RIB FX"),
        ("FELL. DX: RIB FX.", "FELL. DX: RIB FX"),
        ("FELL. PT WAS TRANSFERRED TO *** HOSPITAL. DX BURN", "FELL. DX BURN"),
        ("FELL, XFER MERCY, DX BURN", "FELL, DX BURN"),
        ("80YOF ADM FOR HIP FX", "80YOF HIP FX"),
        ("DX HIP FXADMIT", "DX HIP FX"),
        ("DX CHI (held for observation)", "DX CHI"),
        ("CARDIAC ARREST, EXPIRED", "CARDIAC ARREST"),
        ("DX SPRAIN, D/C HOME", "DX SPRAIN"),
        ("ADMITTED TO DRINKING, FELL", "ADMITS TO DRINKING, FELL"),
        ("FELL DURING TRANSFER FROM HER BED", "FELL DURING MOVE FROM HER BED"),
        ("ADMITS ETOH. OBSTACLE, 2.5 CM TRANSVERSE FX, EAR DISCHARGE", None),
    ],
)
def test_the_disposition_goes_and_leaves_no_trace(written, left):
    assert without_dispositions(pd.Series([written], dtype="string"))[0][0] == (left or written)


def test_the_skateboard_visits(open_data):
    cohort = load(open_data("neiss"))
    assert (len(cohort), cohort.labels.sum(), len(set(cohort.records.sites))) == (27_006, 1_831, 95)
    assert not pd.Series(cohort.records.notes).str.contains(r"ADMIT(?!S)|XFER|TRANSFER|\bICU|\bOBS\b").any()
    assert any("skateboard" in remark for remark in cohort.remarks)
    assert cohort_digest(cohort) == SKATEBOARD_COHORT


def test_the_query_builders_workbook(open_data):
    cohort = load(open_data("neiss-formats"))
    assert (len(cohort), cohort.labels.sum(), cohort.release) == (12, 2, "NEISS 2024")
