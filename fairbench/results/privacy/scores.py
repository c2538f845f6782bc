"""The published form of one method's scores."""

from statistics import fmean
from typing import TypeVar

from fairbench.results.privacy.cells import Key, small
from fairbench.results.privacy.rates import COARSEST, RATES, STEPS, RateTable, step_for
from fairbench.results.schema import CohortSummary
from fairbench.scoring.resampling import STORED
from fairbench.scoring.scores import AttributeScore, Estimate, GroupScore, MetricScore, Scores

# These defaults read scores, not decisions. Any other metric is taken to tell of the confusion counts.
THRESHOLD_FREE = ("auroc", "auprc", "brier", "worst_auroc", "counterfactual")
BOUNDS = ("value", "low", "high")

E = TypeVar("E", bound=Estimate)


def publish_scores(scores: Scores, cohort: CohortSummary | None) -> Scores:
    """Simulated patients' counts are hidden like any others, but their metrics stay exact."""
    rates, simulated = RateTable(scores, cohort), bool(cohort and cohort.simulated)
    exact = {(group.attribute, group.group): group for group in scores.groups}
    groups = [
        _group(exact[key], rates) if key in exact else _nameless(key, rates) for key in rates.table.listed()
    ]
    metrics = {name: _without_small_name(metric, rates) for name, metric in scores.metrics.items()}
    if not simulated:
        metrics = {
            name: _gap(metric, rates) if metric.kind == "gap" else _overall(name, metric, rates)
            for name, metric in metrics.items()
        }
    threshold = None if _classes_small(rates) else scores.net_benefit_threshold
    scores = scores.model_copy(
        update={"groups": groups, "metrics": metrics, "net_benefit_threshold": threshold}
    )
    return scores if simulated or sum(rates.total[:4]) > STORED else _without_resamples(scores)


def _group(group: GroupScore, rates: RateTable) -> GroupScore:
    key = (group.attribute, group.group)
    if key not in rates.hidden:
        return group
    rows, events = rates.table.shown(key)
    # With no group's events left to show, knowing which fall below the limit could settle them.
    covered = not rates.table.hidden_events.issuperset(rates.table.attributes[group.attribute])
    tpr, fpr = _rounded_rate(group.tpr, key, 0, rates), _rounded_rate(group.fpr, key, 1, rates)
    return GroupScore(
        attribute=group.attribute,
        group=group.group,
        rows=rows,
        events=events,
        tpr=tpr,
        fpr=fpr,
        replicates={} if tpr is None or fpr is None else group.replicates,
        too_small_for=group.too_small_for if covered else [],
    )


def _nameless(key: Key, rates: RateTable) -> GroupScore:
    members = rates.table.nameless.intersection(rates.table.attributes[key[0]])
    left_out = [rate for rate in RATES if all(rate in rates.left_out[member] for member in members)]
    return GroupScore(attribute=key[0], group=key[1], rows=None, events=None, too_small_for=left_out)


def _rounded_rate(rate: float | None, key: Key, side: int, rates: RateTable) -> float | None:
    step, cells = rates.rate_steps.get(key[0]), rates.cells[key].sides()[side]
    if rate is None or step is None or not rates.blurs(cells):
        return None
    rounded = _round(rate, max(step, step_for(sum(cells)) or COARSEST))
    looks_small = small(rounded * sum(cells)) or small((1 - rounded) * sum(cells))
    return None if looks_small else rounded


def _without_small_name(metric: MetricScore, rates: RateTable) -> MetricScore:
    return (
        metric.model_copy(update={"worst_group": None})
        if metric.worst_group in rates.table.nameless
        else metric
    )


def _without_resamples(scores: Scores) -> Scores:
    """With as many resamples as rows, or a hash of so few labels, one could solve for each row."""
    content = scores.model_dump(
        exclude={
            "metrics": {"__all__": {"replicates": True, "by_attribute": {"__all__": {"replicates"}}}},
            "groups": {"__all__": {"replicates"}},
        }
    )
    return Scores(**content | {"pairing": None})


def _overall(name: str, metric: MetricScore, rates: RateTable) -> MetricScore:
    total = rates.total
    if _classes_small(rates):
        return _blurred(metric, None)
    errors = total.fn + total.fp + total.other_errors
    # Accuracy alone tells only how many decisions were wrong, not of which kind.
    telling = (errors, sum(total[:4]) - errors) if name == "accuracy" else total
    if name not in THRESHOLD_FREE and any(map(small, telling)):
        return _blurred(metric, step_for(min(total.tp + total.fn, total.fp + total.tn)))
    if metric.worst_group in rates.hidden:
        return _blurred(metric, STEPS[0] if name in THRESHOLD_FREE else None)
    return metric


def _gap(metric: MetricScore, rates: RateTable) -> MetricScore:
    defined = [name for name, score in metric.by_attribute.items() if score.value is not None]
    steps = {name: rates.gap_steps[name] for name in defined if name in rates.gap_steps}
    averaged = [name for name in defined if "*" not in name]
    protected = [name for name in averaged if name in steps]
    withheld = [name for name in protected if steps[name] is None]
    if len(withheld) == 1:
        # The mean would give back a lone withheld gap, so one more that cannot be recomputed goes with it.
        companions = [name for name in protected if name not in (*withheld, *rates.rate_steps)]
        withheld += companions[-1:]
        steps |= dict.fromkeys(withheld)
    by_attribute: dict[str, AttributeScore] = {
        name: _blurred(score, steps[name]).model_copy(update={"max_difference": None})
        if name in steps
        else score
        for name, score in metric.by_attribute.items()
    }
    if withheld:
        metric = _blurred(metric, COARSEST if len(withheld) > 1 else None)
    elif protected:
        # The exact mean would undo the rounding of its parts.
        metric = _moved(metric, fmean(by_attribute[name].value or 0 for name in averaged))
    return metric.model_copy(update={"by_attribute": by_attribute})


def _blurred(estimate: E, step: float | None) -> E:
    """Rounded to the step, or withheld if there is none."""
    if step is None:
        return estimate.model_copy(update=dict.fromkeys((*BOUNDS, "fold_sd", "p_value", "replicates")))
    figures = {
        name: _round(figure, step) for name in BOUNDS if (figure := getattr(estimate, name)) is not None
    }
    return estimate.model_copy(update=figures)


def _moved(estimate: E, value: float) -> E:
    """With another value, and an interval that is rounded and still holds it."""
    rounded = _blurred(estimate, STEPS[0])
    low = None if rounded.low is None else min(rounded.low, value)
    high = None if rounded.high is None else max(rounded.high, value)
    return estimate.model_copy(update={"value": value, "low": low, "high": high})


def _round(figure: float, step: float) -> float:
    return round(round(figure / step) * step, 3)


def _classes_small(rates: RateTable) -> bool:
    total = rates.total
    return small(total.tp + total.fn) or small(total.fp + total.tn)
