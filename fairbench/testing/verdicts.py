"""What the checks of all four kinds share."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from fairbench.contract.outputs import Breach

# Float32 sums differ by about this much when a batch is arranged differently.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Verdict:
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Inapplicable(Exception):
    """The check cannot be made here. The message says why."""


class Checks(Protocol):
    """Built by running the plugin once. Each check raises if it does not pass."""

    def valid_output(self) -> None: ...

    def inputs_unchanged(self) -> None: ...

    def repeatable(self) -> None: ...

    def row_order(self) -> None: ...

    def declared_needs(self) -> None: ...


def require(condition: object, message: str) -> None:
    if not condition:
        raise Breach(message)


def close(first: Any, second: Any) -> bool:
    return np.shape(first) == np.shape(second) and np.allclose(first, second, atol=ROUNDING, equal_nan=True)


def difference(first: Any, second: Any, name: str) -> str | None:
    """The path, starting from `name`, to the first part in which two nested values differ."""
    if dataclasses.is_dataclass(first) and type(first) is type(second):
        names = [field.name for field in dataclasses.fields(first)]
        first, second = ({name: getattr(each, name) for name in names} for each in (first, second))
    if isinstance(first, Mapping) and isinstance(second, Mapping) and first.keys() == second.keys():
        found = (difference(first[key], second[key], f"{name}.{key}") for key in first)
        return next(filter(None, found), None)
    if isinstance(first, pd.DataFrame):
        same = first.equals(second)
    elif isinstance(first, np.ndarray):
        same = np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    else:
        same = first == second
    return None if same else name


def require_unchanged(before: Any, after: Any, name: str) -> None:
    changed = difference(before, after, name)
    require(not changed, f"It changed {changed}, which others go on to read. Work on a copy.")
