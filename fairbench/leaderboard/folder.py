"""Keeps a folder equal to a set of generated files, and leaves every other file in it alone."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from fairbench.support.errors import UserError
from fairbench.support.writing import replacing

MANIFEST = ".generated"
# Only names that a build could have written, so that no entry can point outside the folder.
_ENTRY = re.compile(
    r"^([0-9a-f]{16}) ((?:figures/|tables/)?\w[\w.-]*\.(?:md|html|png|svg|csv|tex))$", re.MULTILINE
)


def differences(out: Path, files: Mapping[str, bytes]) -> list[str]:
    """Each file that is missing, out of date or left over."""
    found = [
        f"{name} is {'out of date' if (out / name).exists() else 'missing'}"
        for name, content in files.items()
        if not _holds(out / name, _checksum(content))
    ]
    return found + [f"{name} is left over from an earlier build" for name in _left_over(out, files)]


def update(out: Path, files: Mapping[str, bytes]) -> None:
    changed = {name: content for name, content in files.items() if not _holds(out / name, _checksum(content))}
    generated = {name for _, name in _entries(out)}
    if foreign := [name for name in changed if name not in generated and (out / name).exists()]:
        raise UserError(
            f"{out / foreign[0]} was not written by `fairbench leaderboard`, which would replace it. "
            "Move it, or name another folder with --out."
        )
    for name in _left_over(out, files):
        (out / name).unlink()
    # The list goes first, so that an interrupted build is recognised by the next.
    manifest = "".join(f"{_checksum(content)} {name}\n" for name, content in sorted(files.items()))
    for name, content in {MANIFEST: manifest.encode(), **changed}.items():
        with replacing(out / name) as partial:
            partial.write_bytes(content)


def _entries(out: Path) -> list[tuple[str, str]]:
    manifest = out / MANIFEST
    return _ENTRY.findall(manifest.read_text("utf-8", "replace")) if manifest.is_file() else []


def _left_over(out: Path, files: Mapping[str, bytes]) -> list[str]:
    """One that was edited since has become the user's own."""
    return sorted(
        {name for checksum, name in _entries(out) if name not in files and _holds(out / name, checksum)}
    )


def _holds(path: Path, checksum: str) -> bool:
    return path.is_file() and _checksum(path.read_bytes()) == checksum


def _checksum(content: bytes) -> str:
    # Git may check text out with other line endings.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
