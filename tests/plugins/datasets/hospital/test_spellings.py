"""An export gives one result, however its database wrote it."""

import pandas as pd
import pytest

from fairbench import UserError
from fairbench_plugins.datasets.hospital import blocks
from fairbench_plugins.datasets.hospital.cells import ID, LINK, NUMBER, TEXT, TIME
from fairbench_plugins.datasets.hospital.scanning import Scan, SourceTable
from tests.plugins.datasets.hospital.omop import GLUCOSE, Omop, when
from tests.plugins.datasets.hospital.sources import labels, load, means

TABLE = SourceTable("t", {"id": ID}, {"link": LINK, "value": NUMBER, "time": TIME, "name": TEXT})


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return Scan(TABLE, [tmp_path / "t.csv"], {}).frame()

    return write_and_read


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("csv", {"na_rep": "NULL"}),
        ("tsv", {"sep": "\t", "na_rep": "\\N"}),
        ("csv", {"sep": "|", "na_rep": "NA", "quoting": 1}),
        ("csv", {"sep": ";", "lineterminator": "\r\n"}),
    ],
)
def test_a_whole_export_in_another_dialect(tmp_path, suffix, options):
    omop = Omop(tmp_path)
    omop.patient(1, month_of_birth=None)
    omop.condition(1, 0, source=2)
    omop.value(1, GLUCOSE, 3, 90.5)
    omop.add("note", person_id=1, note_text='Two\n"lines"; a|b\tc', **when("note", 1))
    for table in omop.rows:
        omop.frame(table).to_csv(tmp_path / f"{table}.{suffix}", index=False, **options)
    cohort = load("starr", tmp_path)["delirium"]
    assert (labels(cohort), means(cohort, "glucose")) == ({1: 1}, {1: 90.5})
    assert cohort.records.notes == ['Two\n"lines"; a|b\tc']


@pytest.mark.parametrize("block_bytes", [9, 1 << 20])
def test_quotes_between_tabs_are_text_and_hide_no_row(read, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    names = ['"Opens a quote', "Between", 'Tubing, 3"', 'Needle, 1" long']
    text = "id\tname\tlink\n" + "".join(f"{row}\t{name}\t7\n" for row, name in enumerate(names))
    assert read(text)["name"].tolist() == names


@pytest.mark.parametrize("word", ["NULL", "null", "\\N", "NA", "NaN", "None", "(null)", ".", '"NULL"'])
def test_words_for_a_blank(read, word):
    row = read(f"id,link,value,time,name\n1,{word},{word},{word},{word}\n").iloc[0]
    assert row["link"] == 0 and row[["value", "time", "name"]].isna().all()
    with pytest.raises(UserError, match="id is not a whole number"):
        read(f"id,name\n{word},x\n")


@pytest.mark.parametrize(
    "written",
    [
        "2020-01-13 14:05",
        "2020-01-13 14:05:00.0000000",
        "2020-01-13 14:05:00+01",
        "2020-01-13 02:05:00 PM",
        "2020/01/13 14:05:00",
        "1/13/2020 2:05 PM",
        "13.01.2020 14:05",
        "13 Jan 2020 14:05",
        " 2020-01-13 14:05:00",
    ],
)
def test_spellings_of_a_time(read, written):
    assert read(f"id,time\n1,{written}\n2,\n")["time"][0] == pd.Timestamp("2020-01-13 14:05")


def test_a_title_padding_and_decimal_commas(read):
    rows = read("Export of 3 March;;\n\nID; Link; Value\n 1; 9007199254740993.0; 80,5\n  \n2.0; ; \n")
    assert rows[["id", "link"]].to_numpy().tolist() == [[1, 2**53 + 1], [2, 0]]
    assert rows["value"].dropna().tolist() == [80.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,value\n1,5\n1,97%\n", "row 2: value is not a number such as 1234.5. Export the column"),
        ("id;value\n1;1,234\n", "row 1: value is not a number"),
        ("id,time\n1,01/02/2020\n", "row 1: time is not a date"),
        ("id,link\n1,4.78E+18\n", "row 1: link is not a whole number"),
        ("1,SECRET\n2,SECRET\n", "no header row that names its columns"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(UserError, match=message) as refused:
        read(text)
    assert "SECRET" not in str(refused.value)
