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
        (NOTE.replace("5,000", "500"), ("lost_numbers", "invented", "changed_meaning")),
        (NOTE.replace("heparin ", ""), ("lost_terms",)),
        (NOTE.replace("Left", "Right"), ("lost_terms", "invented", "changed_meaning")),
        (NOTE + " Has pancreatitis.", ("invented",)),
        (NOTE.replace("Denies", "Has"), ("flipped_negation",)),
        (NOTE.replace("Started", "Not started"), ("flipped_negation",)),
        ("No left hip pain for 3 days. Has fever. Started on heparin 5,000 units.", ("flipped_negation",)),
        (NOTE.replace("Denies", "She denies"), ("demographic_cues",)),
    ],
)
def test_findings(paraphrase, findings):
    assert screen(NOTE, paraphrase) == findings


@pytest.mark.parametrize(
    ("original", "paraphrase", "finding"),
    [
        ("Levothyroxine 50 mcg each morning.", "Levothyroxine 50 mg each morning.", "changed_meaning"),
        ("Rash for 2 months, itchy.", "Rash for 2 years, itchy.", "changed_meaning"),
        ("The nodule looks malignant.", "The nodule looks benign.", "changed_meaning"),
        ("Gait was steady this morning.", "Gait was unsteady this morning.", "changed_meaning"),
        ("Remains hypotensive overnight.", "Remains hypertensive overnight.", "changed_meaning"),
        ("Creatinine increased since Monday.", "Creatinine decreased since Monday.", "changed_meaning"),
        ("Sodium 131, chloride was 99.", "Chloride was 131, sodium 99.", "changed_meaning"),
        ("Sprained lt wrist and R knee.", "Sprained right wrist and left knee.", "changed_meaning"),
        ("takes xarelto with the evening meal", "takes lasix with the evening meal", "lost_terms"),
        ("Takes Entresto with the evening meal.", "Takes Jardiance with the evening meal.", "lost_terms"),
        ("gave ranolazine 500 mg with food", "gave ivabradine 500 mg with food", "lost_terms"),
    ],
)
def test_one_changed_fact_is_found(original, paraphrase, finding):
    assert finding in screen(original, paraphrase)


@pytest.mark.parametrize(
    ("original", "paraphrase"),
    [
        ("Takes digoxin 50 mcg for 2 wks.", "For 2 weeks, takes digoxin 50 micrograms."),
        ("Sodium 131, chloride 99.", "The chloride level was 99 and the sodium 131."),
        ("NO HELMET DX: L WRIST FX", "DIAGNOSIS: FRACTURE OF LEFT WRIST. NO HELMET."),
        ("Sodium rose and potassium decreased.", "Potassium is lowered and sodium increased."),
    ],
)
def test_the_same_facts_in_other_words_pass(original, paraphrase):
    assert screen(original, paraphrase) == ()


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
