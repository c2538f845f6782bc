"""The National Electronic Injury Surveillance System: emergency visits, each with a written narrative."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairbench import DatasetPlugin, Download, OpenAccess, Settings, Task, hookimpl

if TYPE_CHECKING:
    from fairbench import Loader

ADDRESS = "https://www.cpsc.gov/cgibin/NEISSQuery/Data/Archived%20Data/2022/neiss2022.tsv"
CREDIT = "US Consumer Product Safety Commission, National Electronic Injury Surveillance System"
# Every visit of 2013 to 2022 that involved product 1333.
SKATEBOARD_COHORT = "5102bf452654df128c1445706554b416"


def _build(settings: Settings) -> Loader:
    from fairbench_plugins.datasets.neiss.loader import NeissLoader

    return NeissLoader()


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    task = Task(
        "admission",
        "Admitted, transferred, held for observation or died, as against released.",
        "The text is a coder's summary of a finished visit, so this is classification in hindsight, "
        "not triage.",
    )
    return [
        DatasetPlugin(
            name="neiss",
            summary="Open: US emergency visits for injuries, with real narratives, hospitals and dates.",
            citation=CREDIT,
            factory=_build,
            tasks=(task,),
            access=OpenAccess(
                downloads=(Download(ADDRESS, "neiss2022.tsv"),), licence="Public domain", credit=CREDIT
            ),
            open_cohorts=(SKATEBOARD_COHORT,),
        )
    ]
