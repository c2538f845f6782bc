"""The t-SNE of methods' representations, coloured by group."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from fairbench.contract.attributes import default_attribute
from fairbench.runner.executors.phases import execute
from fairbench.runner.planning.plan import Plan
from fairbench.runner.planning.provenance import row_label
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.runner.training.stored import stored_arrays
from fairbench.support.errors import RunError, UserError, unknown_name
from fairbench.support.writing import replacing

MOST_PATIENTS = 1000
PERPLEXITY = 30


def draw_projection(task_plans: Sequence[tuple[Plan, TaskPlan]], attribute: str | None, path: Path) -> None:
    """A panel for each row of these task_plans, which share one cohort."""
    plan, cohort = task_plans[0][0], task_plans[0][1].cohort
    attribute = attribute or default_attribute(cohort.records.attributes.columns)
    if attribute not in cohort.records.attributes:
        raise unknown_name("attribute", attribute, cohort.records.attributes)
    cells = {
        row_label(variant, row): row.cells[0].model_copy(update={"represent": True})
        for variant, planned in task_plans
        for row in variant.rows[planned.name]
    }
    for label, cell in cells.items():
        if not hasattr(cell.method.build(plan.registry), "represent"):
            raise UserError(f"{label} has no learned representation to project. Name a neural method.")
    if failures := execute(list(cells.values()), plan.study, plan.registry):
        raise RunError("\n".join(failures.values()))

    tested = next(iter(cells.values())).examples().test
    one_each = np.unique(cohort.patients[tested], return_index=True)[1]
    drawn = np.random.default_rng(plan.study.seed).permutation(one_each)[:MOST_PATIENTS]
    groups = cohort.attributes[attribute].iloc[tested[drawn]]
    with rc_context({"text.parse_math": False}), replacing(path, private=True) as partial:
        figure = Figure(figsize=(4.5 * len(cells) + 1.5, 4.8), layout="constrained")
        for axes, (label, cell) in zip(
            figure.subplots(1, len(cells), squeeze=False)[0], cells.items(), strict=True
        ):
            vectors = stored_arrays(cell)["representations"][drawn]
            perplexity = min(PERPLEXITY, (len(vectors) - 1) / 3)
            points = TSNE(perplexity=perplexity, random_state=plan.study.seed).fit_transform(vectors)
            # The largest group is drawn first, so that it hides no other.
            for group in groups.value_counts().index:
                axes.scatter(*points[groups == group].T, s=9, alpha=0.8, linewidths=0, label=group)
            axes.set(title=label, xticks=[], yticks=[])
        figure.suptitle(f"{task_plans[0][1].name}: t-SNE of {len(drawn):,} test patients")
        figure.legend(
            *axes.get_legend_handles_labels(), title=attribute, loc="outside right center", markerscale=2
        )
        figure.savefig(partial, dpi=130)
