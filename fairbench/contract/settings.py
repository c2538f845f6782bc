"""Base classes for plugin settings, and their validation."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from fairbench.contract.attributes import ALL, crossed, named_groups
from fairbench.support.errors import UserError, unknown_name

if TYPE_CHECKING:
    import pandas as pd

Preset = Literal["fast", "paper"]
SplitKind = Literal["folds", "site", "time", "given"]
Pooling = Literal["mean", "first"]

CROSS_FOLDS = 3
MOST_ITEMS_SHOWN, LONGEST_SHOWN = 5, 200


def is_table(value: Any) -> bool:
    """Whether this is a table in memory, such as a DataFrame or a Hugging Face dataset."""
    return len(getattr(value, "shape", ())) == 2


def _as_table_source(value: Any) -> Any:
    if value is None or is_table(value):
        return value
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give a path or a DataFrame")
    return Path(value)


TableSource = Annotated[
    Any,
    BeforeValidator(_as_table_source),
    PlainSerializer(lambda value: str(value) if isinstance(value, Path) else None, when_used="json"),
]
"""The type of a dataset's setting that takes a table: a `Path`, one in memory, or None."""


class Settings(BaseModel):
    """A plugin's settings. Unknown keys are refused, and `describe` prints each field's description.

    Give a file or folder the type `Path`: editing it then invalidates the cache, and it stays out of results.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: ValidationInfo) -> Any:
        """Read the text `a,b` as a tuple."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, str) and get_origin(annotation) is tuple:
            return tuple(item.strip() for item in value.split(",") if item.strip())
        return value

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: Any) -> Any:
        """Expand `~` in paths, which no shell does in a config, in Python or after `=`."""
        if type(value) is tuple:
            return tuple(map(cls._expand_home, value))
        return expand_home(value) if isinstance(value, Path) else value


class AttributeSettings(Settings):
    """For a method that debiases attributes. The runner fills in the default and shows it on the row."""

    attribute: str = Field(
        "",
        description=(
            "What to debias: race, race,gender, race*gender or all. By default race, or else the first."
        ),
    )

    @field_validator("attribute", mode="before")
    @classmethod
    def _join_list(cls, value: Any) -> Any:
        return as_typed(value) if isinstance(value, list | tuple) else value

    def groups(self, attributes: "pd.DataFrame") -> "pd.DataFrame":
        """Each row's group, in a column for each attribute or intersection to debias."""
        return named_groups(self.attribute, attributes)

    def crossed(self, attributes: "pd.DataFrame") -> "pd.Series":
        """Each row's group in the intersection of all that is to be debiased."""
        return crossed(self.groups(attributes))


class AllAttributeSettings(AttributeSettings):
    """For a method that debiases every attribute unless it is told otherwise."""

    attribute: str = Field(ALL, description="What to debias: all, race, race,gender or race*gender.")


class CrossFitSettings(Settings):
    """For a method that reads cross-fitted scores, and lets its user choose how they are made."""

    folds: int = Field(
        CROSS_FOLDS, ge=2, le=20, description="Folds of the training part for cross-fitted scores."
    )


class EncoderSettings(Settings):
    """A frozen text encoder. A method whose settings extend this gets its own in place of `prepare`'s."""

    encoder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Text encoder, by hub name or folder."
    )
    pooling: Pooling = Field("mean", description="Use the mean of the token vectors, or the first token's.")


class SimulationSettings(Settings):
    """What every simulated dataset can be told."""

    patients: int = Field(2000, ge=20, le=2_000_000, description="Number of simulated patients.")
    bias: float = Field(0.5, ge=0, le=1, description="Strength of the planted bias; 0 turns it off.")
    simulation_seed: int = Field(0, ge=0, description="Seed of the simulated patients.")


S = TypeVar("S", bound=Settings)


def validate(owner: str, model: type[S], values: Mapping[str, Any]) -> S:
    """Build settings, or say in one message which is wrong. With no `owner` they are options."""
    for key in values:
        if key not in model.model_fields:
            raise unknown_name(f"{owner} setting" if owner else "option", key, model.model_fields)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = "".join(map(str, problem["loc"][:1]))
        where = ".".join(filter(None, (owner, key))) if owner else f"--{key.replace('_', '-')}"
        if problem["type"] == "missing":
            raise UserError(f"The setting {where} is required. Add --set {where}=VALUE.") from None
        given = f" (got {_shown(values.get(key, problem['input']))})" if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ")
        raise UserError(f"Bad setting {where}{given}: {reason}.") from None


def _shown(value: Any) -> str:
    """A value for a message. Anything larger than a typed one may hold patients' rows."""
    items = value if isinstance(value, list | tuple) and len(value) <= MOST_ITEMS_SHOWN else [value]
    typed = all(isinstance(item, str | int | float | Path | None) for item in items)
    return repr(value) if typed and len(repr(value)) <= LONGEST_SHOWN else f"a {type(value).__name__}"


def expand_home(path: str | Path) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this leaves alone a name such as `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def as_typed(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
