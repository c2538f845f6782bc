from dataclasses import replace

import numpy as np
import pytest

from fairbench.cohorts.storage import read_fingerprint, write_cohort
from fairbench.runner.planning.plan import Plan
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.fitting import fit_cell, read_details
from fairbench.runner.training.fold_data import fold_data
from fairbench.study import build_study


def first_cell(method, **options):
    plan = Plan(build_study(method=method, dataset="toy", **options))
    return plan.tasks[0].rows[0].cells[0], plan.registry


def on_cohort(cell, cohort, folder):
    write_cohort(cohort, folder)
    return cell.model_copy(update={"cohort_folder": folder, "fingerprint": read_fingerprint(folder)})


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
    changed = on_cohort(cell, with_wild_rows(cell.cohort(), cell.split().test), toy.folder / "changed")
    before, after = (fold_data(each, registry, "cpu") for each in (cell, changed))
    for part in (
        lambda data: data.train.inputs,
        lambda data: data.validation.inputs,
        lambda data: data.counterparts,
    ):
        assert len(part(before.training).blocks()) == 5
        np.testing.assert_array_equal(part(before.training).matrix(), part(after.training).matrix())
    assert before.quality == after.quality
    assert not np.array_equal(before.test.matrix(), after.test.matrix())


def test_validation_rows_change_no_training_input(toy):
    cell, registry = first_cell("ridge", set={"dataset.notes": True})
    changed = on_cohort(cell, with_wild_rows(cell.cohort(), cell.split().validation), toy.folder / "changed")
    before, after = (fold_data(each, registry, "cpu") for each in (cell, changed))
    np.testing.assert_array_equal(before.training.train.inputs.matrix(), after.training.train.inputs.matrix())
    np.testing.assert_array_equal(before.test.matrix(), after.test.matrix())


@pytest.mark.parametrize("method", ["fairehr_clp", "group_thresholds"])
def test_test_labels_change_no_score_or_decision(toy, monkeypatch, method):
    cell, registry = first_cell(method)
    split, cohort = cell.split(), cell.cohort()
    # Folds are stratified on the label, so they are held as they were.
    monkeypatch.setattr(Cell, "split", lambda _: split)
    labels = cohort.labels.copy()
    labels[split.test] ^= 1
    flipped = on_cohort(cell, replace(cohort, labels=labels), toy.folder / "flipped")
    before, after = (fit_cell(each, registry, "cpu") for each in (cell, flipped))
    assert before != after
    assert read_details(before) == read_details(after)
    with np.load(before / "predictions.npz") as first, np.load(after / "predictions.npz") as second:
        for name in ("scores", "decisions", "swapped"):
            np.testing.assert_array_equal(first[name], second[name])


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
