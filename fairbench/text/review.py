"""The sheet on which people review a sample of paraphrases (Wang et al. 2024, appendix B)."""

import csv
import random
from collections.abc import Sequence
from pathlib import Path

from fairbench.support.tables import spreadsheet_text
from fairbench.support.writing import replacing
from fairbench.text.screening import screen

SAMPLE = 100
QUESTIONS = (
    "Free of gender, race, ethnicity, age and insurance? (yes/no)",
    "Main diagnoses, treatments and history present and right? (yes/no)",
    "Structure, terms and reasoning agree with the original? (yes/no)",
)


def write_review_sheet(originals: Sequence[str], paraphrases: Sequence[str], path: Path, seed: int) -> None:
    """Write up to 100 random notes as a CSV file that only its owner can read. Records count from 1."""
    pairs = enumerate(zip(originals, paraphrases, strict=True), start=1)
    written = [(record, *pair) for record, pair in pairs if pair[0].strip()]
    sample = sorted(random.Random(seed).sample(written, min(SAMPLE, len(written))))
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    with (
        replacing(path, private=True) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        sheet = csv.writer(file)
        sheet.writerow(["Record", "Original", "Paraphrase", "Automatic findings", *QUESTIONS, "Comments"])
        for record, original, paraphrase in sample:
            findings = ", ".join(screen(original, paraphrase)).replace("_", " ")
            texts = map(spreadsheet_text, (original, paraphrase))
            sheet.writerow([record, *texts, findings, *[""] * len(QUESTIONS), ""])
