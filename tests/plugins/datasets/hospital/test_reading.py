"""Finding and streaming tables, and what a damaged one says."""

import gzip
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairbench import UserError
from fairbench_plugins.datasets.hospital import blocks, scanning
from fairbench_plugins.datasets.hospital.cells import ID, NUMBER, TEXT, TIME
from fairbench_plugins.datasets.hospital.scanning import Scan, SourceTable
from tests.plugins.datasets.hospital.sources import Mimic3, Mimic4, load, means

NOTES = SourceTable("notes", {"id": ID, "text": TEXT})


@pytest.fixture
def mimic(tmp_path):
    source = Mimic4(tmp_path / "mimic")
    source.patient(1)
    return source


def read(path, table=NOTES):
    return Scan(table, [path], {}).frame()


@pytest.mark.parametrize("block_bytes", [7, 64, 1 << 20])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quoted_text_survives_any_block_boundary(tmp_path, monkeypatch, block_bytes, ending):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(blocks, "PIECE", 5)
    random = np.random.default_rng(0)
    texts = ["x" + "".join(random.choice(list('ab ,"\n\\é'), random.integers(30))) for _ in range(40)]
    frame = pd.DataFrame({"ID": range(40), "Text": texts})
    frame.to_csv(tmp_path / "notes.csv", index=False, lineterminator=ending, encoding="utf-8-sig")
    assert read(tmp_path / "notes.csv")["text"].tolist() == texts


def test_a_gzip_file_cut_at_any_byte_is_refused(tmp_path):
    path = tmp_path / "notes.csv.gz"
    whole = gzip.compress(b"id,text\n" + b"".join(b"%d,note %d\n" % (row, row**3) for row in range(25)))
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match=r"notes.csv.gz is (cut off|empty|damaged)"):
            read(path)
    path.write_bytes(whole)
    assert len(read(path)) == 25


def test_a_cut_beyond_the_first_block_is_refused(mimic, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)
    for row in range(2000):
        mimic.chart(2, 220045, row / 7, row)
    mimic.write()
    whole = mimic.path("chartevents").read_bytes()
    for size in (len(whole) // 2, len(whole) - 8, len(whole) - 1):
        mimic.path("chartevents").write_bytes(whole[:size])
        with pytest.raises(UserError, match=r"chartevents.csv.gz is cut off"):
            load("mimic4", mimic.folder)


def test_a_damaged_byte_anywhere_after_the_gzip_header_is_refused(tmp_path):
    whole = gzip.compress(b"id,text\n" + b"".join(b"%d,note %d\n" % (row, row**3) for row in range(25)))
    for position in range(10, len(whole)):
        packed = bytearray(whole)
        packed[position] ^= 0xFF
        (tmp_path / "notes.csv.gz").write_bytes(packed)
        with pytest.raises(UserError, match=r"notes.csv.gz"):
            read(tmp_path / "notes.csv.gz")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"3,SECRET,more\n", "data row 31: it has 3 fields where the header has 2"),
        (b"SECRET\xff", "data row 31: it has 1 fields"),
        (b"SECRET", "data row 31: it has 1 fields"),
        (b"SECRET,text\n", "data row 31: id is not a whole number"),
        (b",SECRET\n", "data row 31: id is not a whole number"),
        (b"3,SECRET\xff\n", "data row 31: text is not UTF-8"),
        (b'3,"SECRET\n4,more\n', "a quote that is never closed"),
    ],
)
def test_a_bad_row_is_named_and_never_quoted(tmp_path, monkeypatch, row, message):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    (tmp_path / "notes.csv").write_bytes(b"id,text\n" + b'1,"two\nlines"\n' * 30 + row)
    with pytest.raises(UserError, match=rf"notes.csv.*{message}") as refused:
        read(tmp_path / "notes.csv")
    assert "SECRET" not in str(refused.value)


def test_a_bad_row_in_the_first_block_is_named(mimic):
    mimic.write()
    path = mimic.path("labevents")
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()) + b"(1 row affected)\n"))
    with pytest.raises(UserError, match=r"labevents.csv.gz, data row 2: it has 1 fields"):
        load("mimic4", mimic.folder)


def test_times_and_blank_rows_as_exports_write_them(tmp_path):
    rows = ["2020-01-02 03:04:05", "2020-01-02 03:04:05.123456 UTC", "2020-01-02T03:04:05Z", "2020-01-02"]
    text = "id,time,value\n" + "".join(f"1,{row},1e1\n" for row in rows) + "\n,,\n"
    (tmp_path / "t.csv").write_text(text)
    table = SourceTable("t", {"id": ID, "time": TIME, "value": NUMBER})
    expected = [pd.Timestamp("2020-01-02 03:04:05")] * 3 + [pd.Timestamp("2020-01-02")]
    assert read(tmp_path / "t.csv", table)["time"].tolist() == expected
    (tmp_path / "t.csv").write_text(text + "1,01/02/2020,1\n")
    with pytest.raises(UserError, match="time is not a date or time such as"):
        read(tmp_path / "t.csv", table)


@pytest.mark.parametrize("rows", [200_000, 2_000_000])
def test_memory_stays_under_one_bound_at_ten_times_the_rows(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 16)
    path = tmp_path / "notes.csv.gz"
    path.write_bytes(gzip.compress(b"id,text\n" + b"1,a note of some length\n" * rows, 1))
    before, held = pa.total_allocated_bytes(), []
    tracemalloc.start()
    scan = Scan(NOTES, [path], {"id": [1]})
    scanning.read_together([(scan, lambda _: held.append(pa.total_allocated_bytes() - before))])
    python = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(held) + python < 8_000_000


def test_means_do_not_depend_on_row_order_blocks_or_threads(mimic, monkeypatch):
    random = np.random.default_rng(0)
    for _ in range(1500):
        mimic.chart(1, 220045, random.uniform(0, 24), random.uniform(1, 299))
    first = mimic.load()["oud"].records.series.values
    random.shuffle(mimic.rows["chartevents"])
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(scanning, "PARSERS", 5)
    assert mimic.load()["oud"].records.series.values.tobytes() == first.tobytes()


def test_any_folder_name_depth_and_packing(tmp_path):
    root = tmp_path / """it's "mine" [v*] {1}?"""
    source = Mimic3(root / "physionet.org/files/mimiciii/1.4")
    source.patient(1)
    source.write()
    for table, target in (("patients", "patients.CSV"), ("admissions", "ADMISSIONS.csv/ADMISSIONS.csv")):
        (source.folder / target).parent.mkdir(exist_ok=True)
        (source.folder / target).write_bytes(gzip.decompress(source.path(table).read_bytes()))
    source.path("patients").unlink()
    assert means(load("mimic3", root)["oud"], "sodium") == {0: 140}


def test_two_different_copies_of_a_table_are_refused(mimic):
    mimic.write()
    (mimic.folder / "patients.csv").write_text("subject_id,gender\n")
    with pytest.raises(UserError, match="patients is there twice"):
        load("mimic4", mimic.folder)


def test_all_that_is_lacking_is_named_at_once(mimic):
    mimic.write()
    mimic.path("labevents").unlink()
    mimic.frame("admissions").drop(columns=["race", "dischtime"]).to_csv(
        mimic.path("admissions"), index=False
    )
    with pytest.raises(UserError, match=r"(?s)columns dischtime, race in admissions.csv.gz.*table labevents"):
        load("mimic4", mimic.folder)


def test_a_table_with_no_rows_or_repeated_keys_is_refused(mimic):
    mimic.rows["patients"] *= 2
    with pytest.raises(UserError, match=r"patients.csv.gz repeats a subject_id"):
        mimic.load()
    mimic.rows["diagnoses_icd"].clear()
    with pytest.raises(UserError, match=r"diagnoses_icd.csv.gz has no rows"):
        mimic.load()


@pytest.mark.parametrize("dataset", ["mimic3", "starr"])
def test_the_wrong_release_names_the_right_dataset(mimic, dataset):
    with pytest.raises(UserError, match=r"holds MIMIC-IV, not .*--dataset mimic4"):
        load(dataset, mimic.write())


def test_a_zip_is_read_in_place_unless_it_is_damaged(mimic, tmp_path):
    archive = tmp_path / "download/mimic.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", mimic.write())
    for source in (archive, archive.parent):
        assert means(load("mimic4", source)["oud"], "sodium") == {0: 140}
    assert list(archive.parent.iterdir()) == [archive]
    whole = archive.read_bytes()
    middle = whole.index(b"labevents.csv.gz") + 60
    for damaged in (whole[:-30], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        archive.write_bytes(damaged)
        with pytest.raises(UserError, match=r"mimic\.zip.* damaged"):
            load("mimic4", archive)


def test_a_table_that_a_spreadsheet_cut_off_is_refused(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_bytes(b"id,text\n" + b"1,a\n" * 1_048_575)
    with pytest.raises(UserError, match=r"notes.csv has exactly the 1,048,575 data rows"):
        read(path)


def test_admissions_without_any_diagnosis_are_counted(mimic):
    mimic.patient(2)
    mimic.rows["diagnoses_icd"].pop()
    cohort = mimic.load()["oud"]
    assert cohort.counts["Admissions with no diagnosis at all (counted as having no code)"] == 1
    assert "diagnoses_icd lacks many" in cohort.remarks[-1]


def test_another_archive_or_a_file_is_no_folder(mimic, tmp_path):
    shutil.make_archive(tmp_path / "download/mimic", "tar", mimic.write())
    with pytest.raises(UserError, match=r"mimic.tar but no tables. Unpack it"):
        load("mimic4", tmp_path / "download")
    with pytest.raises(UserError, match="is not a folder"):
        load("mimic4", tmp_path / "download/mimic.tar")


def test_the_command_sees_an_edited_file_and_exits_2_on_a_cut_one(mimic, cli):
    command = ("cohort", "--dataset", "mimic4", "--data", mimic.write())
    assert "Male" not in cli(*command).out
    mimic.rows["patients"][0]["gender"] = "M"
    mimic.write()
    assert "Male" in cli(*command).out
    mimic.path("labevents").write_bytes(mimic.path("labevents").read_bytes()[:-5])
    refused = cli(*command)
    assert (refused.status, "labevents.csv.gz is cut off" in refused.err) == (2, True)
