"""A short run of the simulation. The bounds allow for its few trials; the full run is in the manual."""

import numpy as np
import pytest

import fairbench
from tests.fairbench.scoring.calibration import DESIGNS, measure


def mean_of(shares, kind):
    return np.mean([share for name, share in shares.items() if name.startswith(kind)])


@pytest.mark.parametrize(
    "name",
    [
        "860 patients, 6% prevalence",
        "Rows, correlation and base rate differ by group",
        "Attributes change between rows",
    ],
)
def test_false_alarms_and_coverage(name):
    shares = measure(DESIGNS[name], trials=100, resamples=199, sizes=["large"])
    assert 0.02 <= mean_of(shares, "alarm") <= 0.08
    assert shares["auroc"] >= 0.9
    assert min(share for key, share in shares.items() if key.startswith(("zero", "large"))) >= 0.9
    assert shares["found large eo"] > 0.3


def test_the_simulators_planted_bias_is_found():
    settings = {"dataset.patients": 4000, "dataset.bias": 1, "prepare.modalities": "demographics,static"}
    report = fairbench.run("logistic", "mimic4-simulated", folds=2, set=settings, jobs=1)
    race = report.results[0].scores.metrics["eo"].by_attribute["race"]
    assert race.p_value < 0.01 and race.low > race.chance
