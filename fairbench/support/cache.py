"""The staged cache. It holds patient data, so only its owner can enter it."""

import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

MANIFEST = ".manifest.json"
CHECKSUM_BLOCK = 1 << 22


def root() -> Path:
    """The cache's own folder inside `FAIRBENCH_CACHE`, so that clearing it touches nothing else there."""
    parent = os.environ.get("FAIRBENCH_CACHE") or user_cache_path("fairbench-clinical")
    return Path(parent).expanduser().absolute() / "stages"


def stage_folder(stage: str) -> Path:
    root().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root() / stage
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder, for whatever a library spills."""
    with tempfile.TemporaryDirectory(dir=stage_folder("scratch")) as folder:
        yield Path(folder)


def digest(*parts: object) -> str:
    """A key for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def find(stage: str, key: str) -> Path | None:
    """An entry's folder, if it is complete and undamaged."""
    folder = root() / stage / key
    try:
        return folder if json.loads((folder / MANIFEST).read_bytes()) == _checksums(folder) else None
    except (OSError, ValueError):
        return None


def entry(stage: str, key: str, build: Callable[[Path], object]) -> Path:
    """An entry's folder. If it is absent or damaged, `build` fills an empty one, in one process only."""
    if found := find(stage, key):
        return found
    folder = stage_folder(stage) / key
    with FileLock(folder.with_suffix(".lock")):
        if found := find(stage, key):
            return found
        # The name is fixed, so the next attempt removes what a killed one left.
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(mode=0o700)
        try:
            build(partial)
            (partial / MANIFEST).write_text(json.dumps(_checksums(partial)))
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return folder


def _checksums(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in files}


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(CHECKSUM_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
