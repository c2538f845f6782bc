"""Frozen embeddings, computed once per distinct text."""

import struct
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from fairbench.contract.settings import Pooling
from fairbench.support.progress import announce, track
from fairbench.text.models import model_identity
from fairbench.text.store import remember

MOST_CHUNKS = 64
CHARACTERS_PER_BLOCK = {"cpu": 100_000, "cuda": 4_000_000}
# A stored value is its width and whether the text was cut, then float32 rows.
HEADER = struct.Struct("<II")


def embed(texts: Sequence[str], encoder: str, pooling: Pooling, device: str) -> np.ndarray:
    """Float32 `[texts, width]`. A long text is the mean of its chunks' vectors, weighted by length."""
    return np.concatenate(_vectors(list(texts) or [""], encoder, pooling, device))[: len(texts)]


def embed_tokens(texts: Sequence[str], encoder: str, device: str) -> list[np.ndarray]:
    """Float32 `[tokens, width]` for each text, with the model's special tokens and no padding."""
    return [vectors.copy() for vectors in _vectors(texts, encoder, "tokens", device)]


def _vectors(
    texts: Sequence[str], name: str, pooling: Pooling | Literal["tokens"], device: str
) -> list[np.ndarray]:
    kind = "cpu" if device == "cpu" else "cuda"

    def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
        from fairbench.text.encoder import Encoder

        encoder = Encoder(name, device)
        for block in track(_blocks(missing, CHARACTERS_PER_BLOCK[kind]), "Embedding texts"):
            encoded = encoder.encode(block, pooling, MOST_CHUNKS)
            yield {
                text: HEADER.pack(vectors.shape[1], cut) + vectors.astype("<f4").tobytes()
                for text, (vectors, cut) in zip(block, encoded, strict=True)
            }

    values = remember(("embedding", model_identity(name), pooling, kind), texts, compute)
    headers = [HEADER.unpack_from(value) for value in values]
    if cut := sum(cut for _, cut in headers):
        announce(
            f"{cut:,} of {len(texts):,} texts run past {MOST_CHUNKS} chunks of the encoder's length; "
            "the rest of each is not embedded."
        )
    return [
        np.frombuffer(value, "<f4", offset=HEADER.size).reshape(-1, width)
        for value, (width, _) in zip(values, headers, strict=True)
    ]


def _blocks(texts: list[str], characters: int) -> list[list[str]]:
    """Texts of like length, in amounts that are cheap to lose to an interruption."""
    blocks: dict[int, list[str]] = {}
    total = 0
    for text in sorted(texts, key=len):
        blocks.setdefault(total // characters, []).append(text)
        total += len(text)
    return list(blocks.values())
