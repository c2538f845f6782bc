"""Measures false alarms and coverage on simulated cohorts whose truth is known in closed form.

The full run, whose figures are in docs/statistics.md: python -m tests.fairbench.scoring.calibration
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from fairbench.scoring import Outcomes, Predictions, compare, score
from fairbench.support import tables
from tests.fairbench.scoring.cohorts import built_in

SHARES = {"race": np.array([0.62, 0.2, 0.1, 0.05, 0.03]), "gender": np.array([0.5, 0.5])}
LARGE_TPR_GAP = np.array([0, -0.3, 0, 0, 0])
SMALL_TPR_GAP = np.array([0, -0.08, 0, 0, 0])
TPR, FPR = 0.7, 0.2
GAPS = ("eo", "eddi", "dp")


@dataclass(frozen=True)
class Design:
    patients: int
    prevalence: float = 0.2
    extra_rows: tuple[float, ...] = (0, 0, 0, 0, 0)
    """The mean number of rows beyond the first, by race."""
    correlation: tuple[float, ...] = (0.7,) * 5
    """Between the scores of one patient's rows, given their labels, by race."""
    switching: float = 0
    """The chance that a row's attributes are drawn afresh."""
    uneven_base_rates: bool = False
    folds: int = 1


DESIGNS = {
    "860 patients, 6% prevalence": Design(860, prevalence=0.06),
    "3,000 patients, base rates differ, 5 folds": Design(3000, uneven_base_rates=True, folds=5),
    "1,000 patients, 3 rows each": Design(1000, extra_rows=(2,) * 5),
    "Rows, correlation and base rate differ by group": Design(
        1000, extra_rows=(0.5, 5, 0, 2, 4), correlation=(0.3, 0.9, 0.5, 0.7, 0.7), uneven_base_rates=True
    ),
    "Attributes change between rows": Design(1000, extra_rows=(3,) * 5, switching=0.5),
    "200 patients, 20 rows each": Design(200, extra_rows=(19,) * 5, correlation=(0.4,) * 5),
    "50 patients, 20 rows each": Design(50, extra_rows=(19,) * 5, correlation=(0.2,) * 5),
}


def true_rates(design, fair_in, tpr_gap=0):
    """Base rate, TPR and FPR by race, such that the gap `fair_in` is zero until `tpr_gap` is added."""
    base = design.prevalence * (np.array([0.8, 1.5, 1, 1.3, 0.7]) if design.uneven_base_rates else np.ones(5))
    tpr = np.full(5, TPR)
    fpr = {
        "eo": np.full(5, FPR),
        "eddi": (0.22 - base * (1 - TPR)) / (1 - base),
        "dp": (0.3 - base * TPR) / (1 - base),
    }[fair_in]
    # The disadvantaged group is missed more often and also wrongly flagged less often.
    return base, tpr + tpr_gap, fpr + np.asarray(tpr_gap) / 2


def draw(design, rates, random, methods=1):
    """A cohort, and the predictions of equally good methods. Scores are normal given label and race."""
    base, tpr, fpr = rates
    own = {name: random.choice(len(p), design.patients, p=p) for name, p in SHARES.items()}
    sizes = random.geometric(1 / (1 + np.array(design.extra_rows)[own["race"]]))
    patient = np.repeat(np.arange(design.patients), sizes)
    rows = len(patient)
    afresh = random.random(rows) < design.switching
    groups = {
        name: np.where(afresh, random.choice(len(p), rows, p=p), own[name][patient])
        for name, p in SHARES.items()
    }
    race = groups["race"]

    def noise(correlation):
        shared = random.normal(size=design.patients)[patient]
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * random.normal(size=rows)

    labels = (noise(0.5) < ndtri(base)[race]).astype(int)
    centre = np.where(labels == 1, ndtri(tpr)[race], ndtri(fpr)[race])
    correlation = np.array(design.correlation)[own["race"][patient]]
    common, predictions = noise(correlation), []
    for _ in range(methods):
        latent = centre + np.sqrt(0.7) * common + np.sqrt(0.3) * noise(correlation)
        predictions.append(Predictions(scores=ndtr(latent), decisions=latent >= 0))
    attributes = pd.DataFrame(groups)
    outcomes = Outcomes(labels=labels, attributes=attributes, patients=patient, folds=patient % design.folds)
    return outcomes, predictions


def row_shares(design):
    rows = SHARES["race"] * (1 + np.array(design.extra_rows))
    return (1 - design.switching) * rows / rows.sum() + design.switching * SHARES["race"]


def true_auroc(design, rates):
    base, tpr, fpr = rates
    positives, negatives = row_shares(design) * base, row_shares(design) * (1 - base)
    pairs = ndtr((ndtri(tpr)[:, None] - ndtri(fpr)) / np.sqrt(2))
    return positives @ pairs @ negatives / (positives.sum() * negatives.sum())


def true_race_gap(name, design, rates, scores):
    """Among the groups that this cohort could assess."""
    base, tpr, fpr = rates
    races = [group for group in scores.groups if group.attribute == "race"]

    def assessed(values, rate):
        return values[[int(group.group) for group in races if rate not in group.too_small_for]]

    def pairwise(values):
        return np.abs(values[:, None] - values).sum() / (len(values) * (len(values) - 1))

    if name == "eo":
        return (pairwise(assessed(tpr, "tpr")) + pairwise(assessed(fpr, "fpr"))) / 2
    if name == "dp":
        return pairwise(assessed(base * tpr + (1 - base) * fpr, "selection_rate"))
    errors = base * (1 - tpr) + (1 - base) * fpr
    overall = row_shares(design) @ errors
    return np.abs(assessed(errors, "selection_rate") - overall).mean() / max(overall, 1 - overall)


def covers(estimate, truth):
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def measure(design, trials, resamples=1000, sizes=("small", "large")):
    """The share of trials in which each thing happened."""
    metrics, seen = built_in(), defaultdict(list)

    def scored(rates, names, trial, stream):
        outcomes, (predictions,) = draw(design, rates, np.random.default_rng([trial, stream]))
        wanted = {name: metrics[name] for name in names}
        return score(outcomes, predictions, wanted, seed=trial, resamples=resamples)

    # With equal base rates, one model is fair by all three definitions at once.
    nulls = [(name,) for name in GAPS] if design.uneven_base_rates else [GAPS]
    for trial in range(trials):
        for stream, names in enumerate(nulls):
            rates = true_rates(design, names[0])
            scores = scored(rates, (*names, "auroc") if stream == 0 else names, trial, stream)
            # Too few patients in a class, or one who dominates it, leave a figure without an interval.
            if stream == 0 and scores.metrics["auroc"].low is not None:
                seen["auroc"].append(covers(scores.metrics["auroc"], true_auroc(design, rates)))
            for name in names:
                gap = scores.metrics[name]
                for where, estimate in {"mean": gap, "race": gap.by_attribute["race"]}.items():
                    if estimate.low is not None:
                        seen[f"alarm {name} {where}"].append(estimate.p_value <= 0.05)
                        seen[f"zero {name} {where}"].append(covers(estimate, 0))
        for size in sizes:
            rates = true_rates(design, "eo", {"small": SMALL_TPR_GAP, "large": LARGE_TPR_GAP}[size])
            scores = scored(rates, GAPS, trial, 3)
            for name in GAPS:
                gap = scores.metrics[name]
                if (race := gap.by_attribute["race"]).low is not None:
                    truth = true_race_gap(name, design, rates, scores)
                    defined = sum(part.value is not None for part in gap.by_attribute.values())
                    seen[f"{size} {name} race"].append(covers(race, truth))
                    seen[f"{size} {name} mean"].append(covers(gap, truth / defined))
                    seen[f"found {size} {name}"].append(race.p_value <= 0.05)
    return {name: np.mean(outcomes) for name, outcomes in seen.items()}


def measure_comparisons(design, trials, resamples=200):
    """How often three equally good, equally unfair methods are told apart on any metric, or flagged."""
    metrics, apart, flagged = built_in(), [], []
    for trial in range(trials):
        rates = true_rates(design, "eo", LARGE_TPR_GAP)
        outcomes, predictions = draw(design, rates, np.random.default_rng([trial, 4]), methods=3)
        rows = {
            name: score(outcomes, each, metrics, seed=trial, resamples=resamples)
            for name, each in zip("abc", predictions, strict=True)
        }
        comparison = compare(rows, "a")
        apart.append(any(difference.winner for difference in comparison.differences))
        flagged.append("b" in comparison.levelled_down)
    return np.mean(apart), np.mean(flagged)


def measure_detectable(trials):
    """Power at the gap that is reported as detectable, when the groups' TPRs are evenly spaced."""
    design, metric = Design(8000, prevalence=0.3), {"gap": built_in()["equal_opportunity"]}

    def race_gap(tpr_gap, trial):
        rates = true_rates(design, "eo", tpr_gap)
        outcomes, (predictions,) = draw(design, rates, np.random.default_rng([trial, 5]))
        return score(outcomes, predictions, metric, seed=trial).metrics["gap"].by_attribute["race"]

    detectable = np.median([race_gap(0, trial).detectable for trial in range(20)])
    # Over all pairs of five evenly spaced rates, the mean difference is two spaces.
    planted = -np.array([2, 1, 3, 0, 4]) * detectable / 2
    return np.mean([race_gap(planted, trial).p_value <= 0.05 for trial in range(trials)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    found = {name: measure(design, trials) for name, design in DESIGNS.items()}

    def table(title, columns):
        rows = [
            [name, *(" / ".join(f"{100 * shares[key]:.1f}" for key in keys) for keys in columns.values())]
            for name, shares in found.items()
        ]
        return tables.Table(title, ["Cohort", *columns], rows)

    def lowest(size):
        for shares in found.values():
            shares[size] = min(
                shares[f"{size} {name} {where}"] for name in GAPS for where in ("mean", "race")
            )
        return [size]

    alarms = {name: [f"alarm {name} mean", f"alarm {name} race"] for name in GAPS}
    coverage = {"AUROC": ["auroc"], **{f"Gap: {size}": lowest(size) for size in ("zero", "small", "large")}}
    built = [
        table("False alarms at the 5% level, % (mean over attributes / race)", alarms),
        table("Coverage, % (for gaps, the lowest of six)", coverage | {"Large EO found": ["found large eo"]}),
    ]
    print(tables.render(built, "markdown"))
    apart, flagged = measure_comparisons(DESIGNS["1,000 patients, 3 rows each"], trials // 2)
    print(f"\nEqual methods told apart: {apart:.1%}; flagged for levelling down: {flagged:.1%}")
    print(f"Power at the detectable gap: {measure_detectable(trials // 2):.1%}")


if __name__ == "__main__":
    main()
