"""A split as a stored value, which every cell of a run reads."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from fairbench.protocol.splits import Split


def write_split(split: Split, folder: Path) -> None:
    np.save(folder / "roles.npy", split.roles)
    (folder / "left_out.json").write_text(json.dumps(split.left_out))


@lru_cache(maxsize=1)
def read_split(folder: Path) -> Split:
    return Split(np.load(folder / "roles.npy"), json.loads((folder / "left_out.json").read_bytes()))
