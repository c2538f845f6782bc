"""Diabetes 130-US Hospitals: readmission after an inpatient stay."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairbench import DatasetPlugin, Download, OpenAccess, Settings, Task, hookimpl

if TYPE_CHECKING:
    from fairbench import Loader

ADDRESS = "https://archive.ics.uci.edu/static/public/296/diabetes+130-us+hospitals+for+years+1999-2008.zip"
SHA256 = "f82ac129da2ddd2299391ff6fbae3a6a58b3edcf59ac9d7bd480c00fe453112a"
CREDIT = "Clore, Cios, DeShazo and Strack 2014, UCI Machine Learning Repository, set 296"


def _build(settings: Settings) -> Loader:
    from fairbench_plugins.datasets.diabetes130.loader import DiabetesLoader

    return DiabetesLoader()


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="diabetes130",
            summary="Open: 99,343 stays of patients with diabetes in 130 US hospitals, 1999-2008.",
            citation=CREDIT,
            factory=_build,
            tasks=(Task("readmission", "Readmitted within 30 days of discharge."),),
            access=OpenAccess(
                downloads=(Download(ADDRESS, "diabetes-130.zip", SHA256),), licence="CC BY 4.0", credit=CREDIT
            ),
            open_cohorts=("cf9316043e2263f4b1de88eef6488b7b",),
            age_step=10,
        )
    ]
