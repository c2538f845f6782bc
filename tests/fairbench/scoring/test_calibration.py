"""A short run of the simulation. The bounds allow for its few trials; the full run is in the manual."""

import numpy as np
import pytest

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
