from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize, scale

from fairbench import MATCH, UNKNOWN, Cohort, Criteria, Records
from fairbench.discovery.registry import installed
from fairbench.testing import made_up_training
from fairbench_plugins.methods.matching import evidence

pytestmark = pytest.mark.usefixtures("word_encoder")
PLUGIN = installed().method("similarity")


def mentions(patients=60):
    """Each patient has criteria of their own, and meets those that their note repeats."""
    met = np.random.default_rng(0).random((patients, 6)) < 0.5
    texts = np.array([f"A{number} b{number} c{number}." for number in range(met.size)]).reshape(met.shape)
    ages = pd.DataFrame({"age": np.arange(patients, dtype=float)})
    notes = [" ".join(["Seen today.", *own[found]]) for own, found in zip(texts, met, strict=True)]
    table = pd.DataFrame({"trial": "T", "kind": "inclusion", "text": texts.ravel(), "depends_on": ""})
    cohort = Cohort(
        records=Records(patient_ids=np.arange(patients), attributes=ages > 9, demographics=ages, notes=notes),
        labels=np.where(met.ravel(), MATCH, UNKNOWN),
        record=np.arange(met.size) // 6,
        criterion=np.arange(met.size),
        criteria=Criteria(table, "none_violated"),
    )
    return made_up_training(PLUGIN.needs, cohort=cohort)


def test_sentences_keep_their_record():
    found = evidence.sentences(["Pain for 2.5 h, e.g. at rest. No fever!\n\nBP 120", "", "Well"])
    assert list(found.items()) == [
        (0, "Pain for 2.5 h, e.g. at rest."),
        (0, "No fever!"),
        (0, "BP 120"),
        (2, "Well"),
    ]


def test_similarity_is_the_plain_regression_written_out():
    data, _ = made_up_training(PLUGIN.needs)
    inputs, rows = data.train.inputs, []
    table, raw = inputs.pairs.criteria.table, inputs.raw
    criteria = normalize(evidence.embed(list(table["text"])))
    for record, criterion in zip(inputs.pairs.record, inputs.pairs.criterion, strict=True):
        said = [
            *evidence.sentences([raw.notes[record]]),
            *raw.codes["level_4"][raw.codes["record"] == record],
        ]
        cosines = cosine_similarity(criteria[[criterion]], evidence.embed(said)) if said else np.zeros(1)
        rows.append(
            [*criteria[criterion], table["kind"][criterion] == "inclusion", cosines.max(), cosines.mean()]
        )
    rows = np.array(rows, float)
    rows[:, -2:] = scale(rows[:, -2:])
    expected = LogisticRegression(C=0.5, max_iter=2000).fit(rows, data.train.labels).predict_proba(rows)
    method = PLUGIN.factory(PLUGIN.settings(penalty=2))
    method.fit(data)
    np.testing.assert_allclose(method.predict(inputs), expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "settings"), [("similarity", {}), ("compose", {"epochs": 25, "patience": 25})]
)
def test_a_note_that_speaks_of_an_unseen_criterion_is_noticed(name, settings):
    (data, test), plugin = mentions(), installed().method(name)
    method = plugin.factory(plugin.settings(**settings))
    method.fit(data)
    assert np.mean(method.predict(test.inputs).argmax(1) == test.labels) > 0.85
    silent = replace(test.inputs, raw=replace(test.inputs.raw, notes=[""] * len(test.inputs.raw)))
    assert np.mean(method.predict(silent).argmax(1) == UNKNOWN) > 0.85


@pytest.mark.parametrize(("patients", "slots"), [(60, 0), (200, 1)])
def test_only_many_notes_get_a_slot_and_notes_alone_suffice(patients, slots):
    (data, test), plugin = mentions(patients), installed().method("compose")
    data = replace(data, train=replace(data.train, inputs=replace(data.train.inputs, demographics=None)))
    method = plugin.factory(plugin.settings(epochs=1, measurements=False))
    method.fit(data)
    assert len(method.slots) == slots
    assert method.predict(test.inputs).shape == (len(test), 3)
