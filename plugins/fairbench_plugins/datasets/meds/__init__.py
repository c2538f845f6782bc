"""Any dataset in the Medical Event Data Standard (MEDS), versions 0.3 and 0.4."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from fairbench import DatasetPlugin, Settings, Task, hookimpl

if TYPE_CHECKING:
    from fairbench import Loader

# The MIMIC-IV demo's task of ICU mortality, by the attributes that are added to sex and age.
OPEN_COHORTS = {
    "": "54b49dab4e4aa9533023f317da258753",
    "race": "9b35566d4bb596857318fb00d953b175",
    "race,insurance": "1bfad11c32dbfa36d3cf51d9c6050643",
}


class MedsSettings(Settings):
    labels: Path | None = Field(
        None, description="A MEDS label file or folder; by default the only one in tasks/ or labels/."
    )
    attributes: tuple[str, ...] = Field(
        (), description="Groups beside sex and age, each a column or code prefix: race,payer=INSURANCE."
    )
    site: str = Field("", description="Column or code prefix of the hospital; by default the dataset's own.")
    window_hours: float = Field(
        24, gt=0, le=1_000_000, description="Hours up to the prediction time that give series and notes."
    )
    steps: int = Field(12, ge=1, le=1000, description="Number of equal steps in the window.")
    history_days: float | None = Field(
        None, gt=0, le=50_000, description="Days up to the prediction time that give counts; by default all."
    )
    series: int = Field(
        64, ge=0, le=500, description="How many of the commonest numeric codes become series."
    )
    counts: int = Field(256, ge=0, le=5000, description="How many of the commonest other codes are counted.")
    note_characters: int = Field(
        10_000, ge=0, le=1_000_000, description="The latest texts are kept until the note is this long."
    )
    ranges: Path | None = Field(
        None, description='TOML file of the series\' possible values, such as "LAB//HR" = [20, 250].'
    )

    @field_validator("attributes", mode="before")
    @classmethod
    def _from_mapping(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return tuple(f"{name}={source}" for name, source in given.items())
        return given

    @property
    def history_hours(self) -> float | None:
        return self.history_days and 24 * self.history_days


def _build(settings: MedsSettings) -> Loader:
    from fairbench_plugins.datasets.meds.loader import MedsLoader

    return MedsLoader(settings)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="meds",
            summary="Your own dataset in the Medical Event Data Standard, with any yes-or-no task.",
            citation="Medical Event Data Standard, https://github.com/Medical-Event-Data-Standard/meds",
            factory=_build,
            settings=MedsSettings,
            tasks=(Task("outcome", "The outcome in the task's label files."),),
            open_cohorts=tuple(OPEN_COHORTS.values()),
        )
    ]
