"""What a model made of each text, kept on disk so that no text is worked on twice."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from fairbench.discovery.source_digest import source_digest
from fairbench.support import cache
from fairbench.support.errors import RunError
from fairbench.text.models import release_gpu_memory

Compute = Callable[[list[str]], Iterable[dict[str, bytes]]]

BUSY_SECONDS = 600
KEYS_PER_QUERY = 500


def remember(recipe: object, texts: Sequence[str], compute: Compute) -> list[bytes]:
    """The value of each text under `recipe`, a JSON-like description of all else that decides it.

    `compute` gets the distinct texts that have no value yet, and yields their values in blocks. Each block is
    saved as it comes, so an interrupted call loses one at most. One process computes at a time. Values are
    made afresh after an edit to the module that defines `compute`, or to anything that it imports.
    """
    code = source_digest(getattr(compute, "func", compute).__module__)
    path = cache.stage_folder("texts") / f"{cache.digest(recipe, code)}.sqlite"
    keys = {text: hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in set(texts)}
    values: dict[str, bytes] = {}

    def look_up() -> list[str]:
        values.update(_read(path, {key: text for text, key in keys.items() if text not in values}))
        return sorted(keys.keys() - values.keys())

    try:
        if look_up():
            with FileLock(path.with_suffix(".lock")):
                # Whoever held the lock may have done this work.
                missing = look_up()
                for block in compute(missing) if missing else ():
                    _write(path, {keys[text]: value for text, value in block.items()})
                    values.update(block)
                release_gpu_memory()
    except sqlite3.OperationalError as error:
        raise RunError(
            f"Cannot use the text cache {path}: {error}. Free some space or set FAIRBENCH_CACHE to another "
            "folder, then repeat the command."
        ) from None
    return [values[text] for text in texts]


def _connect(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(path, timeout=BUSY_SECONDS))


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """SQLITE_ERROR, for these fixed statements, means that the table is not there or not as it was made."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def _checksum(key: bytes, value: bytes) -> int:
    """SQLite notices a broken page structure, but not a changed value."""
    return zlib.crc32(value, zlib.crc32(key))


def _read(path: Path, texts: dict[bytes, str]) -> dict[str, bytes]:
    """The sound values of these keys, by text."""
    found: dict[str, bytes] = {}
    if not path.exists():
        return found
    keys = sorted(texts)
    try:
        with _connect(path) as database:
            for start in range(0, len(keys), KEYS_PER_QUERY):
                wanted = keys[start : start + KEYS_PER_QUERY]
                query = f"SELECT key, value, checksum FROM texts WHERE key IN ({','.join('?' * len(wanted))})"
                for key, value, checksum in database.execute(query, wanted):
                    if key in texts and isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[texts[key]] = value
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise
    return found


def _write(path: Path, values: dict[bytes, bytes]) -> None:
    try:
        _insert(path, values)
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise
        path.unlink()
        _insert(path, values)


def _insert(path: Path, values: dict[bytes, bytes]) -> None:
    path.touch(mode=0o600)
    rows = ((key, value, _checksum(key, value)) for key, value in values.items())
    with _connect(path) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, value BLOB, checksum INT)")
        database.executemany("REPLACE INTO texts (key, value, checksum) VALUES (?, ?, ?)", rows)
