from dataclasses import replace

import numpy as np
import pytest

from fairbench import OperatingPoint
from fairbench.cohorts.storage import read_fingerprint, write_cohort
from fairbench.runner.decisions import cross_fitting_for, decide
from fairbench.runner.planning.plan import Plan
from fairbench.runner.training.fitting import fit_cell
from fairbench.runner.training.fold_data import fold_data
from fairbench.runner.training.stored import stored_arrays
from fairbench.study import build_study

every_split = pytest.mark.parametrize("split", ["folds", "site", "time", "given"])


def first_cell(method, **options):
    plan = Plan(build_study(method=method, dataset="toy", **options))
    return plan.rows["toy/sick"][0].cells[0], plan.registry


def on_cohort(cell, cohort, folder):
    """The same cell, on the same stored split, of a changed cohort."""
    if not folder.exists():
        write_cohort(cohort, folder)
    reads = {name: on_cohort(other, cohort, folder) for name, other in cell.reads.items()}
    return cell.model_copy(
        update={"cohort_folder": folder, "fingerprint": read_fingerprint(folder), "reads": reads}
    )


def fit(cell, registry):
    for other in cell.dependencies():
        fit(other, registry)
    return fit_cell(cell, registry, "cpu")


def with_wild_rows(cohort, rows):
    """Every input of these rows changed, with new categories and values far out of range."""
    records = cohort.records.take(np.arange(len(cohort)))
    records.series.values[rows] = 1e4
    records.static.loc[rows, ["marker", "kind"]] = [-1e4, "never seen"]
    records.demographics.loc[rows, ["race", "age"]] = ["C", 19]
    for row in rows:
        records.notes[row] = f"Entirely another note, number {row}."
    return replace(cohort, records=records)


def test_test_rows_change_nothing_that_is_fitted(toy):
    cell, registry = first_cell("fairehr_clp", set={"dataset.notes": True})
    changed = on_cohort(cell, with_wild_rows(cell.cohort(), cell.examples().test), toy.folder / "changed")
    before, after = (fold_data(each, registry, "cpu") for each in (cell, changed))
    for part in (
        lambda data: data.train.inputs,
        lambda data: data.validation.inputs,
        lambda data: data.counterparts,
    ):
        assert len(part(before.training).blocks()) == 5
        np.testing.assert_array_equal(part(before.training).matrix(), part(after.training).matrix())
    assert before.quality["ehr_gan"] == after.quality["ehr_gan"]
    assert not np.array_equal(before.test.matrix(), after.test.matrix())


def test_validation_rows_change_no_training_input(toy):
    cell, registry = first_cell("ridge", set={"dataset.notes": True})
    changed = on_cohort(
        cell, with_wild_rows(cell.cohort(), cell.examples().validation), toy.folder / "changed"
    )
    before, after = (fold_data(each, registry, "cpu") for each in (cell, changed))
    np.testing.assert_array_equal(before.training.train.inputs.matrix(), after.training.train.inputs.matrix())
    np.testing.assert_array_equal(before.test.matrix(), after.test.matrix())


@pytest.mark.parametrize(
    ("method", "split"),
    [
        ("fairehr_clp", "folds"),
        *(("group_thresholds", split) for split in ("folds", "site", "time", "given")),
    ],
)
def test_test_labels_change_no_score_or_decision(toy, method, split):
    cell, registry = first_cell(method, split=split)
    cohort = cell.cohort()
    labels = cohort.labels.copy()
    labels[cell.examples().test] ^= 1
    flipped = on_cohort(cell, replace(cohort, labels=labels), toy.folder / "flipped")
    assert fit(cell, registry) != fit(flipped, registry)
    for rule in ("prevalence", "f1", "sensitivity=0.8") if cell.reads else ("prevalence",):
        point = OperatingPoint.parse(rule)
        for inner in (*cross_fitting_for(cell, point), *cross_fitting_for(flipped, point)):
            fit(inner, registry)
        before, after = (decide(each, point, 1).arrays for each in (cell, flipped))
        for name in ("scores", "decisions", "swapped"):
            np.testing.assert_array_equal(before[name], after[name])


@every_split
def test_test_rows_change_no_other_patients_score(toy, split):
    cell, registry = first_cell("ridge", split=split, set={"dataset.notes": True})
    cohort, test = cell.cohort(), cell.examples().test
    wild = cohort.patients[test] < np.median(cohort.patients[test])
    changed = on_cohort(cell, with_wild_rows(cohort, test[wild]), toy.folder / "changed")
    for each in (cell, changed):
        fit(each, registry)
    before, after = (stored_arrays(each)["scores"] for each in (cell, changed))
    np.testing.assert_allclose(before[~wild], after[~wild], rtol=1e-6)
    assert (before[wild] != after[wild]).all()


def test_cross_fitted_scores_come_from_copies_that_never_saw_the_patient(toy):
    cell, registry = first_cell("group_thresholds", set={"group_thresholds.base": "ridge"})
    fit(cell, registry)
    given = fold_data(cell, registry, "cpu").training.train
    assert not given.inputs.blocks()
    for share, inner in enumerate(cell.reads["ridge"].inner_cells(3)):
        data, held_out = fold_data(inner, registry, "cpu"), cell.shares(3) == share
        assert set(data.training.train.patients) == set(given.patients) - set(given.patients[held_out])
        model = inner.method.build(registry)
        model.fit(data.training)
        np.testing.assert_allclose(
            given.inputs.scores["ridge"][held_out], model.predict(data.test), rtol=1e-6
        )


def test_a_method_gets_only_what_it_declares(toy):
    cell, registry = first_cell("ridge", set={"dataset.notes": True})
    data = fold_data(cell, registry, "cpu")
    assert (data.test.attributes, data.test.raw, data.training.counterparts) == (None, None, None)
    greedy = cell.model_copy(update={"needs": replace(cell.needs, raw_records=True)})
    raw = fold_data(greedy, registry, "cpu").test.raw
    assert raw.attributes.shape[1] == 0
    assert not raw.patient_ids.any()
    assert not any(cue in note for note in raw.notes for cue in ("She", "white", "woman"))


def test_swapping_changes_demographics_alone(toy):
    data = fold_data(*first_cell("ridge"), "cpu")
    real, swapped = data.test.blocks(), data.swapped.blocks()
    assert (real.pop("demographics") != swapped.pop("demographics")).all()
    assert all(np.array_equal(real[name], swapped[name]) for name in real)
