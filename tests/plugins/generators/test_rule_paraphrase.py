import re
import time
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pytest

from fairbench.text import EQUIVALENTS, scrub
from fairbench_plugins.generators.rule_paraphrase import RuleSettings, create


def reword(notes, seed=0, **settings):
    return create(RuleSettings(**settings)).generate(notes, seed=seed, device="cpu")


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Denies fever. HTN, BP 150/90.", "Reports no pyrexia. Hypertension, blood pressure 150/90."),
        ("SLIPPED ON THE ICEDX: ANKLE SPRAIN", "DIAGNOSIS: SPRAIN OF ANKLE. SLIPPED ON THE ICE."),
        ("Has an ankle sprain.", "Has a sprain of ankle."),
        ("Dx: closed fx of the wrist; chin lac", "Diagnosis: closed wrist fracture; laceration to chin"),
        ("Pt slipped while mopping the floor.", "When mopping the floor, pt slipped."),
        ("Quiet night. Eats well. Lungs are clear.", "Quiet night. Lungs are clear. Eats well."),
        ("FEVER OVERNIGHT.", "PYREXIA DURING THE NIGHT."),
        ("Surgical intensive care unit, feverish.", "SICU, feverish."),
        ("", ""),
    ],
)
def test_hand_worked_notes(note, expected):
    assert reword([note], rate=1)[0].lower() == expected.lower()


@pytest.mark.parametrize(
    "note",
    [
        "A nail went through the shoe and the bike came to a stop.",
        "Left without telling anyone, and will be right back.",
        "On 2 L nasal oxygen; RT aware; PT 14; cont heparin; good LV fx; hay fever; due to void.",
        "Bounced and fell off into a ditch. Did not hit head.",
        "Knee, ankle pain; sprain wrist, elbow; neck and back pain.",
        "Seen at noon. Got morphine. Pain eased. A mass is seen. Lungs are clear. It is small.",
        "Seen and sent home, dx of asthma",
    ],
)
def test_other_senses_and_phrases_that_share_words_are_left_alone(note):
    assert create(RuleSettings(rate=1)).rewrite([note], seed=0, device="cpu") == [note]


def test_a_side_is_respelt_and_never_changed():
    notes = [f"Day {day}: L knee and right hand" for day in range(30)]
    spellings = {tuple(note.split()[2::3]) for note in reword(notes, rate=1)}
    assert spellings == {(left, right) for left in ("left", "lt") for right in ("rt", "R")}


def test_most_real_narratives_have_a_fifth_of_their_words_changed_or_moved(open_data):
    visits = pd.read_csv(next(open_data("neiss").glob("*2019_female*")), encoding="latin-1")
    notes = scrub(visits["Narrative"].tolist())
    kept = []
    for note, paraphrase in zip(notes, reword(notes), strict=True):
        assert paraphrase.isupper() or not note.isupper()
        old, new = (re.findall(r"\w+", text) for text in (note, paraphrase))
        kept.append(
            sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks()) / len(old)
        )
    assert np.mean(np.array(kept) <= 0.8) > 0.75


@pytest.mark.parametrize("unit", [" ", "dx ", "person fell ", ". ", "left wrist ", "Abc def. ", "a\n"])
def test_repetitive_text_does_not_stall(unit):
    start = time.process_time()
    reword(["Has fever " + unit * 10_000])
    assert time.process_time() - start < 5


def test_letter_case_is_kept():
    assert reword(["Fever, fever, FEVER."], rate=1) == ["Pyrexia, pyrexia, PYREXIA."]


def test_a_note_depends_on_its_text_and_the_seed_alone():
    notes = [f"Day {day}: dyspnea, ECG shows tachycardia, started on oxygen." for day in range(20)]
    together = reword(notes)
    assert reword(notes[::-1]) == together[::-1]
    assert reword(notes[7:8]) == together[7:8]
    assert reword(notes, seed=1) != together


def test_every_phrase_belongs_to_one_group_and_its_swap_passes_the_screen():
    phrases = [phrase for group in EQUIVALENTS for phrase in group]
    assert len({phrase.lower() for phrase in phrases}) == len(phrases)
    notes = [f"Today {phrase} pain, 5 mg." for phrase in phrases]
    assert not [note for note, new in zip(notes, reword(notes, rate=1), strict=True) if new == note]
