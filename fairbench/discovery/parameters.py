"""Tells an estimator from others of its class, so that its result file replaces no other's.

Its `repr` will not do: that cuts long values short, and shows every lambda alike.
"""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from fairbench.support.cache import digest

LONGEST_SHOWN = 40
DEEPEST = 20


def parameters_label(estimator: Any) -> str:
    """The parameters that are not at their defaults, or a hash of them if they are not short and plain."""
    defaults = inspect.signature(type(estimator)).parameters
    changed = {
        name: value
        for name, value in sorted(estimator.get_params(deep=False).items())
        if not _is_default(value, defaults[name].default if name in defaults else None)
    }
    text = ", ".join(f"{name}={value!r}" for name, value in changed.items())
    if all(map(_is_plain, changed.values())) and len(text) <= LONGEST_SHOWN and os.sep not in text:
        return text
    return f"parameters {digest(_described(changed, DEEPEST))[:6]}"


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (_is_plain(value) and repr(value) == repr(default))


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    return isinstance(value, str | int | float | None)


def _described(value: Any, depth: int) -> Any:
    """JSON-like, and the same in every process."""
    import joblib

    inner = partial(_described, depth=depth - 1)
    if depth == 0:
        return None
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, Mapping):
        return sorted([repr(key), inner(item)] for key, item in value.items())
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, inner(value.co_consts)]
    if isinstance(value, FunctionType):
        read = inspect.getclosurevars(value)
        constants = {name: item for name, item in read.globals.items() if _is_plain(item)}
        return inner([value.__code__, value.__defaults__, read.nonlocals, constants])
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if not hasattr(value, "get_params") or isinstance(value, type):
        # Not everything can be pickled, and such failures share no class.
        with suppress(Exception):
            return joblib.hash(value)
    state = vars(value) if hasattr(value, "__dict__") and not isinstance(value, type) else {}
    return [getattr(value, "__qualname__", type(value).__qualname__), inner(state)]
