"""Frozen embeddings, computed once per distinct text."""

import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from fairbench.contract.settings import Pooling
from fairbench.support.progress import announce, track
from fairbench.text.models import model_identity
from fairbench.text.store import remember

if TYPE_CHECKING:
    from fairbench.text.eight_bit import EightBitEncoder
    from fairbench.text.encoder import Encoder

Precision = Literal["full", "int8"]

MOST_CHUNKS = 64
CHARACTERS_PER_BLOCK = {"cpu": 100_000, "cuda": 4_000_000}
# A stored value is its width and whether the text was cut, then float32 rows.
HEADER = struct.Struct("<II")


def embed(
    texts: Sequence[str], encoder: str, pooling: Pooling, device: str, precision: Precision = "full"
) -> np.ndarray:
    """Float32 `[texts, width]`. A long text is the mean of its chunks' vectors, weighted by length.

    `precision` applies on a CPU only.
    """
    return np.concatenate(_vectors(list(texts) or [""], encoder, pooling, device, precision))[: len(texts)]


def embed_tokens(texts: Sequence[str], encoder: str, device: str) -> list[np.ndarray]:
    """Float32 `[tokens, width]` for each text, with the model's special tokens and no padding."""
    return [vectors.copy() for vectors in _vectors(texts, encoder, "tokens", device, "full")]


def _vectors(
    texts: Sequence[str], name: str, pooling: Pooling | Literal["tokens"], device: str, precision: Precision
) -> list[np.ndarray]:
    kind = "cpu" if device == "cpu" else "cuda"
    eight_bit = precision == "int8" and kind == "cpu"

    def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
        encoder = _encoder(name, device, eight_bit)
        for block in track(_blocks(missing, CHARACTERS_PER_BLOCK[kind]), "Embedding texts"):
            encoded = _encode(encoder, block, pooling)
            yield {
                text: HEADER.pack(vectors.shape[1], cut) + vectors.astype("<f4").tobytes()
                for text, (vectors, cut) in zip(block, encoded, strict=True)
            }

    values = remember(("embedding", model_identity(name), pooling, kind, eight_bit), texts, compute)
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


def _encoder(name: str, device: str, eight_bit: bool) -> "Encoder | EightBitEncoder":
    if eight_bit:
        from fairbench.text.eight_bit import EightBitEncoder

        return EightBitEncoder(name)
    from fairbench.text.encoder import Encoder

    return Encoder(name, device)


def _encode(
    encoder: "Encoder | EightBitEncoder", texts: list[str], pooling: str
) -> Iterator[tuple[np.ndarray, bool]]:
    """For each text, its rows of vectors and whether it ran past `MOST_CHUNKS`."""
    chunked = encoder.chunker.chunks(texts)
    vectors = iter(encoder.run([chunk for chunks in chunked for chunk in chunks[:MOST_CHUNKS]], pooling))
    for chunks in chunked:
        lengths = [len(chunk) for chunk in chunks[:MOST_CHUNKS]]
        rows = np.concatenate([next(vectors) for _ in lengths])
        if pooling != "tokens" and len(rows) > 1:
            rows = np.average(rows, axis=0, weights=lengths, keepdims=True)
        yield rows, len(chunks) > MOST_CHUNKS


def _blocks(texts: list[str], characters: int) -> list[list[str]]:
    """Texts of like length, in amounts that are cheap to lose to an interruption."""
    blocks: dict[int, list[str]] = {}
    total = 0
    for text in sorted(texts, key=len):
        blocks.setdefault(total // characters, []).append(text)
        total += len(text)
    return list(blocks.values())
