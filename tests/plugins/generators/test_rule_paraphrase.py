import pytest

from fairbench.text import EQUIVALENTS
from fairbench_plugins.generators.rule_paraphrase import RuleSettings, create


def reword(notes, seed=0, **settings):
    return create(RuleSettings(**settings)).generate(notes, seed=seed, device="cpu")


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Denies fever. HTN, BP 150/90.", "Does not report pyrexia. Hypertension, blood pressure 150/90."),
        ("FEVER OVERNIGHT.", "PYREXIA DURING THE NIGHT."),
        ("Surgical intensive care unit, feverish.", "SICU, feverish."),
        ("", ""),
    ],
)
def test_hand_worked_notes(note, expected):
    assert reword([note], rate=1)[0].lower() == expected.lower()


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
