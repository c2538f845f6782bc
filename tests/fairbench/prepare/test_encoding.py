import numpy as np
import pandas as pd
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from fairbench.prepare.encoding import NoteEncoder, SeriesImputer, TableEncoder
from fairbench.prepare.mice import Mice
from fairbench.prepare.scaling import Scaler


def with_gaps(values, share, rng):
    return np.where(rng.random(values.shape) < share, np.nan, values).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_one_step_agrees_with_scikit_learns_chained_equations(seed):
    rng = np.random.default_rng(seed)
    full = 0.7 * (rng.normal(size=(600, 1)) + rng.normal(size=(600, 5)))
    train, test = np.split(with_gaps(full, 0.25, rng), [500])
    peer = IterativeImputer(Ridge(), max_iter=30, initial_strategy="constant", imputation_order="roman")
    filled = Mice(train[:, None], rounds=30).transform(test[:, None])[:, 0]
    np.testing.assert_allclose(filled, peer.fit(train).transform(test), atol=0.01)


def test_scaling_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    values = with_gaps(rng.normal(50, 9, size=(200, 3)), 0.3, rng)
    np.testing.assert_allclose(
        Scaler(values).transform(values), StandardScaler().fit_transform(values), atol=1e-5
    )


def test_a_sparse_stable_variable_is_filled_from_its_own_record():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(400, 1, 2)) + 0.1 * rng.normal(size=(400, 12, 2))
    gappy = with_gaps(full, 0.75, rng)
    filled, seen = Mice(gappy, rounds=3).transform(gappy), ~np.isnan(gappy)
    np.testing.assert_array_equal(filled[seen], gappy[seen])
    assert np.abs(filled - full)[~seen & seen.any(axis=1, keepdims=True)].mean() < 0.15


def test_a_variable_never_seen_or_constant_in_training_is_zero():
    train = np.stack([np.full((9, 3), np.nan), np.full((9, 3), 0.1), np.arange(27.0).reshape(9, 3)], axis=2)
    encoded = SeriesImputer(train, 2).transform(np.full((1, 3, 3), 13.0))
    np.testing.assert_array_equal(encoded, 0)


def test_a_table_by_hand():
    train = pd.DataFrame({"dose": [1, 3, np.nan, 1, 3], "ward": ["a", "a", None, None, "rare"]})
    test = pd.DataFrame({"dose": [4, np.nan, 2], "ward": ["a", None, "new"]})
    # Columns: dose, dose missing, ward missing, ward a.
    expected = [[2, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(TableEncoder(train, 1, rare_share=0.3).transform(test), expected, atol=1e-6)


def test_a_missing_note_is_zero_and_shifts_no_other():
    embeddings = np.array([[1.0], [np.nan], [3.0]])
    assert NoteEncoder(embeddings).transform(embeddings).tolist() == [[-1], [0], [1]]
