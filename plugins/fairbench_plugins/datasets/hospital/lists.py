"""Item ids, ranges, codes and groups: kept as TOML for a clinician to review, and open to override."""

import json
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fairbench import UserError, unknown_name

SHARED = (Path(__file__).with_name("variables.toml"), Path(__file__).with_name("diagnoses.toml"))

# Larger values would not add up exactly.
Limit = Annotated[float, Field(ge=-1e7, le=1e7)]
Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Limits(Entry):
    above: Limit | None = None
    min: Limit | None = None
    below: Limit | None = None
    max: Limit | None = None

    @property
    def low(self) -> float:
        opened = -math.inf if self.above is None else math.nextafter(self.above, math.inf)
        return opened if self.min is None else max(opened, self.min)

    @property
    def high(self) -> float:
        opened = math.inf if self.below is None else math.nextafter(self.below, -math.inf)
        return opened if self.max is None else min(opened, self.max)


class Conversion(Limits):
    """To the variable's unit by `(value + offset) * scale`. Its own limits apply before converting."""

    offset: float = 0
    scale: float = 1


class Variable(Limits):
    unit: str
    other_units: dict[str, Conversion] = {}

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError("it needs a lower limit (min or above) under an upper one (max or below)")
        return self


class Codes(Entry):
    icd9: list[str] = []
    icd10: list[str] = []


class Lists(Entry):
    """What every source has. Each source extends this with its own sections."""

    variables: dict[str, Variable]
    diagnoses: dict[Literal["delirium", "oud"], dict[Literal["core", "broad"], Codes]]
    attributes: dict[Literal["gender", "race", "ethnicity", "insurance"], dict[str, list[str]]]
    discharge_notes: list[str] = []

    def check_variables(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.variables:
                raise unknown_name("variable in the code lists", name, self.variables)


L = TypeVar("L", bound=Lists)


def read_lists(model: type[L], own: Iterable[Path], override: Path | None = None) -> L:
    """The shared lists, then the source's, then the user's. Tables are merged and lists are replaced."""
    merged: dict[str, Any] = {}
    try:
        for path in [*SHARED, *own, *([override] if override else [])]:
            merged = _merged(merged, tomllib.loads(path.read_text(encoding="utf-8-sig")))
        return model.model_validate(merged)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read the code lists in {path} as TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"][:4]))
        raise UserError(f"Bad entry {where} in {path}: {problem['msg']}.") from None


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def matching(values: pd.Series, patterns: Iterable[str]) -> pd.Series:
    """Which values have a wording that matches a pattern such as `F11[12]*`, whatever its case."""
    expression = re.compile("|".join(map(translate, patterns)) or "(?!)", re.IGNORECASE)
    distinct = values.dropna().unique()
    return values.isin([value for value in distinct if any(map(expression.match, wordings(value)))])


def wordings(value: str) -> list[str]:
    """The value without surrounding spaces or, for JSON as STARR's 5.4 has it, the text of each field."""
    if value.startswith("{"):
        fields: list[Any] = []
        with suppress(ValueError, RecursionError):
            json.loads(value, object_hook=lambda entries: fields.extend(entries.values()))
            return [field.strip() for field in fields if isinstance(field, str)]
    return [value.strip()]
