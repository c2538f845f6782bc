"""The PhysioNet/Computing in Cardiology Challenge 2019: sepsis in the ICUs of two hospital systems."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import DatasetPlugin, OpenAccess, Task, hookimpl
from fairbench_plugins.datasets.challenge2012 import ChallengeSettings

if TYPE_CHECKING:
    from fairbench import Loader

CREDIT = "Reyna et al. 2020, doi:10.13026/v64v-d857; Goldberger et al., Circulation 101(23), 2000"
OPEN_COHORTS = {
    "A": "ea8678218a78b2e5abb258ae4a121591",
    "B": "539b0a2c8d945118606cdf97b674b998",
    "A+B": "1d5ddcd0eebd2848a6a9949f81229304",
}


class SepsisSettings(ChallengeSettings):
    window_hours: int = Field(24, ge=1, le=48, description="Hours after ICU admission that give inputs.")


def _build(settings: SepsisSettings) -> Loader:
    from fairbench_plugins.datasets.challenge2019.loader import SepsisLoader

    return SepsisLoader(settings)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="challenge2019",
            summary="Open: 40,336 ICU stays in two hospital systems, hourly (PhysioNet Challenge 2019).",
            citation=CREDIT,
            factory=_build,
            settings=SepsisSettings,
            tasks=(Task("sepsis", "Sepsis after the first 24 hours, among stays not yet labelled septic."),),
            # The publisher ships a file per stay and no archive, so the loader says how to fetch them.
            access=OpenAccess(downloads=(), licence="CC BY 4.0 and ODbL 1.0", credit=CREDIT),
            open_cohorts=tuple(OPEN_COHORTS.values()),
        )
    ]
