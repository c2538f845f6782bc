import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.text import giveaway_words
from tests.plugins.datasets.test_table import load

FILLER = ["alert", "pain", "cough", "fever", "stable", "admitted", "wound", "rash"]
LABELS = (np.arange(2000) % 10 == 0).astype(int)


def notes(*planted, seed=0):
    """Each of `planted` is a wording, and its chance among positives and among negatives."""
    random = np.random.default_rng(seed)
    return [
        " ".join(
            [*random.choice(FILLER, 4)]
            + [
                word
                for word, positive, negative in planted
                if random.random() < (positive if label else negative)
            ]
        )
        for label in LABELS
    ]


@pytest.mark.parametrize(
    ("planted", "named"),
    [
        ([("Expired.", 0.15, 0.002)], ["expired"]),
        ([("passed away", 0.15, 0.001), ("father died", 0.3, 0.3)], ["passed away"]),
        ([("discharged", 0.0, 0.4)], ["discharged"]),
        ([("zq", 0.4, 0.0)], ["zq"]),
        ([("routine", 0.02, 0.98)], ["routine"]),
        ([("subdural", 0.15, 0.002), ("fracture", 0.7, 0.2)], []),
        ([("ICU", 0.6, 0.15), ("transferred", 0.2, 0.08)], []),
    ],
)
def test_words_that_state_or_settle_the_label_are_named_and_honest_ones_are_not(planted, named):
    assert giveaway_words(notes(*planted), LABELS) == named
    assert giveaway_words(notes(*planted), 1 - LABELS) == named


def test_rare_spellings_of_one_outcome_count_together():
    spellings = ("xfer", "xfered", "transferred", "transfered", "transf")
    assert set(giveaway_words(notes(*((word, 0.025, 0) for word in spellings)), LABELS)) == set(spellings)


def test_the_labels_own_name_is_an_outcome():
    texts = notes(("sepsis", 0.2, 0.005))
    assert giveaway_words(texts, LABELS) == []
    assert giveaway_words(texts, LABELS, "has_sepsis_30d") == ["sepsis"]


def test_chance_names_nothing():
    for seed in range(20):
        rows = np.random.default_rng(seed).permutation(2000)[: 10 + 10 * seed]
        assert giveaway_words(notes(("died", 0.3, 0.3), seed=seed)[: len(rows)], LABELS[rows]) == []
    assert giveaway_words(["", " "], [0, 1]) == giveaway_words([], []) == []


def test_real_narratives_name_the_disposition_and_no_diagnosis(open_data):
    visits = pd.concat(pd.read_csv(path, encoding="latin-1") for path in open_data("neiss").glob("*.gz"))
    words = giveaway_words(visits["Narrative"].tolist(), visits["Disposition"].isin([2, 4, 5, 8]).to_numpy())
    assert {"admitted", "xfer"} <= set(words)
    assert all(word.startswith(("adm", "transf", "xfer", "icu", "obs")) for word in words)


def test_a_table_with_such_words_is_refused_and_each_cure_works():
    table = pd.DataFrame({"died": LABELS, "sex": ["F", "M"] * 1000, "text": notes(("expired", 0.15, 0))})
    table["sex"] = table["sex"].sample(frac=1, random_state=0).to_numpy()
    with pytest.raises(UserError, match=r"(?s)text: these words give away the label.*: expired\n.*drop=text"):
        load(table, note="text")
    assert load(table, note="text", drop="text").records.notes is None
    assert load(table, note="text", keep="text").records.notes == table["text"].tolist()
