import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from fairbench.prepare import tfidf
from fairbench.prepare.tfidf import Tfidf

WORDS = ["fell", "FX", "fracture", "fractured", "l", "wrist", "sprain", "head", "laceration", "café", "3"]


def notes(count, seed=0):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(1, 12))) for _ in range(count)]


def test_with_every_direction_kept_it_has_the_geometry_of_scikit_learns_weights():
    training, other = notes(120), notes(9, seed=1)
    reference = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), min_df=2, sublinear_tf=True)
    fitted = reference.fit_transform(training).toarray()
    expected = (reference.transform(other).toarray() - fitted.mean(0)) / np.sqrt(fitted.var(0).sum())
    vectors = Tfidf.fit(training).transform(other)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-4)


def test_a_vector_depends_on_neither_other_notes_nor_blocks_nor_storage(monkeypatch, tmp_path):
    training = notes(60)
    together = Tfidf.fit(training).transform(training)
    monkeypatch.setattr(tfidf, "CHARACTERS_PER_BLOCK", 200)
    Tfidf.fit(training).save(tmp_path / "model.npz")
    model = Tfidf.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(model.transform(training[::-1]), together[::-1])
    np.testing.assert_array_equal(model.transform(training[7:8]), together[7:8])


def test_blank_notes_are_zero_and_change_no_other():
    training = notes(30)
    vectors = Tfidf.fit([*training, "", " \n"]).transform(["", *training, " "])
    assert not vectors[[0, -1]].any()
    np.testing.assert_array_equal(vectors[1:-1], Tfidf.fit(training).transform(training))


@pytest.mark.parametrize("training", [[], [""], ["..."] * 3, ["one note"], ["the same"] * 5])
def test_notes_with_nothing_to_tell_apart_give_zeros(training):
    vectors = Tfidf.fit(training).transform(["the same", "?", "new \ud800 words"])
    assert len(vectors) == 3
    assert vectors.size
    assert not vectors.any()


def test_the_fit_is_bounded_and_reaches_the_last_notes(monkeypatch):
    monkeypatch.setattr(tfidf, "MOST_FITTED_NOTES", 10)
    monkeypatch.setattr(tfidf, "MOST_TERMS", 2)
    model = Tfidf.fit(["aa"] * 500 + ["b"] * 200 + ["cc"] * 300)
    assert model.terms.tolist() == [" aa ", " cc "]
    np.testing.assert_allclose(model.rarity, 1 + np.log([11 / 6, 11 / 4]), rtol=1e-6)
