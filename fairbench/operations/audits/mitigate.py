"""`fairbench.mitigate`: fits a rule to any model's predictions, and tests it on patients held out."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench.contract.attributes import named_groups
from fairbench.contract.records import as_groups
from fairbench.contract.settings import expand_home, validate
from fairbench.files.ages import DECADES
from fairbench.operations.audits.predictions import Audited
from fairbench.operations.audits.request import Request
from fairbench.protocol.folds import patient_folds
from fairbench.results.mitigation import Mitigation, judge
from fairbench.results.schema import Result
from fairbench.results.section import Section
from fairbench.rules import DEFAULT_WEIGHT, OffsetProblem, Offsets, OffsetSettings
from fairbench.rules.rule import Column, Rule
from fairbench.support.errors import UserError
from fairbench.support.writing import require_output

# More parts would fit each rule on more patients, but tell a narrower gap from noise less often.
HALVES = 2
FEWEST_PATIENTS_OF_A_CLASS = 20
# Rows with one score and the same groups cross the threshold together. The share is of the alerts.
MOST_TIED_ROWS, MOST_TIED_SHARE = 10, 0.05


def mitigate(
    data: Any,
    *,
    target: str = "eo",
    weight: float = DEFAULT_WEIGHT,
    out: Path | str | None = None,
    **options: Any,
) -> Mitigation:
    """Fit offsets that narrow the gaps of one score column, at the same share flagged.

    The other options are those of `fairbench.audit`. The result's `rule` is what `fairbench.apply` takes, and
    it is written to `out` if that is given.
    """
    request = Request(**options)
    settings = validate("", OffsetSettings, {"target": target, "weight": weight})
    if out is not None:
        require_output(expand_home(out), "--out", (".json",), [data])
    if not request.resamples:
        raise UserError("Without resamples, a rule cannot be tested. Leave out --resamples 0.")
    audited = Audited(data, request)
    fitter = _Fitter(audited, settings)
    outcomes = audited.outcomes
    half = patient_folds(outcomes.layout.patient, outcomes.labels, HALVES, request.seed)
    decisions = np.empty(len(half), bool)
    for number in range(HALVES):
        tested = half == number
        decisions[tested] = fitter.fit(~tested).decisions(fitter.scores[tested], fitter.groups[tested])
    outcomes = replace(outcomes, folds=half)
    before, after = (_as_fitted(audited.result(fitter.column, outcomes, each)) for each in (None, decisions))
    after = after.model_copy(update=dict.fromkeys(("method", "label"), f"{fitter.column} with the rule"))
    verdict = judge(Section([before, after], before.label), settings.target)
    rule = (
        fitter.fit(np.ones(len(half), bool))
        if verdict.narrows
        else fitter.unchanged.with_offsets(Offsets({}))
    )
    rule = rule.model_copy(update={"evidence": verdict.evidence})
    report = Mitigation(
        [before, after],
        before.label,
        audited.shown,
        audited.notes,
        rule=rule,
        verdict=verdict,
        weight=settings.weight,
    )
    if out is not None:
        rule.write(out)
    report.deliver(request.report, request.figures)
    return report


def _as_fitted(result: Result) -> Result:
    """Without the figures of each half, so that tests ask about these rules and not about other fits.

    Two halves say next to nothing about how fits vary, and the final rule has the patients of both.
    """

    def without_folds(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if name != "by_fold"}

    return Result.model_validate(json.loads(result.model_dump_json(), object_hook=without_folds))


@dataclass
class _Fitter:
    audited: Audited
    settings: OffsetSettings

    def __post_init__(self) -> None:
        audited = self.audited
        if len(audited.scores) > 1:
            raise UserError(f"A rule is for one model. Give --score one of {', '.join(audited.scores)}.")
        ((self.column, self.scores),) = audited.scores.items()
        self._require_enough()
        attributes = as_groups(audited.outcomes.attributes)
        self.groups = pd.concat(
            [attributes, *(named_groups(name, attributes) for name in audited.intersections)], axis=1
        )
        self._require_fine_scores()
        merged = {name.casefold(): renames for name, renames in audited.grouping.groups.items()}
        self.unchanged = Rule(
            score=self.column,
            scale="log-odds" if audited.predictions[self.column].are_probabilities else "raw",
            threshold=audited.cuts[self.column],
            columns={
                name: Column(
                    age_bands=audited.grouping.age_bands or DECADES if name in audited.ages else (),
                    merged=merged.get(name.casefold(), {}),
                )
                for name in attributes
            },
        )

    def fit(self, rows: np.ndarray) -> Rule:
        rule, outcomes = self.unchanged, self.audited.outcomes
        problem = OffsetProblem(
            rule.on_scale(self.scores[rows]),
            outcomes.labels[rows],
            self.groups[rows],
            outcomes.layout.patient[rows],
            float(rule.on_scale(rule.threshold)),
            self.settings.target,
        )
        return rule.with_offsets(problem.solve(self.settings.weight))

    def _require_enough(self) -> None:
        outcomes, flagged = self.audited.outcomes, self.audited.predictions[self.column].decisions
        if flagged.all() or not flagged.any():
            raise UserError(
                f"This threshold flags {'every' if flagged.any() else 'no'} row, so there is nothing to "
                f"even out. {self.column} runs from {self.scores.min():.3g} to {self.scores.max():.3g}. "
                "Give the --threshold that you use, or --operating-point prevalence."
            )
        fewest = min(len(pd.unique(outcomes.layout.patient[outcomes.labels == label])) for label in (0, 1))
        if fewest < FEWEST_PATIENTS_OF_A_CLASS:
            raise UserError(
                f"Fitting and testing a rule needs at least {FEWEST_PATIENTS_OF_A_CLASS} patients with the "
                "outcome and as many without. Gather more, or use `fairbench audit` alone."
            )

    def _require_fine_scores(self) -> None:
        flagged = self.audited.predictions[self.column].decisions.astype(bool)
        for score in (self.scores[flagged].min(), self.scores[~flagged].max()):
            tied = self.groups[self.scores == score].value_counts().max()
            if tied > max(MOST_TIED_ROWS, MOST_TIED_SHARE * flagged.sum()):
                raise UserError(
                    f"{self.column} has too few values near the threshold: {tied:,} rows share their groups "
                    f"and the score {score:g}, beside {flagged.sum():,} alerts. An offset would move them "
                    "all at once, so no rule could keep the number of alerts. Give an unrounded risk, or "
                    "fit one to the score's parts with `fairbench run --dataset table --method "
                    "joint_thresholds`."
                )
