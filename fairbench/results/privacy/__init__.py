"""Hides counts from 1 to 10, and whatever would give them away. docs/privacy.md explains the rules."""

from fairbench.results.privacy.cells import SMALL_GROUPS
from fairbench.results.privacy.cohort import publish_cohort
from fairbench.results.privacy.inspection import exposure, hides_something
from fairbench.results.privacy.scores import publish_scores
from fairbench.results.schema import Result
from fairbench.support.errors import UserError

__all__ = ["SMALL_GROUPS", "exposure", "publish"]


def publish(result: Result) -> Result:
    """The form of an exact result that may leave the machine."""
    if hides_something(result):
        # Without the exact counts the rules cannot be applied again, only verified.
        if found := exposure(result):
            raise UserError(f"This partly hidden result shows {found}. Write the result of the run itself.")
        return result
    cohort = result.cohort
    scores = publish_scores(result.scores, cohort)
    return result.model_copy(update={"cohort": cohort and publish_cohort(cohort), "scores": scores})
