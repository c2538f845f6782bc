"""MIMIC-IV, and its simulated stand-in."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import DatasetPlugin, SimulationSettings, hookimpl

from ..hospital.settings import DELIRIUM, INCIDENT_DELIRIUM, OUD, READMISSION, MimicSettings, with_stand_in

if TYPE_CHECKING:
    from fairbench import Loader

TASKS = (DELIRIUM, INCIDENT_DELIRIUM, OUD, READMISSION)


class Mimic4Settings(MimicSettings):
    notes: Path | None = Field(None, description="Folder of MIMIC-IV-Note, if it is not in the data folder.")


class SimulatedMimic4Settings(SimulationSettings, Mimic4Settings):
    pass


def build(settings: Mimic4Settings) -> "Loader":
    from .loader import Mimic4Loader

    return Mimic4Loader(settings)


def simulate(settings: SimulationSettings, folder: Path) -> None:
    from ..simulation.writing import write
    from .layout import tables

    write(settings, folder, tables)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    real = DatasetPlugin(
        name="mimic4",
        summary="MIMIC-IV: the first day of surgical ICU stays, with vitals, labs and radiology notes.",
        citation="Johnson et al., MIMIC-IV, Scientific Data, 2023",
        factory=build,
        settings=Mimic4Settings,
        tasks=TASKS,
    )
    return with_stand_in(
        real,
        how_to_apply="Become a credentialed PhysioNet user, complete its training and sign the data "
        "use agreement at https://physionet.org/content/mimiciv/. The notes are a separate download: "
        "https://physionet.org/content/mimic-iv-note/.",
        settings=SimulatedMimic4Settings,
        simulate=simulate,
    )
