"""Note embedding against float32 batches of 32 in file order. Both sides load the model."""

import time

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from fairbench.text import embed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NOTES = 8192 if DEVICE == "cuda" else 192
WORDS = "patient alert pain wound clean dry urine output stable pressure heart rate lungs clear plan fever"


def mixed_notes():
    """Distinct notes with a median of 150 tokens. All fit the encoder, as the baseline would cut the rest."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(np.log(150), 0.8, NOTES).clip(10, 510).astype(int)
    return [" ".join(random.choice(WORDS.split(), length)) for length in lengths]


@torch.inference_mode()
def in_file_order(notes):
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    model = AutoModel.from_pretrained(ENCODER).to(DEVICE).eval()
    vectors = []
    for start in range(0, len(notes), 32):
        batch = tokenizer(notes[start : start + 32], padding=True, return_tensors="pt").to(DEVICE)
        mask = batch["attention_mask"][..., None]
        vectors.append((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(vectors).cpu().numpy()


def timed(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def test_embedding(benchmark, empty_cache):
    notes = mixed_notes()
    in_file_order(notes[:1])  # Neither side pays for the download or the imports.
    expected, baseline = timed(in_file_order, notes)
    vectors, ours = benchmark.pedantic(timed, (embed, notes, ENCODER, "mean", DEVICE), rounds=1)

    np.testing.assert_allclose(vectors, expected, atol=0.05 if DEVICE == "cuda" else 1e-5)
    ratio, cpu_ratio = baseline / ours
    benchmark.extra_info.update(ratio=ratio, cpu_ratio=cpu_ratio, device=DEVICE)
    print(f"\nEmbedding on {DEVICE}: {ratio:.1f}x batches of 32 in file order ({cpu_ratio:.1f}x in CPU time)")
