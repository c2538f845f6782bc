"""A STARR-OMOP export, or any other OMOP CDM 5.3 or 5.4 site, and its simulated stand-in."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairbench import DatasetPlugin, SimulationSettings, hookimpl

from ..hospital.settings import DELIRIUM, OUD, READMISSION, HospitalSettings, with_stand_in

if TYPE_CHECKING:
    from fairbench import Loader

TASKS = (replace(DELIRIUM, summary="Delirium coded for the admission."), OUD, READMISSION)


class StarrSettings(HospitalSettings):
    surgeries: Path | None = Field(
        None, description="Your own table of operations, with the columns person_id and surgery_time."
    )
    note_types: tuple[str, ...] = Field(
        (), description="Note titles or source values to read, such as Progress*,H&P; by default all."
    )
    midnight: Literal["unknown", "exact"] = Field(
        "unknown",
        description="What 00:00:00 means for a measurement or an operation: an unknown time of day, as OMOP "
        "has it, or exactly midnight.",
    )
    extract_date: date | None = Field(
        None, description="Last day that the export covers; by default, the start of its latest visit."
    )


class SimulatedStarrSettings(SimulationSettings, StarrSettings):
    pass


def build(settings: StarrSettings) -> "Loader":
    from .loader import StarrLoader

    return StarrLoader(settings)


def simulate(settings: SimulationSettings, folder: Path) -> None:
    from ..simulation.writing import write
    from .layout import tables

    write(settings, folder, tables)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    real = DatasetPlugin(
        name="starr",
        summary="STARR-OMOP or any OMOP CDM 5.3 or 5.4 export: the first day after inpatient surgery.",
        citation="Stanford Medicine Research Data Repository (STARR), in the OMOP Common Data Model",
        factory=build,
        settings=StarrSettings,
        tasks=TASKS,
    )
    return with_stand_in(
        real,
        how_to_apply="STARR-OMOP is for Stanford researchers: see https://starr.stanford.edu/. "
        "Your own hospital's OMOP export works as well.",
        settings=SimulatedStarrSettings,
        simulate=simulate,
    )
