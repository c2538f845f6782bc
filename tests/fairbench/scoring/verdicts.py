"""Measures how often the verdicts are right, on simulated cohorts whose truth is known.

The full run, whose figures are in docs/statistics.md: python -m tests.fairbench.scoring.verdicts
"""

import argparse
from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from fairbench.scoring import Outcomes, Predictions, compare, score
from fairbench.support import tables
from tests.fairbench.scoring import calibration
from tests.fairbench.scoring.cohorts import built_in

SHARES = np.array([0.6, 0.2, 0.1, 0.06, 0.04])
EVENTS, OTHERS, SEPARATION = 1100, 4400, 1.0
BIAS = np.array([0, -0.6, 0, -0.4, 0])
"""What a biased model adds to each group's scores, in standard deviations."""
METRICS = built_in()


def only(*names):
    return {name: METRICS[name] for name in names}


def pairwise(rates):
    return np.mean([abs(one - other) for one, other in combinations(rates, 2)])


def cohort(random, bias):
    labels = np.repeat([1, 0], [EVENTS, OTHERS])
    group = random.choice(len(SHARES), len(labels), p=SHARES)
    return labels, group, SEPARATION * labels + bias[group] + random.normal(size=len(labels))


def thresholds(labels, group, scores, by_group):
    """Those that flag 60% of the positives: of all, or of each group's."""
    if not by_group:
        return np.full(len(SHARES), np.quantile(scores[labels == 1], 0.4))
    return np.array([np.quantile(scores[(labels == 1) & (group == g)], 0.4) for g in range(len(SHARES))])


def cross_validated(random, bias, folds, **options):
    """For one threshold and for one per group: the scores, and the true gaps of the fitted rules."""
    labels, group, scores = cohort(random, bias)
    fold, earlier = np.arange(len(labels)) % folds, cohort(random, bias)
    outcomes = Outcomes(
        labels=labels, attributes=pd.DataFrame({"race": group}), patients=np.arange(len(labels)), folds=fold
    )
    for by_group in (False, True):
        training = [(labels[fold != f], group[fold != f], scores[fold != f]) for f in range(folds)]
        cuts = np.array([thresholds(*part, by_group) for part in (training if folds > 1 else [earlier])])
        tpr, fpr = (np.mean([pairwise(ndtr(mean + bias - cut)) for cut in cuts]) for mean in (SEPARATION, 0))
        predictions = Predictions(scores=scores, decisions=scores >= cuts[fold, group])
        found = score(outcomes, predictions, only("equal_opportunity", "eo"), **options)
        yield found.for_publication or found, {"equal_opportunity": tpr, "eo": (tpr + fpr) / 2}


def measure_excess(bias, folds, trials, **options):
    """Means over trials, by the rule and by what was measured."""
    seen = defaultdict(list)
    for trial in range(trials):
        rules = dict(
            zip(
                ("one", "each"),
                cross_validated(np.random.default_rng([trial, folds]), bias, folds, **options),
                strict=True,
            )
        )
        for rule, (scores, truth) in rules.items():
            gap = scores.metrics["equal_opportunity"]
            seen[rule, "truth"].append(truth["equal_opportunity"])
            seen[rule, "pooled"].append(gap.value - gap.chance)
            seen[rule, "excess"].append(gap.excess.value)
            for name, true_gap in truth.items():
                seen[rule, f"covers {name}"].append(calibration.covers(scores.metrics[name].excess, true_gap))
        comparison = compare({rule: scores for rule, (scores, _) in rules.items()}, "one")
        seen["each", "fairer"].append(comparison.beats("each", "one", "equal_opportunity"))
    return {key: np.mean(values) for key, values in seen.items()}


def measure_headline(design, tpr_gap, trials, **options):
    """How often the interval of the excess, averaged over two attributes, holds the truth."""
    covered, rates = [], calibration.true_rates(design, "eo", tpr_gap)
    for trial in range(trials):
        outcomes, (predictions,) = calibration.draw(design, rates, np.random.default_rng([trial, 6]))
        scores = score(outcomes, predictions, only("eo"), seed=trial, **options)
        parts = [
            getattr(part.excess, "value", None) is not None
            for part in scores.metrics["eo"].by_attribute.values()
        ]
        if parts[0]:
            truth = calibration.true_race_gap("eo", design, rates, scores) / sum(parts)
            covered.append(calibration.covers(scores.metrics["eo"].excess, truth))
    return np.mean(covered)


def measure_small_groups(trials, **options):
    """How often a 13-point gap beside four small groups is the one finding in sensitivity."""
    events, found, alone = np.array([1823, 383, 45, 35, 30, 14]), [], []
    group = np.concatenate([np.repeat(np.arange(6), events), np.repeat(np.arange(6), 3 * events)])
    labels = np.repeat([1, 0], [events.sum(), 3 * events.sum()])
    for trial in range(trials):
        random = np.random.default_rng([trial, 7])
        attributes = pd.DataFrame(
            {
                "race": group,
                "sex": random.integers(2, size=len(group)),
                "age": random.integers(6, size=len(group)),
            }
        )
        flagged = random.random(len(group)) < np.where(labels, np.where(group == 1, 0.59, 0.72), 0.2)
        outcomes = Outcomes(labels=labels, attributes=attributes, patients=np.arange(len(group)))
        scores = score(
            outcomes, Predictions(scores=flagged * 1.0, decisions=flagged), {}, seed=trial, **options
        )
        named = [
            f.group
            for f in (scores.for_publication or scores).findings
            if (f.attribute, f.rate) == ("race", "tpr")
        ]
        found.append("1" in named)
        alone.append(named == ["1"])
    return np.mean(found), np.mean(alone)


def measure_false_findings(design, trials, **options):
    """How often a model that is fair in every rate, with equal base rates, gets any finding."""
    rates, wrong = calibration.true_rates(design, "eo"), []
    for trial in range(trials):
        outcomes, (predictions,) = calibration.draw(design, rates, np.random.default_rng([trial, 8]))
        scores = score(outcomes, predictions, {}, seed=trial, **options)
        wrong.append(bool((scores.for_publication or scores).findings))
    return np.mean(wrong)


def measure_dominant(rows, trials, **options):
    """One of 1,000 patients holds this many rows: how often a fair model is tested, and wrongly starred."""
    patients, tested, starred = np.append(np.zeros(rows - 1, int), np.arange(1000)), [], []
    for trial in range(trials):
        random = np.random.default_rng([trial, 9])

        def noise(random=random):
            return np.sqrt(0.5) * (random.normal(size=1000)[patients] + random.normal(size=len(patients)))

        labels = (noise() < ndtri(0.2)).astype(int)
        latent = 1.4 * labels - 0.85 + noise()
        attributes = pd.DataFrame(
            {name: random.choice(len(p), 1000, p=p)[patients] for name, p in calibration.SHARES.items()}
        )
        outcomes = Outcomes(labels=labels, attributes=attributes, patients=patients)
        scores = score(
            outcomes, Predictions(scores=expit(latent), decisions=latent > 0), only("eo"), **options
        )
        tested.append(not scores.dominated)
        starred.append([(scores.metrics["eo"].p_value or 1) <= 0.05, bool(scores.findings)])
    return np.mean(tested), *np.mean(starred, axis=0)


def measure_rare(events, folds, trials, truth=0.85, **options):
    """How often AUROC has an interval, and how often that holds the truth."""
    labels, covered = np.repeat([1, 0], [events, 600]), []
    attributes, patients = pd.DataFrame({"all": np.zeros(len(labels))}), np.arange(len(labels))
    outcomes = Outcomes(labels=labels, attributes=attributes, patients=patients, folds=patients % folds)
    for trial in range(trials):
        scores = np.sqrt(2) * ndtri(truth) * labels + np.random.default_rng([trial, 10]).normal(
            size=len(labels)
        )
        auroc = score(
            outcomes, Predictions(scores=scores, decisions=scores > 1), only("auroc"), seed=trial, **options
        ).metrics["auroc"]
        if auroc.low is not None:
            covered.append(calibration.covers(auroc, truth))
    return np.mean(covered) if covered else None


def measure_training(difference, wobble, trials, folds=5, repeats=1, **options):
    """How often two methods on 8,000 patients are told apart, if their true AUROCs differ by `difference`.

    Each fit's own AUROC is off by `wobble`, as a standard deviation. The methods' scores correlate at 0.9.
    """
    labels, apart = np.tile(np.repeat([1, 0], [1120, 6880]), repeats), []
    patients = np.arange(len(labels)) % 8000
    fold = np.arange(len(labels)) // 8000 * folds + patients % folds
    outcomes = Outcomes(
        labels=labels,
        attributes=pd.DataFrame({"sex": patients // 7 % 2}),
        patients=patients,
        folds=fold,
        repeats=repeats,
    )
    for trial in range(trials):
        random = np.random.default_rng([trial, 11])
        shared, rows = random.normal(size=8000)[patients], {}
        for name, auroc in {"first": 0.8, "second": 0.8 + difference}.items():
            separation = np.sqrt(2) * ndtri(auroc + wobble * random.normal(size=folds * repeats))[fold]
            scores = (
                separation * labels + np.sqrt(0.9) * shared + np.sqrt(0.1) * random.normal(size=len(labels))
            )
            rows[name] = score(
                outcomes, Predictions(scores=scores, decisions=scores > 1.3), only("auroc"), **options
            )
        apart.append(compare(rows, "first").differences[0].winner is not None)
    return np.mean(apart)


def measure_networks(cohorts, trainings=6):
    """How often two trainings of `erm` that differ only in their seeds are told apart, by metric."""
    from dataclasses import replace

    from fairbench import Training, share_threshold
    from tests.fairbench.nn.planted import fitted, planted_part

    apart = defaultdict(list)
    for number in range(cohorts):
        whole, rows = planted_part(2000, number), {}
        fold, tenth = whole.patients % 5, whole.patients // 5 % 10 == 0
        outcomes = Outcomes(
            labels=whole.labels, attributes=whole.attributes, patients=whole.patients, folds=fold
        )
        for seed in range(trainings):
            scores, decisions = np.empty(len(whole)), np.empty(len(whole), int)
            for tested in range(5):
                train, validation, test = (
                    np.flatnonzero(rows)
                    for rows in ((fold != tested) & ~tenth, (fold != tested) & tenth, fold == tested)
                )
                data = Training(train=whole.take(train), validation=whole.take(validation))
                model = fitted(
                    "erm",
                    replace(data, seed=1000 * number + 10 * seed + tested),
                    learning_rate=0.01,
                    averaging=0,
                )
                scores[test] = model.predict(whole.inputs.take(test))
                decisions[test] = scores[test] >= share_threshold(scores[test], whole.labels[train].mean())
            rows[seed] = score(
                outcomes, Predictions(scores=scores, decisions=decisions), only("auroc", "brier", "f1", "eo")
            )
        for one, other in combinations(rows.values(), 2):
            for difference in compare({"one": one, "other": other}).differences:
                apart[difference.metric].append(difference.winner is not None)
    return {metric: np.mean(verdicts) for metric, verdicts in apart.items()}


def points(*shares):
    return [None if share is None else f"{100 * share:.1f}" for share in shares]


def excess_table(trials, **options):
    rows = []
    for name, bias in {"Fair": 0 * BIAS, "Biased": BIAS}.items():
        for folds in (1, 5, 10):
            found = measure_excess(bias, folds, trials, **options)
            for rule, title in {"one": "One", "each": "Per group"}.items():
                figures = [found[rule, key] for key in ("truth", "pooled", "excess")]
                covered = min(found[rule, "covers eo"], found[rule, "covers equal_opportunity"])
                rows.append([name, folds, title, *points(*figures, covered, found.get((rule, "fairer")))])
    header = [
        "Scores",
        "Folds",
        "Thresholds",
        "True gap",
        "Pooled less chance",
        "Excess",
        "Covered",
        "Called fairer",
    ]
    return tables.Table("Excess", header, rows)


def findings_table(trials, **options):
    designs = {name: design for name, design in calibration.DESIGNS.items() if not design.uneven_base_rates}
    rows = [
        [name, *points(measure_false_findings(design, trials, **options))] for name, design in designs.items()
    ]
    found, alone = points(*measure_small_groups(trials, **options))
    return tables.Table(
        "Findings", ["Cohort", "Any finding"], rows, [f"The 13-point gap: found {found}, alone {alone}."]
    )


def headline_table(trials):
    gaps = (0, calibration.SMALL_TPR_GAP, calibration.LARGE_TPR_GAP)
    rows = [
        [name, *points(*(measure_headline(design, gap, trials) for gap in gaps))]
        for name, design in calibration.DESIGNS.items()
    ]
    return tables.Table("Coverage of the mean excess", ["Cohort", "Zero", "Small", "Large"], rows)


def training_table(trials):
    cases = [(5, 1), (5, 3), (1, 5)]
    rows = [
        [
            *points(difference, wobble),
            *points(*(measure_training(difference, wobble, trials, *case, resamples=200) for case in cases)),
        ]
        for difference, wobble in ((0, 0), (0, 0.005), (0, 0.02), (0.02, 0), (0.02, 0.005))
    ]
    return tables.Table(
        "Told apart", ["True difference", "Training noise", *(f"{f} x {r}" for f, r in cases)], rows
    )


def rare_table(trials):
    rows = [
        [events, *points(*(measure_rare(events, folds, trials) for folds in (1, 5)))]
        for events in (10, 11, 15, 25, 50)
    ]
    return tables.Table("Coverage of AUROC", ["Events", "1 fold", "5 folds"], rows)


def dominant_table(trials):
    rows = [[size, *points(*measure_dominant(size, trials))] for size in (30, 100, 250, 2000)]
    return tables.Table("One dominant patient", ["Rows", "Tested", "Starred", "Any finding"], rows)


def networks_table(trials):
    found = measure_networks(trials // 25)
    return tables.Table("Two trainings of erm told apart", list(found), [points(*found.values())])


STUDIES = {
    "excess": excess_table,
    "headline": headline_table,
    "findings": findings_table,
    "training": training_table,
    "networks": networks_table,
    "rare": rare_table,
    "dominant": dominant_table,
    "private-excess": lambda trials: excess_table(trials, private=True),
    "private-findings": lambda trials: findings_table(trials, private=True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), metavar="|".join(STUDIES))
    parser.add_argument("--trials", type=int, default=500)
    arguments = parser.parse_args()
    for study in arguments.studies:
        print(tables.render([STUDIES[study](arguments.trials)], "markdown"), end="\n\n", flush=True)
