import numpy as np
import pandas as pd
import pytest

from fairbench import MATCH, MISMATCH, UNKNOWN
from fairbench.discovery.registry import installed
from tests.fairbench.scoring.cohorts import levels


@pytest.fixture
def simulate(tmp_path_factory):
    def simulate_and_load(**values):
        plugin, folder = installed().dataset("stroke_trials-simulated"), tmp_path_factory.mktemp("ward")
        settings = plugin.settings(**values)
        plugin.simulate(settings, folder)
        return plugin.factory(settings).load(folder)["matching"]

    return simulate_and_load


def labels_of(cohort, text):
    return cohort.labels[cohort.criterion == cohort.criteria.table["text"].tolist().index(text)]


@pytest.mark.parametrize(
    "values", [{}, *({"patients": 20, "bias": 1, "simulation_seed": n} for n in range(4))]
)
def test_every_trial_has_eligible_and_ineligible_patients(simulate, values):
    cohort = simulate(**values)
    truth, _ = levels(cohort, cohort.record, np.eye(3)[cohort.labels], cohort.labels)["trial"]
    eligible = truth.labels.reshape(values.get("patients", 825), 6)
    assert eligible.any(0).all() and not eligible.all(0).any()


def test_labels_follow_from_the_record_that_is_read_back(simulate):
    cohort = simulate()
    score, codes = cohort.records.static["nihss"], cohort.records.codes
    expected = np.select([score.isna(), score.between(8, 20)], [UNKNOWN, MATCH], MISMATCH)
    assert labels_of(cohort, "Stable NIH Stroke Scale score of 8 to 20").tolist() == expected.tolist()

    def has(description):
        return np.isin(np.arange(825), codes["record"][codes["level_3"] == description])

    expected = np.select([has("Oral anticoagulants"), has("Medication history")], [MATCH, MISMATCH], UNKNOWN)
    assert labels_of(cohort, "Taking an oral anticoagulant").tolist() == expected.tolist()
    assert set(expected) == {MATCH, MISMATCH, UNKNOWN}


def test_the_skew_can_be_turned_off(simulate):
    def gaps(bias):
        records = simulate(patients=4000, bias=bias).records
        figures = pd.DataFrame(
            {"silent": records.static["nihss"].isna(), "delay": records.static["hours_since_onset"]}
        )
        by_race = figures.groupby(records.attributes["race"]).mean()
        return by_race.loc["Black"] - by_race.loc["White"]

    assert (gaps(0).abs() < [0.02, 1.5]).all()
    assert (gaps(1) > [0.2, 7]).all()


def test_the_seed_decides_the_patients(simulate):
    first, again, other = (simulate(patients=40, simulation_seed=seed).labels.tolist() for seed in (0, 0, 1))
    assert first == again != other
