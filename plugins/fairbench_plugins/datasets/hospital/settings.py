"""The settings and tasks of the hospital datasets. Nothing here imports a numerical library."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from fairbench import DatasetPlugin, Restricted, Settings, SimulationSettings, Task

DETECTION = (
    "This is detection, not a forecast: the condition may be present inside the input window, "
    "and a patient with no record of it counts as negative."
)
DELIRIUM = Task(
    "delirium", "Delirium coded for the admission, or a positive bedside assessment in the stay.", DETECTION
)
INCIDENT_DELIRIUM = Task(
    "incident_delirium",
    "The first positive bedside assessment comes after the input window.",
    "Patients who were positive earlier, or never assessed, are left out.",
)
OUD = Task("oud", "Opioid use disorder coded for the admission.", DETECTION)
READMISSION = Task(
    "readmission",
    "Another admission starts within 30 days after discharge.",
    "Deaths in hospital are left out, and returns to other hospitals are not seen.",
)


class HospitalSettings(Settings):
    min_age: int = Field(50, ge=18, le=90, description="Youngest age in the cohort, in years.")
    hours: int = Field(24, ge=1, le=168, description="Length of the input window.")
    steps: int = Field(12, ge=1, le=168, description="Number of equal bins in the input window.")
    diagnoses: Literal["core", "broad"] = Field(
        "core", description="Diagnosis codes that make a label positive; broad adds related conditions."
    )
    discharge_summaries: bool = Field(
        False, description="Add the admission's discharge summary to the notes. It gives the labels away."
    )
    code_lists: Path | None = Field(
        None, description="TOML file whose entries replace the built-in item ids, ranges, codes or groups."
    )


class MimicSettings(HospitalSettings):
    units: tuple[str, ...] = Field(
        ("SICU", "TSICU"), min_length=1, description="First care units, by abbreviation or name, or all."
    )
    surgical_service: bool = Field(
        False, description="Keep only stays under a surgical service by the end of the input window."
    )
    known_at: Literal["storetime", "charttime"] = Field(
        "storetime",
        description="When a row became known. With charttime, rows stored after the window are read too.",
    )
    assessments: bool = Field(True, description="Count a positive bedside assessment as delirium.")
    calcium: Literal["ionized", "total"] = Field(
        "ionized", description="Ionized, as in the paper's table, or total, as in its authors' code."
    )
    ignore_returns: tuple[Literal["planned", "observation", "transfer"], ...] = Field(
        (), description="Kinds of admission that are not a readmission: planned, observation, transfer."
    )


def with_stand_in(
    real: DatasetPlugin,
    *,
    how_to_apply: str,
    settings: type[SimulationSettings],
    simulate: Callable[[SimulationSettings, Path], None],
) -> list[DatasetPlugin]:
    """A restricted dataset, and the simulated one that the same loader reads."""
    name = f"{real.name}-simulated"
    summary = f"Simulated patients in the layout of {real.name}, with a planted bias."
    return [
        replace(real, access=Restricted(how_to_apply=how_to_apply, stand_in=name)),
        replace(real, name=name, summary=summary, citation="", settings=settings, simulate=simulate),
    ]
