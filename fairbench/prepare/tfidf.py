"""Notes as TF-IDF weights, reduced to their main directions (latent semantic analysis).

The terms are four-letter pieces of words, which misspelt, shortened and run-together words still share.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

WIDTH = 256
PIECE_LETTERS = 4
FEWEST_NOTES_WITH_A_TERM = 2
# These bound time and memory, whatever the number and length of the notes.
MOST_TERMS = 50_000
MOST_FITTED_NOTES = 50_000
MOST_FITTED_CHARACTERS = 40_000_000
CHARACTERS_PER_BLOCK = 2_000_000

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Tfidf:
    terms: np.ndarray
    rarity: np.ndarray
    """Each term's inverse document frequency."""
    directions: np.ndarray
    """`[terms, width]`, already scaled."""
    centre: np.ndarray

    @classmethod
    def fit(cls, training: Sequence[str]) -> "Tfidf":
        from sklearn.utils.extmath import randomized_svd

        notes = _even_sample([note for note in training if note.strip()])
        terms, notes_with_term = _common_terms(notes)
        if not len(terms):
            return cls(terms, np.zeros(0, np.float32), np.zeros((0, 1), np.float32), np.zeros(1, np.float32))
        rarity = (1 + np.log((1 + len(notes)) / (1 + notes_with_term))).astype(np.float32)
        weights = sparse.vstack([_weights(notes[block], terms, rarity) for block in _blocks(notes)])
        width = min(WIDTH, *weights.shape)
        directions = np.ascontiguousarray(randomized_svd(weights, width, n_iter=2, random_state=0)[2].T)
        vectors = weights @ directions
        spread = float(np.sqrt(vectors.var(axis=0, dtype=np.float64).sum()))
        # One scale serves all directions, since a scale for each would magnify the noise in the weak ones.
        # Notes that are all alike differ only by rounding.
        scale = 1 / spread if spread > 1e-4 else 0.0
        centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls(terms, rarity, directions * scale, centre * scale)

    def transform(self, notes: Sequence[str]) -> np.ndarray:
        """Float32 `[notes, width]`, centred and scaled. A blank note is zero."""
        vectors = np.empty((len(notes), len(self.centre)), dtype=np.float32)
        for block in _blocks(notes):
            vectors[block] = _weights(notes[block], self.terms, self.rarity) @ self.directions - self.centre
        vectors[[row for row, note in enumerate(notes) if not note.strip()]] = 0
        return vectors

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Tfidf":
        with np.load(path) as arrays:
            return cls(**arrays)


def _even_sample(notes: list[str]) -> list[str]:
    excess = max(len(notes) / MOST_FITTED_NOTES, sum(map(len, notes)) / MOST_FITTED_CHARACTERS, 1)
    return [notes[int(position)] for position in np.arange(0, len(notes) - 0.5, excess)]


def _blocks(notes: Sequence[str]) -> Iterator[slice]:
    start = characters = 0
    for end, note in enumerate(notes, start=1):
        characters += len(note) + 1
        if characters >= CHARACTERS_PER_BLOCK or end == len(notes):
            yield slice(start, end)
            start, characters = end, 0


def _common_terms(notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The terms to keep, and the number of notes that hold each."""
    found = pd.Series(dtype=float)
    for block in _blocks(notes):
        counts, pieces = _piece_counts(notes[block])
        found = found.add(pd.Series(np.bincount(counts.indices), index=pieces), fill_value=0)
    common = found[found >= FEWEST_NOTES_WITH_A_TERM].sort_index().nlargest(MOST_TERMS)
    return np.array(common.index, dtype=f"U{PIECE_LETTERS}"), common.to_numpy()


def _weights(notes: Sequence[str], terms: np.ndarray, rarity: np.ndarray) -> sparse.csr_array:
    """`[notes, terms]`: (1 + log count) times rarity, in rows of length 1."""
    counts, pieces = _piece_counts(notes)
    term = pd.Index(terms).get_indexer(pieces)
    known = np.flatnonzero(term >= 0)
    ones = np.ones(len(known), dtype=np.float32)
    weights = counts @ sparse.csr_array((ones, (known, term[known])), shape=(len(pieces), len(terms)))
    # With one order of sums, not even a vector's rounding depends on the other notes.
    weights.sort_indices()
    weights.data = (1 + np.log(weights.data)) * rarity[weights.indices]
    weights.data /= np.sqrt(weights.power(2).sum(axis=1)).repeat(np.diff(weights.indptr))
    return weights


def _piece_counts(notes: Sequence[str]) -> tuple[sparse.csr_array, np.ndarray]:
    """`[notes, pieces]`, and those pieces. Each distinct word is cut up once."""
    word_counts, words = _counts([_WORD.findall(note.lower()) for note in notes])
    piece_counts, pieces = _counts([_pieces(f" {word} ") for word in words])
    return word_counts @ piece_counts, pieces


def _pieces(word: str) -> list[str]:
    return [word[start : start + PIECE_LETTERS] for start in range(max(len(word) - PIECE_LETTERS, 0) + 1)]


def _counts(rows: list[list[str]]) -> tuple[sparse.csr_array, np.ndarray]:
    """How often each row holds each distinct item, and those items."""
    columns, items = pd.factorize(np.fromiter(chain.from_iterable(rows), dtype=object))
    ends = np.cumsum([0, *map(len, rows)])
    ones = np.ones(len(columns), dtype=np.float32)
    return sparse.csr_array((ones, columns, ends), shape=(len(rows), len(items))), items
