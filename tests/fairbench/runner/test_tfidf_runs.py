"""`prepare.encoder=tfidf` in whole runs."""

import subprocess
import sys

import numpy as np
import pytest

from fairbench import UserError
from fairbench.runner.training.fold_data import fold_data
from fairbench.text import embed_tokens
from tests.fairbench.runner.test_leakage import first_cell, on_cohort, with_wild_rows

SETTINGS = {"dataset.notes": True, "prepare.encoder": "tfidf", "prepare.modalities": "demographics,notes"}


def test_held_out_notes_change_no_training_input_or_counterpart(toy):
    cell, registry = first_cell("fairehr_clp", set=SETTINGS)
    held_out = np.concatenate([cell.examples().test, cell.examples().validation])
    changed = on_cohort(cell, with_wild_rows(cell.cohort(), held_out), toy.folder / "changed")
    before, after = (fold_data(each, registry, "cpu").training for each in (cell, changed))
    assert before.train.inputs.notes.any()
    assert before.counterparts.notes.shape == before.train.inputs.notes.shape
    np.testing.assert_array_equal(before.train.inputs.notes, after.train.inputs.notes)
    np.testing.assert_array_equal(before.counterparts.notes, after.counterparts.notes)


def test_test_notes_change_no_other_patients_vector_in_outer_or_inner_cells(toy):
    cell, registry = first_cell("ridge", set=SETTINGS)
    changed = on_cohort(cell, with_wild_rows(cell.cohort(), cell.examples().test[:9]), toy.folder / "changed")
    for inner, rewritten in ((None, 9), ((0, 3), 0)):
        before, after = (fold_data(each.with_inner(inner), registry, "cpu").test for each in (cell, changed))
        assert np.flatnonzero((before.notes != after.notes).any(axis=1)).tolist() == list(range(rewritten))


def test_it_needs_no_model_library(toy):
    script = (
        f"import sys, fairbench as fb; fb.run(method='ridge', dataset='toy', jobs=1, set={SETTINGS});"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_it_is_refused_where_a_pretrained_model_is_needed():
    with pytest.raises(UserError, match="pretrained model is needed"):
        embed_tokens(["pain"], "tfidf", "cpu")
