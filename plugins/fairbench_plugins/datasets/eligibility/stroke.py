"""The criteria of six stroke trials, and the labels that the rules in `stroke.toml` derive."""

import tomllib
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairbench import MATCH, MISMATCH, UNKNOWN
from fairbench_plugins.datasets.eligibility.wording import depends_on


def _rulebook() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("stroke.toml").read_text(encoding="utf-8"))


def stroke_criteria() -> pd.DataFrame:
    """A row for each criterion of each trial. `rule` is its name in `stroke.toml`."""
    book = _rulebook()
    table = pd.DataFrame(
        {"trial": trial, "kind": kind, "rule": rule, "text": book["criteria"][rule]["text"]}
        for trial, kinds in book["trials"].items()
        for kind, rules in kinds.items()
        for rule in rules
    )
    return table.assign(depends_on=table["text"].map(depends_on))


def derive_labels(facts: pd.DataFrame, source: Literal["ist", "simulated"]) -> np.ndarray:
    """`[patients, criteria]` labels, in the order of `stroke_criteria`."""
    labels = {}
    for name, criterion in _rulebook()["criteria"].items():
        labels[name] = np.full(len(facts), UNKNOWN, dtype=np.int8)
        for verdict, rule in criterion.get(source, {}).items():
            holds = facts.eval(rule, engine="python").to_numpy(dtype=bool, na_value=False)
            labels[name][holds] = {"match": MATCH, "mismatch": MISMATCH}[verdict]
    return np.column_stack([labels[name] for name in stroke_criteria()["rule"]])
