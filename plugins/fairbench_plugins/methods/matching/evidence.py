"""How near a record's own words come to a criterion, as the frozen encoder sees both."""

import re

import numpy as np
import pandas as pd

from fairbench import EncoderSettings, Pairs
from fairbench.text import embed
from fairbench_plugins.methods.matching.ragged import Ragged

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|\n")


def sentences(notes: list[str] | None) -> pd.Series:
    """Each sentence, indexed by the position of its record."""
    found = pd.Series([_SENTENCE_END.split(note) for note in notes or []], dtype=object).explode()
    return found[found.map(str.strip) != ""].map(str.strip)


def unit_vectors(texts: list[str], settings: EncoderSettings, device: str) -> np.ndarray:
    vectors = embed(texts, settings.encoder, settings.pooling, device)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def similarities(pairs: Pairs, statements: pd.Series, settings: EncoderSettings, device: str) -> np.ndarray:
    """`[pairs, 2]`: the criterion's highest and mean cosine with the statements of the record, or else 0."""
    criteria = unit_vectors(pairs.criteria.table["text"].tolist(), settings, device)
    statement, distinct = pd.factorize(statements)
    vectors = unit_vectors(list(distinct), settings, device)
    pairs_of = Ragged(pairs.record)
    statements_of = Ragged(statements.index.to_numpy(np.int64), len(pairs_of.counts))
    found = np.zeros((len(pairs.record), 2), np.float32)
    for record in np.flatnonzero(pairs_of.counts * statements_of.counts[: len(pairs_of.counts)]).tolist():
        own = pairs_of.rows_of(record)
        cosines = criteria[pairs.criterion[own]] @ vectors[statement[statements_of.rows_of(record)]].T
        found[own, 0], found[own, 1] = cosines.max(1), cosines.mean(1)
    return found
