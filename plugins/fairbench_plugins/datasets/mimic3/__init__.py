"""MIMIC-III (the CareVue subset, the full release or its demo), and its simulated stand-in."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import DatasetPlugin, SimulationSettings, hookimpl

from ..hospital.settings import DELIRIUM, OUD, READMISSION, MimicSettings, with_stand_in

if TYPE_CHECKING:
    from fairbench import Loader

ICU_ONLY = "MIMIC-III holds only admissions with ICU care, so other returns are not seen either."
TASKS = (DELIRIUM, OUD, replace(READMISSION, caveat=f"{READMISSION.caveat} {ICU_ONLY}"))


class Mimic3Settings(MimicSettings):
    note_categories: tuple[str, ...] = Field(
        (), description="Categories of note to read, such as Nursing/other,Radiology; by default all."
    )


class SimulatedMimic3Settings(SimulationSettings, Mimic3Settings):
    pass


def build(settings: Mimic3Settings) -> "Loader":
    from .loader import Mimic3Loader

    return Mimic3Loader(settings)


def simulate(settings: SimulationSettings, folder: Path) -> None:
    from ..simulation.writing import write
    from .layout import tables

    write(settings, folder, tables)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    real = DatasetPlugin(
        name="mimic3",
        summary="MIMIC-III or its CareVue subset: the first day of surgical ICU stays, with notes.",
        citation="Johnson et al., MIMIC-III, Scientific Data, 2016",
        factory=build,
        settings=Mimic3Settings,
        tasks=TASKS,
    )
    return with_stand_in(
        real,
        how_to_apply="Become a credentialed PhysioNet user, complete its training and sign the data "
        "use agreement at https://physionet.org/content/mimic3-carevue/.",
        settings=SimulatedMimic3Settings,
        simulate=simulate,
    )
