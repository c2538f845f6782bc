"""The PhysioNet/Computing in Cardiology Challenge 2012: death in hospital after an ICU stay."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from fairbench import DatasetPlugin, Download, OpenAccess, Settings, Task, hookimpl

if TYPE_CHECKING:
    from fairbench import Loader

ADDRESS = "https://physionet.org/files/challenge-2012/1.0.0"
FILES = ("set-a.tar.gz", "set-b.tar.gz", "Outcomes-a.txt", "Outcomes-b.txt")
CREDIT = "Silva et al. 2012, PhysioNet/CinC Challenge; Goldberger et al., Circulation 101(23), 2000"
OPEN_COHORTS = {
    "a": "fc70a3afcf3ae34bee7fb3029b35ae94",
    "b": "43593402c8c0b81d89b28cfb72d6053a",
    "a+b": "9d3f0a85be4efe8e7d97e3c4c4946c95",
}


class ChallengeSettings(Settings):
    window_hours: float = Field(24, gt=0, le=48, description="Hours after ICU admission that give inputs.")
    steps: int = Field(12, ge=1, le=288, description="Number of equal steps in the window.")
    ranges: Path | None = Field(
        None, description="TOML file of possible values, such as heart_rate = [20, 250], to override ours."
    )


def _build(settings: ChallengeSettings) -> Loader:
    from fairbench_plugins.datasets.challenge2012.loader import ChallengeLoader

    return ChallengeLoader(settings)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="challenge2012",
            summary="Open: 8,000 ICU stays with vitals and labs over time (PhysioNet Challenge 2012).",
            citation=CREDIT,
            factory=_build,
            settings=ChallengeSettings,
            tasks=(Task("mortality", "Died in hospital, among ICU stays of 48 hours or more."),),
            access=OpenAccess(
                downloads=tuple(Download(f"{ADDRESS}/{name}", name) for name in FILES),
                licence="ODC-By 1.0",
                credit=CREDIT,
            ),
            open_cohorts=tuple(OPEN_COHORTS.values()),
        )
    ]
