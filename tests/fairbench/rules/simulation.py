"""Measures the true gap that fitted offsets leave, on scores whose distribution is known.

The full run, whose figures are in the manual: python -m tests.fairbench.rules.simulation
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

from fairbench import share_threshold
from fairbench.rules import DEFAULT_WEIGHT, OffsetProblem
from fairbench.support import tables
from tests.fairbench.scoring.verdicts import BIAS, EVENTS, OTHERS, SEPARATION, SHARES, pairwise, points

NONE = np.zeros(len(SHARES))
SCENARIOS = {
    "Fair": (NONE, NONE, NONE),
    "Fair, base rates differ": (NONE, NONE, np.array([0, 0.6, -0.5, 0.4, -0.4])),
    "Two groups' scores are too low": (BIAS, NONE, NONE),
    "Only their positives' scores are too low": (NONE, BIAS, NONE),
}
"""By group: what is added to all its scores, to its positives' scores, and to the log of its base rate."""


def true_rates(scenario, offsets, threshold):
    """Each group's true and false positive rates."""
    everyone, positives, _ = scenario
    return ndtr(np.array([SEPARATION + positives, NONE]) + everyone + offsets - threshold)


def measure(scenario, trials, weight=DEFAULT_WEIGHT, target="eo"):
    """The mean true TPR gap, EO and sensitivity, for one threshold, one for each group, and joint offsets."""
    everyone, positives, base = scenario
    prevalence, seen = np.exp(base) * EVENTS / (EVENTS + OTHERS), []
    classes = SHARES * np.array([prevalence, 1 - prevalence])
    for trial in range(trials):
        random = np.random.default_rng([trial, 12])
        group = random.choice(len(SHARES), EVENTS + OTHERS, p=SHARES)
        labels = (random.random(len(group)) < prevalence[group]).astype(int)
        scores = (SEPARATION + positives[group]) * labels + everyone[group] + random.normal(size=len(group))
        threshold, frame = share_threshold(scores, labels.mean()), pd.DataFrame({"race": group.astype(str)})
        sensitivity = np.mean(scores[labels == 1] >= threshold)
        own = [np.quantile(scores[(labels == 1) & (group == g)], 1 - sensitivity) for g in range(len(SHARES))]
        problem = OffsetProblem(scores, labels, frame, np.arange(len(group)), threshold, target)
        joint = problem.solve(weight).of(pd.DataFrame({"race": list("01234")}))
        figures = []
        for offsets in (NONE, -np.array(own), joint):
            cut = brentq(
                lambda t, o=offsets: np.sum(classes * true_rates(scenario, o, t)) - classes[0].sum(), -9, 9
            )
            tpr, fpr = true_rates(scenario, offsets, cut)
            figures.append(
                [pairwise(tpr), (pairwise(tpr) + pairwise(fpr)) / 2, classes[0] @ tpr / classes[0].sum()]
            )
        seen.append(figures)
    return np.mean(seen, axis=0)


if __name__ == "__main__":
    rows = [
        [name, rule, *points(*figures)]
        for name, scenario in SCENARIOS.items()
        for rule, figures in zip(
            ("One threshold", "One per group", "Joint"), measure(scenario, 500), strict=True
        )
    ]
    print(
        tables.render(
            [tables.Table("", ["Scores", "Rule", "TPR gap", "EO", "Sensitivity"], rows)], "markdown"
        )
    )
