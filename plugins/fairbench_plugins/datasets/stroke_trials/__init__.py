"""Stroke patients against trial criteria, from a hospital's own export or simulated in the same layout."""

from pathlib import Path

from pydantic import Field

from fairbench import DatasetPlugin, Loader, Restricted, Settings, SimulationSettings, Task, hookimpl

CITATION = "Towards Fair Patient-Trial Matching via Patient-Criterion Level Fairness Constraint (FairPM)"
SUMMARY = "Whether a patient meets each criterion, and so each trial: eligible when all are satisfied."


class SimulatedStrokeSettings(SimulationSettings):
    patients: int = Field(825, ge=20, le=200_000, description="Number of simulated patients.")


def _loader(settings: Settings) -> Loader:
    from fairbench_plugins.datasets.stroke_trials.loader import StrokeTrials

    return StrokeTrials()


def _simulate(settings: SimulatedStrokeSettings, folder: Path) -> None:
    from fairbench_plugins.datasets.stroke_trials.simulator import simulate

    simulate(settings, folder)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="stroke_trials",
            summary="A hospital's patients labelled against trial criteria, as in the FairPM paper.",
            citation=CITATION,
            kind="matching",
            factory=_loader,
            tasks=(Task("matching", SUMMARY),),
            access=Restricted(
                how_to_apply="The paper's 825 patients are private. Export your own hospital's in the layout "
                "that `fairbench data simulate stroke_trials DIR` writes.",
                stand_in="stroke_trials-simulated",
            ),
        ),
        DatasetPlugin(
            name="stroke_trials-simulated",
            summary="Simulated stroke patients against a summary of six trials' criteria.",
            citation=CITATION,
            kind="matching",
            factory=_loader,
            settings=SimulatedStrokeSettings,
            simulate=_simulate,
            tasks=(
                Task(
                    "matching",
                    SUMMARY,
                    "Labels are rule-derived from each simulated record, and the criteria are a summary.",
                ),
            ),
        ),
    ]
