"""`fairbench.audit`."""

from typing import Any

from fairbench.operations.audits.predictions import Audited
from fairbench.operations.audits.request import Request
from fairbench.results.report import Report
from fairbench.support.errors import UserError


def audit(data: Any, *, reference: str | None = None, **options: Any) -> Report:
    """Utility, gaps and findings for each score column. The options are those of `fairbench audit`.

    `label`, `score` and `attributes` name columns. They are required, unless a `dataset` supplies them, whose
    files are `source`. Without `patient`, each row is a patient of its own.

    A score at or above `threshold`, by default 0.5, is flagged; or else `operating_point` chooses a threshold
    for each column. Several score columns are compared as methods, against `reference` or else the first.
    """
    audited = Audited(data, request := Request(**options))
    reference = audited.reference(reference)
    results = [audited.result(column, audited.outcomes) for column in audited.scores]
    if absent := [
        name for name in audited.shown if name in audited.metrics.keys() - results[0].scores.metrics
    ]:
        raise UserError(
            f"The metric {absent[0]} needs the model itself, so only `fairbench run` can show it."
        )
    report = Report(results, reference, audited.shown, audited.notes)
    report.deliver(request.report, request.figures)
    return report
