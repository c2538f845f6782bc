import csv

import pytest

from fairbench.text import Paraphraser, screen, write_review_sheet

NOTE = "Left hip pain for 3 days. Denies fever. Started on heparin 5,000 units."


@pytest.mark.parametrize(
    ("paraphrase", "findings"),
    [
        ("Three days of pain in the left hip, without pyrexia. Heparin 5000 units was started.", ()),
        ("Left hip pain for 3 days. Fever is absent. Started on heparin 5,000 units.", ()),
        (" \n", ("empty",)),
        (NOTE.upper() + "\n", ("verbatim",)),
        (NOTE.replace("3 days", "days"), ("lost_numbers",)),
        (NOTE.replace("5,000", "500"), ("lost_numbers", "invented")),
        (NOTE.replace("heparin ", ""), ("lost_terms",)),
        (NOTE.replace("Left", "Right"), ("lost_terms", "invented")),
        (NOTE + " Has pancreatitis.", ("invented",)),
        (NOTE.replace("Denies", "Has"), ("flipped_negation",)),
        (NOTE.replace("Started", "Not started"), ("flipped_negation",)),
        ("No left hip pain for 3 days. Has fever. Started on heparin 5,000 units.", ("flipped_negation",)),
        (NOTE.replace("Denies", "She denies"), ("demographic_cues",)),
    ],
)
def test_findings(paraphrase, findings):
    assert screen(NOTE, paraphrase) == findings


def test_a_dropped_sentence_is_found():
    assert screen(f"{NOTE} Slept poorly and needed reminders.", NOTE) == ("lost_terms",)


class Scripted(Paraphraser):
    def rewrite(self, passages, *, seed, device):
        replies = {"Has fever.": "He has pyrexia.", "No pain.": "Has pain."}
        return [replies[passage] for passage in passages]


def test_a_failed_paraphrase_falls_back_and_a_cue_is_scrubbed():
    generator = Scripted()
    notes = ["Has fever.\n", "", "No pain.", " ", "Has fever.", "Has fever."]
    mended = "This person has pyrexia."
    assert generator.generate(notes, seed=0, device="cpu") == [
        mended + "\n",
        "",
        "No pain.",
        " ",
        mended,
        mended,
    ]
    rates = {name: rate for name, rate in generator.report().items() if rate}
    assert rates == {"demographic_cues": 0.75, "flipped_negation": 0.25, "fallback": 0.25}


def read_sheet(originals, paraphrases, path, seed=0):
    write_review_sheet(originals, paraphrases, path, seed)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_sheet_is_a_private_seeded_sample_of_100_written_notes(tmp_path):
    originals = [f"Pain {number}" if number % 2 else "" for number in range(1, 401)]
    paraphrases = [f"{note} today" for note in originals]
    path = tmp_path / "review.csv"
    rows = read_sheet(originals, paraphrases, path)
    assert len({row["Record"] for row in rows}) == 100
    assert all(row["Paraphrase"] == f"Pain {row['Record']} today" for row in rows)
    assert sum("yes/no" in name for name in rows[0]) == 3
    assert path.stat().st_mode & 0o077 == 0
    assert rows == read_sheet(originals, paraphrases, path) != read_sheet(originals, paraphrases, path, 1)


def test_the_sheet_keeps_notes_as_text_and_shows_findings(tmp_path):
    [row] = read_sheet(['=pain, "sharp"\n38°'], ["@pain sharp"], tmp_path / "review.csv")
    assert (row["Original"], row["Paraphrase"]) == ('\'=pain, "sharp"\n38°', "'@pain sharp")
    assert row["Automatic findings"] == "lost numbers"
