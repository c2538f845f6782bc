"""Written cases against real trials' criteria, labelled by the TrialGPT study's physicians."""

from fairbench import DatasetPlugin, Download, Loader, OpenAccess, Settings, Task, hookimpl

REPOSITORY = "https://huggingface.co/datasets/ncbi/TrialGPT-Criterion-Annotations"
REVISION = "1cfcafde94a1560a33b4addc1638664fe28fc059"
SHA256 = "14c547184fac9b013cd17441fd028845b40150c76b022e58334f5494077e5234"
CREDIT = "Jin et al. (2024), TrialGPT criterion annotations, NCBI"


def _loader(settings: Settings) -> Loader:
    from fairbench_plugins.datasets.trialgpt.loader import TrialGpt

    return TrialGpt()


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    task = Task(
        "matching",
        "Whether a case meets each criterion, and so each trial: eligible when ruled out by none.",
        "The cases are written vignettes, and far too few to show a gap between groups.",
    )
    download = Download(
        f"{REPOSITORY}/resolve/{REVISION}/data/train-00000-of-00001.parquet",
        "trialgpt_criterion_annotations.parquet",
        SHA256,
    )
    return [
        DatasetPlugin(
            name="trialgpt",
            summary="1,015 pairs of a written case and a trial criterion, labelled by physicians.",
            citation=CREDIT,
            kind="matching",
            factory=_loader,
            tasks=(task,),
            access=OpenAccess(downloads=(download,), licence="Public domain", credit=CREDIT),
            open_cohorts=("b05581e21f05f5ff0c458b63a9ea86c6",),
        )
    ]
