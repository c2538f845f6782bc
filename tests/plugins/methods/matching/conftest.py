import zlib

import numpy as np
import pytest

from fairbench_plugins.methods.matching import criteria, evidence, memory

WIDTH = 24


def word_vectors(text):
    seeds = [zlib.crc32(word.encode()) for word in ["[start]", *text.lower().split()]]
    return np.stack([np.random.default_rng(seed).standard_normal(WIDTH, np.float32) for seed in seeds])


def embed(texts, *_):
    return np.array([word_vectors(text).mean(0) for text in texts], dtype=np.float32).reshape(-1, WIDTH)


@pytest.fixture
def word_encoder(monkeypatch):
    """A fixed random vector for each word, in place of a pretrained encoder."""
    monkeypatch.setattr(criteria, "embed_tokens", lambda texts, *_: [word_vectors(text) for text in texts])
    monkeypatch.setattr(memory, "embed", embed)
    monkeypatch.setattr(evidence, "embed", embed)
