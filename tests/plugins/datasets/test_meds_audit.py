import json

import pandas as pd
import pytest

import fairbench
from fairbench import UserError
from tests.plugins.datasets.test_meds import at, write_dataset

# Out of order, with one row twice. Subject 1 is Asian at hour 24 and Other at hour 48; subject 9 is unknown.
PREDICTIONS = pd.DataFrame(
    {
        "subject_id": [2, 1, 9, 1, 1],
        "prediction_time": [at(hour) for hour in (24, 48, 24, 24, 48)],
        "boolean_value": [True, True, False, False, True],
        "predicted_boolean_value": [True, False, False, True, False],
        "predicted_boolean_probability": [0.9, 0.4, 0.1, 0.6, 0.4],
    }
)
GROUPS = {
    "race": [None, "Other", None, "Asian", "Other"],
    "sex": ["Male", "Female", None, "Female", "Female"],
    "age": [None, 40, None, 40, 40],
}
QUICK = {"resamples": 100, "min_count": 1}


@pytest.fixture
def root(tmp_path):
    return write_dataset(tmp_path / "ward")


def test_it_equals_an_audit_with_the_groups_written_in(root, cli):
    PREDICTIONS.to_parquet("predictions.parquet")
    PREDICTIONS.assign(**GROUPS).to_csv("by_hand.csv", index=False)
    shared = "--resamples 100 --min-count 1 --format json --age-bands 35 --set dataset.groups=race:Asian=A"
    from_dataset = f"predictions.parquet --dataset meds --data {root} --set dataset.attributes=race"
    by_hand = "by_hand.csv --label boolean_value --score predicted_boolean_probability --patient subject_id"
    found, expected = (
        json.loads(cli("audit", *options.split(), *shared.split()).out)
        for options in (from_dataset, f"{by_hand} --attributes race,sex,age")
    )
    assert found["results"][0] == expected["results"][0] | {"dataset": "predictions.parquet"}
    assert "meds has no group for 1 of the rows, so they count as Missing." in found["notes"]


def test_decisions_serve_where_there_are_no_probabilities_and_options_win(root):
    decisions = PREDICTIONS.assign(predicted_boolean_probability=None, mine=0.3, sex="replaced")
    result = fairbench.audit(decisions, dataset="meds", source=root, **QUICK).results[0]
    assert result.method == "predicted_boolean_value"
    report = fairbench.audit(decisions, dataset="meds", source=root, score="mine", attributes="sex", **QUICK)
    assert list(report.results[0].scores.metrics["eo"].by_attribute) == ["sex"]
    assert report.results[0].method == "mine"
    assert "Female" in report.render("text", ["groups"])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (PREDICTIONS, {"dataset": None}, "Say which with --dataset"),
        (PREDICTIONS, {"dataset": None, "source": None}, "Missing option --label"),
        (PREDICTIONS, {"dataset": "neiss"}, "cannot look up the groups"),
        (PREDICTIONS, {"source": None}, "Give it with --data"),
        (PREDICTIONS, {"set": {"dataset.atributes": "race"}}, "Did you mean 'attributes'"),
        (PREDICTIONS.assign(subject_id=77), {}, "No subject of the predictions"),
        (PREDICTIONS.drop(columns="prediction_time"), {}, "Unknown column 'prediction_time'"),
    ],
)
def test_mistakes_are_explained(root, frame, options, message):
    with pytest.raises(UserError, match=message):
        fairbench.audit(frame, **{"dataset": "meds", "source": root} | options)
