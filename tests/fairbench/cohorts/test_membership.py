from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import Cohort, Records, cohort_digest
from fairbench.discovery.registry import installed
from fairbench.runner.planning.plan import Plan
from fairbench.study import build_study


def planned(dataset, data=None, **settings):

    settings = {f"dataset.{key}": value for key, value in settings.items()}
    return Plan(build_study(method="constant", dataset=dataset, data=data, set=settings))


def small(ids=(1, 2, 3), sexes="FMF", labels=(0, 1, 1)):
    groups = pd.DataFrame({"sex": list(sexes)})
    records = Records(patient_ids=np.array(ids), attributes=groups, demographics=groups)
    return Cohort(records=records, labels=np.array(labels), record=np.arange(len(labels)))


def test_the_digest_follows_patients_groups_and_labels_but_not_their_order():
    same = [small(), small(("3", "1", "2"), "FFM", (1, 0, 1)), small((1, 2, 3, 4), "FMFM")]
    others = [small(ids=(1, 2, 4)), small(sexes="FMM"), small(labels=(1, 1, 0))]
    assert len(set(map(cohort_digest, same))) == 1
    assert len(set(map(cohort_digest, same + others))) == 4


def test_a_cohort_is_open_by_content_or_on_request_and_that_retrains_nothing(monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"sex": random.choice(["F", "M"], 200), "x": random.random(200), "label": [0, 1] * 100}
    )
    private, declared = planned("table", frame), planned("table", frame, open=True)
    assert (private.tasks[0].open, declared.tasks[0].open) == (False, True)
    assert private.rows["table/outcome"][0].cells[0].key == declared.rows["table/outcome"][0].cells[0].key

    known = (cohort_digest(private.tasks[0].cohort),)
    plugin = replace(installed().dataset("table"), open_cohorts=known, version="open")
    monkeypatch.setitem(installed().plugins, "table", plugin)
    assert planned("table", frame, groups="sex:F=Female").tasks[0].open
    assert not planned("table", frame.iloc[1:]).tasks[0].open


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("diabetes130", "diabetes-130"),
        ("challenge2012", "challenge-2012/set-b.tar.gz"),
        ("stroke_ist", "ist"),
        ("trialgpt", "trialgpt-criterion-annotations"),
    ],
)
def test_the_open_datasets_are_recognised(open_data, name, source):
    (cohort,) = fairbench.cohort(name, data=open_data(source)).cohorts.values()
    assert cohort_digest(cohort) in installed().dataset(name).open_cohorts
