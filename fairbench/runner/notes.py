"""What is said under a task's results about its data and its fits. It is exact, and never published."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from fairbench.cohorts.carriers import NEAR_PERFECT, carriers, is_near_perfect
from fairbench.cohorts.cautions import cautions, counted
from fairbench.contract.records import Cohort
from fairbench.discovery.source_digest import source_digest
from fairbench.runner.planning.rows import Row
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.runner.training.stored import stored_details
from fairbench.support import cache


def task_notes(
    task: TaskPlan, rows: Mapping[str, Row], labels: np.ndarray, scores: Mapping[str, np.ndarray]
) -> list[str]:
    """`labels`, and each row's `scores`, are those of the tested examples."""
    notes = [*_stored(cautions, task), *counted(task.cohort)]
    if task.cohort.kind == "outcome" and any(is_near_perfect(labels, each) for each in scores.values()):
        notes.append(
            f"An AUROC of {100 * NEAR_PERFECT:.0f} or more is rare. It is carried by "
            f"{', '.join(_stored(carriers, task))}: check that each is known at the time of prediction."
        )
    for label, row in rows.items():
        tuned = [stored_details(cell) for cell in row.cells if cell.tuning]
        if failed := [error for details in tuned for error in details["failed_trials"]]:
            errors = ", ".join(sorted(set(failed)))
            notes.append(
                f"Tuning trials of {label} that failed and were passed over: {len(failed)} ({errors})."
            )
    return notes


def _stored(find: Callable[[Cohort], list[str]], task: TaskPlan) -> list[str]:
    def build(folder: Path) -> None:
        (folder / "found.json").write_text(json.dumps(find(task.cohort)))

    key = cache.digest(task.fingerprint, find.__name__, source_digest(find.__module__))
    return json.loads((cache.entry("scores", key, build) / "found.json").read_bytes())
