"""The patients of the International Stroke Trial against the criteria of six later stroke trials."""

from fairbench import DatasetPlugin, Download, Loader, OpenAccess, Settings, Task, hookimpl

ADDRESS = "https://datashare.ed.ac.uk/server/api/core/bitstreams/eca52b56-6d1b-47b3-814a-0b7089f8c870/content"
CREDIT = (
    "Sandercock, Niewada and Czlonkowska (2011), International Stroke Trial database (version 2), "
    "doi:10.7488/ds/104"
)


def _loader(settings: Settings) -> Loader:
    from fairbench_plugins.datasets.stroke_ist.loader import StrokeIst

    return StrokeIst()


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    task = Task(
        "matching",
        "Whether a patient meets each criterion, and so each trial: eligible when ruled out by none.",
        "Rules made the labels: this is a check that a model can read records, "
        "not evidence about fairness in practice.",
    )
    return [
        DatasetPlugin(
            name="stroke_ist",
            summary="19,435 real stroke patients against six trials' criteria, with rule-derived labels.",
            citation=CREDIT,
            kind="matching",
            factory=_loader,
            tasks=(task,),
            access=OpenAccess(
                downloads=(Download(ADDRESS, "IST_corrected.csv"),), licence="ODC-By 1.0", credit=CREDIT
            ),
            open_cohorts=("f69e543a6212810654e029029a95cbcc",),
        )
    ]
