from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from fairbench.discovery.registry import installed
from fairbench_plugins.datasets.simulation import patients
from fairbench_plugins.datasets.simulation.people import draw_people
from tests.plugins.datasets.hospital.sources import labels, load

LAYOUTS = ("mimic4", "mimic3", "starr")


def simulate(name, folder, **settings):
    plugin = installed().dataset(f"{name}-simulated")
    plugin.simulate(plugin.settings(**settings), folder)
    return folder


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: simulate(name, tmp_path_factory.mktemp(name)) for name in LAYOUTS}


@pytest.fixture(scope="module")
def cohorts(folders):
    return {name: load(f"{name}-simulated", folder) for name, folder in folders.items()}


@pytest.mark.parametrize("name", ["mimic3", "starr"])
def test_the_three_layouts_hold_the_same_patients(folders, cohorts, name):
    coded = load("mimic4", folders["mimic4"], assessments=False)
    for task, cohort in cohorts[name].items():
        assert labels(cohort) == labels(coded[task])
    records, expected = cohorts[name]["oud"].records, coded["oud"].records
    pd.testing.assert_frame_equal(records.attributes, expected.attributes)
    assert records.notes == expected.notes
    # MIMIC hides ages over 89.
    ages = [each.demographics["age"].clip(upper=90) for each in (records, expected)]
    assert ages[0].tolist() == ages[1].tolist()
    shared = set(records.series.variables) & set(expected.series.variables)
    assert len(shared) == {"mimic3": 27, "starr": 18}[name]
    for variable in shared:
        values = [
            each.series.values[..., each.series.variables.index(variable)] for each in (records, expected)
        ]
        np.testing.assert_allclose(*values, rtol=1e-6)


@pytest.mark.parametrize("name", LAYOUTS)
def test_most_patients_pass_and_each_filter_drops_some(cohorts, name):
    cohort = cohorts[name]["readmission"]
    remaining = [step.remaining for step in cohort.flow if "export ends" not in step.description]
    assert all(before > after > 1600 for before, after in pairwise(remaining))
    assert cohort.counts["Impossible values dropped: heart_rate"] > 0
    assert cohort.release.startswith("Simulated")


def test_notes_are_varied_and_never_the_later_ones(cohorts):
    notes = cohorts["mimic4"]["oud"].records.notes
    written = [note for note in notes if note]
    assert 0.85 * len(notes) < len(set(written)) <= len(written) < len(notes)
    assert any("White blood cell" in note and "Black" in note for note in written)
    assert not any("Hospital course" in note for note in written)


@pytest.mark.parametrize("task", ["delirium", "incident_delirium", "oud", "readmission"])
def test_tasks_are_learnable_but_noisy_and_each_modality_adds(cohorts, task):
    cohort = cohorts["mimic4"][task]
    records = cohort.records.take(cohort.record)
    series = pd.DataFrame(np.ma.masked_invalid(records.series.values).mean(axis=1).filled(np.nan))
    frames = pd.get_dummies(records.demographics, dtype=float), series
    blocks = [((frame - frame.mean()) / frame.std()).fillna(0).to_numpy() for frame in frames]
    blocks.append(3 * TfidfVectorizer(min_df=30).fit_transform(records.notes).toarray())

    def auroc(chosen):
        model = LogisticRegression(C=0.1)
        scores = cross_val_predict(model, np.hstack(chosen), cohort.labels, method="decision_function")
        return roc_auc_score(cohort.labels, scores)

    everything = auroc(blocks)
    assert 0.7 < everything < 0.92
    for left_out in range(3):
        assert auroc(blocks[:left_out] + blocks[left_out + 1 :]) < everything - 0.01


def test_the_bias_removes_only_one_groups_records():
    fair, biased = (draw_people(np.arange(40_000), bias, np.random.default_rng(0)) for bias in (0, 0.5))
    group = fair["origin"] == "Black"
    pd.testing.assert_frame_equal(fair[~group], biased[~group])
    for outcome in ("delirium", "oud", "returns"):
        assert fair.loc[group, outcome].mean() == pytest.approx(fair.loc[~group, outcome].mean(), abs=0.015)
        assert biased.loc[group, outcome].sum() / fair.loc[group, outcome].sum() == pytest.approx(
            0.6, abs=0.05
        )


@pytest.mark.parametrize(("bias", "low", "high"), [(0, -0.05, 0.05), (0.5, 0.15, 0.5)])
def test_the_bias_opens_a_gap_in_an_ordinary_model(bias, low, high):
    people = draw_people(np.arange(40_000), bias, np.random.default_rng(0))
    group = people["origin"] == "Black"
    inputs = people[["shock", "infection", "sedation", "confusion"]].assign(
        age=people["age"] / 10, group=group
    )
    scores = cross_val_predict(LogisticRegression(), inputs, people["delirium"], cv=2, method="predict_proba")
    found = pd.Series(scores[:, 1] > 0.5)[people["delirium"]]
    assert low < found[~group].mean() - found[group].mean() < high


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_same_settings_write_the_same_bytes_in_several_batches(tmp_path, monkeypatch, name):
    monkeypatch.setattr(patients, "BATCH", 19)

    def contents(folder, **settings):
        simulate(name, tmp_path / folder, patients=20, **settings)
        return [path.read_bytes() for path in sorted((tmp_path / folder).rglob("*.gz"))]

    assert contents("first") == contents("again") != contents("other", simulation_seed=1)
    assert load(name, tmp_path / "first")["oud"].flow[0].remaining == 20
