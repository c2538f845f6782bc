"""A report with the tables that only a run has."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fairbench.results.report import Report
from fairbench.support.tables import Format, Table, render

RUN_DETAILS = ("criteria", "generators")


@dataclass(repr=False)
class RunReport(Report):
    criteria: list[Table] = field(default_factory=list)

    def render(self, format: Format | Literal["html"] = "text", details: str | Sequence[str] = ()) -> str:
        names = [name.strip() for name in details.split(",")] if isinstance(details, str) else details
        shared = super().render(format, [name for name in names if name not in RUN_DETAILS])
        own = self.criteria * ("criteria" in names) + [self._generator_table()] * ("generators" in names)
        if not own:
            return shared
        if format == "json":
            return json.dumps(json.loads(shared) | json.loads(render(own, format)), indent=2)
        return f"{shared}\n\n{render(own, format)}"

    def _generator_table(self) -> Table:
        rows = dict.fromkeys(
            (result.dataset, result.task, generator, check, value)
            for result in self.results
            if result.run
            for generator, checks in result.run.quality.items()
            for check, value in checks.items()
        )
        header = ["Dataset", "Task", "Generator", "Check", "Value"]
        return Table("The generators' own checks, averaged over folds", header, list(rows))
