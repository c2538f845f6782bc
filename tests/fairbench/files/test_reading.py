import gzip
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.files import as_attribute, as_ids, as_labels, as_numbers, as_text, limits, read_table

CLEAN = "id,race,score,died\n007,NA,0.5,1\n7,None,1.25,0\n9007199254740993,Black,-3,0\n"
FRAME = pd.DataFrame(
    {
        "id": ["007", "7", "9007199254740993"],
        "race": ["NA", "None", "Black"],
        "score": [0.5, 1.25, -3],
        "died": [1, 0, 0],
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_clean(table):
    assert table.shape == (3, 4)
    assert as_ids(table, "id").tolist() == FRAME["id"].tolist()
    assert as_attribute(table, "race").tolist() == FRAME["race"].tolist()
    assert as_numbers(table, "score").tolist() == FRAME["score"].tolist()
    assert as_labels(table, "died").tolist() == FRAME["died"].tolist()


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "titles": "Stays, é\nExported,2024-01-01,,\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n,\n"),
    "header case": CLEAN.replace("id,race", " ID , Race"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing on the header": CLEAN.replace("\n", ",,\n", 1),
    "trailing on the data": CLEAN.replace("\n", ",\n").replace("died,", "died"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_table(saved, spelling):
    assert_clean(read_table(saved(SPELLINGS[spelling])))


WRITERS = {
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.TSV": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "t.parquet": lambda path: FRAME.set_axis([5, 9, 2]).to_parquet(path),
    "indexed.parquet": lambda path: FRAME.set_index("id").to_parquet(path),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "rows.json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": FRAME.to_json,
    "lists.json": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "wrapped.json": lambda path: path.write_text(json.dumps({"v": 1, "data": FRAME.to_dict("records")})),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_clean(read_table(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,b", "no rows of data"),
        ("t.csv", "a,b,a\n1,2,3\n", "two columns named 'a'"),
        ("t.csv", "T\n\na,b,c\n1,2,3\n\n4,5\n6,7,8\n", "row 6 has 2 cells where 3"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells where 2"),
        ("t.csv", "a,b,c,d,e\n" + "r,1,2,3,4,5\n" * 3, "row 2 has 6 cells where 5"),
        ("t.csv", "a,b,c\n" + "r,1,2,3\n" * 3, "row 2 has 4 cells where 3"),
        ("t.csv", 'a,b\n1,x\n2,"open\n3,y\n4,z\n', "row 3: a quoted cell is not closed"),
        ("t.csv", 'a,b\n1,"open\n2,y\n3,"z"\n4,w\n', "row 2: a quoted cell is not closed"),
        ("t.csv", 'a,b\n1,x\n2,"cut off', "row 3: a quoted cell is not closed"),
        ("t.csv", "a,b\n1,é\n".encode("cp1252"), r"not UTF-8 text \(line 2\)"),
        ("t.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("t.csv", CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut off"),
        ("t.csv.gz", CLEAN, "not a gzip file"),
        ("t.parquet", CLEAN, "not a Parquet file"),
        ("t.xlsx", CLEAN, "not a readable Excel workbook"),
        ("t.pkl", CLEAN, "Save it as CSV"),
        ("t.json", '{"a": 1}\n{"a": 2}', "jsonl file one object a line"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.json", '[{"a": 1, "a": 2}]', "same key twice"),
        ("t.json", "3", "does not hold a table"),
        ("t.json", "[]", "no rows of data"),
        ("t.jsonl", '{"a": 1}\n\n{"a": ', "line 3 is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n[1]', "row 2 is not an object"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_named_with_its_cause(saved, name, content, message):
    with pytest.raises(UserError, match=message) as caught:
        read_table(saved(content, name))
    assert name in str(caught.value)


BODY = "".join(f"{n},{'AB'[n % 2]},0.{n},{n % 2}\n" for n in range(12))


@pytest.mark.parametrize(
    "title",
    [
        "Stays, ward 5, March 2024, final\n",
        "Stays, all wards, March, April, May\nConfidential\n\n",
        "Made, by, the, registry\n",
        "Stays,2024-01-01,12,rows\nBy, the, data, office\n",
    ],
)
def test_a_title_with_as_many_commas_as_the_table_is_passed_over(saved, title):
    table = read_table(saved(f"{title}id,race,score,died\n{BODY}"))
    assert (list(table), len(table)) == (list(FRAME), 12)


def test_a_first_row_of_words_is_not_taken_for_the_header(saved):
    assert len(read_table(saved(f"id,race,score,died\nx1,B,pending,no\n{BODY}"))) == 13


@pytest.mark.parametrize("separator", [" ", "^", "~", "::"])
def test_an_unknown_separator_shows_the_header_that_was_read(saved, separator):
    with pytest.raises(UserError, match="commas, semicolons, tabs or pipes") as refused:
        as_labels(read_table(saved(CLEAN.replace(",", separator))), "died")
    assert separator.join(FRAME) in str(refused.value)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_first_row_that_is_a_patients_is_not_shown(saved, separator):
    with pytest.raises(UserError, match="row of column names") as refused:
        as_labels(read_table(saved("Quixote,71,1\nPanza,50,0\n".replace(",", separator))), "died")
    assert "Quixote" not in str(refused.value)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    table = read_table(saved('Title\n\nnote,x\n"two\nlines",1\n\n \nfine,oops\n'))
    assert as_text(table, "note").tolist() == ["two\nlines", "fine"]
    with pytest.raises(UserError, match=r"t\.csv, row 7, column 'x': 'oops'"):
        as_numbers(table, "x")


@pytest.mark.parametrize("separator", ",;\t|")
def test_random_cells_survive_a_round_trip(tmp_path, separator):
    random = np.random.default_rng(ord(separator))
    pieces = ["a", "é", "1", ",", ";", "\t", "|", '"', "\n", "\r\n", " ", "'"]
    for _ in range(10):
        cells = ["x" + "".join(random.choice(pieces, random.integers(4))) + "x" for _ in range(60)]
        frame = pd.DataFrame(np.reshape(cells, (20, 3)), columns=["a", "b", "c"])
        frame.to_csv(tmp_path / "t.csv", sep=separator, index=False)
        assert read_table(tmp_path / "t.csv").to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_workbook_with_several_sheets_asks_which(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Notes").append(["Read me"])
    stays = book.create_sheet("Stays")
    for row in (["Title"], [], ["x", "y"], [1.5, True], [], ["?!", False]):
        stays.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="several sheets: Notes, Stays"):
        read_table(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="Did you mean 'Stays'"):
        read_table(tmp_path / "t.xlsx", sheet="stay")
    table = read_table(tmp_path / "t.xlsx", sheet="stays")
    assert as_labels(table, "y").tolist() == [1, 0]
    with pytest.raises(UserError, match="row 6, column 'x'"):
        as_numbers(table, "x")


def test_a_workbooks_true_numbers_are_never_in_doubt_but_its_text_can_be(tmp_path):
    pd.DataFrame({"a": ["0,5"], "b": [1.234], "c": ["1.234"]}).to_excel(tmp_path / "t.xlsx", index=False)
    table = read_table(tmp_path / "t.xlsx")
    assert [as_numbers(table, name)[0] for name in "ab"] == [0.5, 1.234]
    with pytest.raises(UserError, match="decimal or a number of thousands"):
        as_numbers(table, "c")


def test_parquet_keeps_long_whole_numbers_beside_a_gap(tmp_path):
    pd.DataFrame({"id": pd.array([2**53 + 1, None], dtype="Int64")}).to_parquet(tmp_path / "t.parquet")
    assert as_text(read_table(tmp_path / "t.parquet"), "id")[0] == str(2**53 + 1)


def test_a_dataframe_is_read_by_position_and_left_alone():
    given = FRAME.set_index("id")
    table = read_table(given)
    assert_clean(table)
    as_numbers(table, "score")[:] = 0
    table.iloc[0, 1] = np.nan
    with pytest.raises(UserError, match="the DataFrame, index 007, column 'score'"):
        as_numbers(table, "score")
    pd.testing.assert_frame_equal(given, FRAME.set_index("id"))
    assert given.attrs == {}


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ROWS", "MOST_COLUMNS"])
def test_limits_hold_for_the_unpacked_table(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1000 if limit == "MOST_BYTES" else 1)
    with pytest.raises(UserError, match="over the limit"):
        read_table(saved(gzip.compress(b"a,b\n" * 1000), "t.csv.gz"))


def test_hugging_face_datasets(tmp_path, monkeypatch, empty_cache):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    dataset = datasets.Dataset.from_pandas(FRAME).class_encode_column("race")
    assert_clean(read_table(dataset))
    assert as_ids(read_table(dataset.select([2, 0])), "id").tolist() == ["9007199254740993", "007"]

    datasets.DatasetDict(train=dataset.select([0]), test=dataset).save_to_disk(tmp_path / "saved")
    with pytest.raises(UserError, match="several splits: train, test"):
        read_table(tmp_path / "saved")
    assert_clean(read_table(tmp_path / "saved", sheet="test"))

    # The library looks for OWNER/NAME in the working folder before it asks the hub.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "owner/name").mkdir(parents=True)
    FRAME.to_parquet(tmp_path / "owner/name/train.parquet")
    assert_clean(read_table("hf://owner/name"))
    assert not any((empty_cache / "stages/scratch").iterdir())
    assert not datasets.config.HF_UPDATE_DOWNLOAD_COUNTS
    with pytest.raises(UserError, match="Cannot load hf://owner/name/absent"):
        read_table("hf://owner/name/absent")


@pytest.mark.parametrize(
    ("source", "message"),
    [("hf://name", "hf://OWNER/NAME"), ([1], "Cannot read a list"), ("no.csv", "exist")],
)
def test_other_sources_are_refused(source, message):
    with pytest.raises(UserError, match=message):
        read_table(source)


def test_reading_a_csv_imports_no_heavy_library(saved):
    code = "import sys, fairbench.files as f; f.read_table(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, saved(CLEAN)], text=True).split()
    assert not {"torch", "sklearn", "datasets", "openpyxl"}.intersection(modules)
