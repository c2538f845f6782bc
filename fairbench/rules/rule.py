"""A rule as its JSON file holds it: all that is needed to decide on a new patient."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError, model_validator
from scipy.special import expit

from fairbench.contract.attributes import intersection_parts
from fairbench.contract.settings import expand_home
from fairbench.rules.offsets import Offsets, log_odds, shifted
from fairbench.scoring.scores import Record
from fairbench.support.errors import UserError
from fairbench.support.writing import replacing

LARGEST_FILE = 10 * 2**20
HOW = (
    "Add the offsets of a patient's groups to the score, on the scale given. Flag the patient if the score "
    "is then at or above the threshold. A group that is not listed adds nothing."
)


class Column(Record):
    """How an attribute's column becomes groups."""

    age_bands: tuple[Annotated[int, Field(ge=0, le=120)], ...] = ()
    """If the column holds ages, those at which a band starts."""
    merged: dict[str, str] = Field(default_factory=dict)
    """The new name of each group that was renamed; `*` stands for the rest."""


class Rule(Record):
    format_version: Literal[1] = 1
    how: str = HOW
    evidence: str = ""
    """What the rule did for patients who were held out from its fit."""
    score: str
    scale: Literal["log-odds", "raw"]
    """Probabilities are moved in log-odds, and any other score as it is."""
    threshold: float
    offsets: dict[str, dict[str, float]] = Field(default_factory=dict)
    columns: dict[str, Column] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> "Rule":
        if self.scale == "log-odds" and not 0 <= self.threshold <= 1:
            raise ValueError("the threshold must be a probability")
        if any(list(column.age_bands) != sorted(set(column.age_bands)) for column in self.columns.values()):
            raise ValueError("age_bands must rise")
        for name in self.offsets:
            try:
                intersection_parts(name, self.columns)
            except UserError:
                raise ValueError(f"the offsets of {name!r} have no entry under columns") from None
        return self

    @classmethod
    def read(cls, path: Path | str) -> "Rule":
        path, cure = (
            expand_home(path),
            "Give the file that `fairbench mitigate` wrote, and then the patients' file.",
        )
        if not path.is_file() or path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{path} is not a file of 10 MB or less. {cure}")
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise UserError(
                f"{path} is not a rule ({where}{where and ': '}{problem['msg']}). {cure}"
            ) from None

    def write(self, path: Path | str) -> None:
        unused = {
            "columns": {
                name: {key for key, value in column if not value} for name, column in self.columns.items()
            }
        }
        with replacing(expand_home(path)) as partial:
            partial.write_text(self.model_dump_json(indent=2, exclude=unused) + "\n", encoding="utf-8")

    def on_scale(self, scores: np.ndarray | float) -> np.ndarray:
        return log_odds(scores) if self.scale == "log-odds" else np.asarray(scores)

    def with_offsets(self, offsets: Offsets) -> "Rule":
        """This rule, which has none yet, with these offsets. Their shift goes into the threshold."""
        threshold = self.threshold
        if offsets.shift:
            moved = self.on_scale(threshold) - offsets.shift
            threshold = float(f"{expit(moved) if self.scale == 'log-odds' else moved:.10g}")
        used = {part for name in offsets.by_attribute for part in intersection_parts(name, self.columns)}
        columns = {name: column for name, column in self.columns.items() if name in used}
        return self.model_copy(
            update={"threshold": threshold, "offsets": offsets.by_attribute, "columns": columns}
        )

    def decisions(self, scores: np.ndarray, groups: pd.DataFrame) -> np.ndarray:
        added = Offsets(self.offsets).of(groups)
        return (shifted(scores, added) if self.scale == "log-odds" else scores + added) >= self.threshold
