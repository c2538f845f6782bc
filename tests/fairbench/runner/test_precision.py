"""Which precision the notes of a run are embedded with."""

import numpy as np
import pytest

from fairbench.prepare.settings import DEFAULT_ENCODER, PRESETS, PrepareSettings
from fairbench.runner.training.stages import Stages
from tests.fairbench.runner.test_leakage import first_cell


@pytest.mark.parametrize(
    ("settings", "precision"),
    [
        ({}, "int8"),
        ({"pooling": "first"}, "full"),
        ({"encoder": "owner/other"}, "full"),
        ({"encoder": "owner/other", "precision": "int8"}, "int8"),
        ({**PRESETS["paper"], "encoder": DEFAULT_ENCODER, "pooling": "mean"}, "full"),
    ],
)
def test_eight_bits_are_the_default_only_for_the_default_encoder_in_fast(settings, precision):
    assert PrepareSettings(**settings).encoder_precision == precision


def test_each_precision_has_vectors_of_its_own(toy):
    rounded, full = (
        Stages(
            *first_cell("ridge", set={"dataset.notes": True, "prepare.precision": name}), "cpu"
        ).embeddings()
        for name in ("auto", "full")
    )
    assert 0.8 < np.corrcoef(rounded.ravel(), full.ravel())[0, 1] < 0.9999
