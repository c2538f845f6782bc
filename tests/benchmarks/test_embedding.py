"""Note embedding in the `fast` preset against sentence-transformers. Both sides load the model."""

import time

import numpy as np
import pandas as pd
import pytest
import torch
from joblib import cpu_count
from sentence_transformers import SentenceTransformer

from fairbench.text import embed, scrub

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
LONGEST = 512
# The number of notes, and of real narratives that are joined in each.
SIZES = {"short": (4000, 1), "long": (300, 14)}


@pytest.fixture(scope="module")
def narratives(open_data):
    visits = pd.concat(
        pd.read_csv(path, encoding="latin-1") for path in sorted(open_data("neiss").glob("*.gz"))
    )
    return sorted(set(scrub(visits["Narrative"].tolist())))


@pytest.fixture(autouse=True)
def every_core():
    """The tests' own limit on threads is not one that a user of the baseline has."""
    threads = torch.get_num_threads()
    torch.set_num_threads(cpu_count())
    yield
    torch.set_num_threads(threads)


def baseline_model():
    """Its defaults, except that it would cut a note at 256 tokens."""
    model = SentenceTransformer(ENCODER, device=DEVICE)
    model.max_seq_length = LONGEST
    return model


def timed(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


@pytest.mark.parametrize("size", SIZES)
def test_embedding(benchmark, empty_cache, narratives, size):
    drawn = np.random.default_rng(0).choice(narratives, SIZES[size], replace=False)
    # Neither side pays for the download or the imports.
    tokenizer = baseline_model().tokenizer
    embed(["warm"], ENCODER, "mean", DEVICE, "int8")
    lengths = {note: len(tokenizer(note, verbose=False)["input_ids"]) for note in map(" ".join, drawn)}
    notes = [note for note, length in lengths.items() if length <= LONGEST]

    expected, baseline = timed(lambda: baseline_model().encode(notes))
    vectors, ours = benchmark.pedantic(timed, (embed, notes, ENCODER, "mean", DEVICE, "int8"), rounds=1)

    cosine = np.median((vectors * expected).sum(1) / np.linalg.norm(vectors, axis=1))
    assert cosine > 0.99
    ratio, cpu_ratio = baseline / ours
    benchmark.extra_info.update(ratio=ratio, cpu_ratio=cpu_ratio, cosine=float(cosine), device=DEVICE)
    tokens = np.median([lengths[note] for note in notes])
    print(
        f"\nEmbedding {len(notes):,} {size} notes (median {tokens:.0f} tokens) "
        f"on {DEVICE}: {ratio:.1f}x sentence-transformers ({cpu_ratio:.1f}x in CPU time), cosine {cosine:.3f}"
    )
