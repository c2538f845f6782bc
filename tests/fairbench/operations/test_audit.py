import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fairbench
from tests.fairbench.scoring.cohorts import predictions_frame

COLUMNS = {"label": "label", "score": "score", "attributes": "race,gender"}
OPTIONS = [f"--{name}={value}" for name, value in COLUMNS.items()]


@pytest.fixture
def frame():
    return predictions_frame(600, patients=300)


def audited(frame, **options):
    return fairbench.audit(frame, **COLUMNS | {"resamples": 100} | options)


def scores_of(frame, **options):
    return audited(frame, **options).results[0].scores


def test_the_command_prints_json_and_never_imports_torch(frame, tmp_path):
    frame.to_csv(tmp_path / "p.csv", index=False)
    command = [sys.executable, "-X", "importtime", "-m", "fairbench", "audit", tmp_path / "p.csv", *OPTIONS]
    done = subprocess.run([*command, "--format=json"], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "transformers", "sklearn"}
    metrics = json.loads(done.stdout)["results"][0]["metrics"]
    assert metrics["auroc"]["value"] == pytest.approx(roc_auc_score(frame["label"], frame["score"]), abs=1e-9)
    assert {"value", "low", "high", "chance", "p_value"} <= set(metrics["eo"]["by_attribute"]["race"])


def test_several_scores_are_compared_against_the_first(frame, cli):
    frame.assign(worse=1 - frame["score"]).to_csv("p.csv", index=False)
    done = cli("audit", "p.csv", *OPTIONS, "--score=worse", "--patient=patient", "--show=comparisons,groups")
    assert done.status == 0
    for said in ("Against score", "prefer score.", "Paired comparisons", "from 300 patients"):
        assert said in " ".join(done.out.split())


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "float[pyarrow]", "string"])
def test_a_score_at_the_threshold_is_positive(frame, dtype):
    stored = frame.assign(score=np.where(frame["label"], 0.7, 0.1)).astype({"score": dtype})
    report = audited(stored, threshold=0.7)
    assert report.results[0].scores.metrics["accuracy"].value == 1
    assert "Choose a --threshold" not in str(report)


@pytest.mark.parametrize(
    ("rule", "metric", "target", "derived"),
    [("flagged=0.1", "flagged", 0.1, False), ("sensitivity=0.8", "sensitivity", 0.8, True)],
)
def test_an_operating_point_is_met_by_each_column_and_stated(frame, rule, metric, target, derived):
    report = audited(frame.assign(other=100 * frame["score"] - 50), score="score,other", operating_point=rule)
    assert [result.scores.metrics[metric].value for result in report.results] == pytest.approx(
        [target] * 2, abs=0.01
    )
    text = " ".join(str(report).split())
    assert f"(operating point {rule}" in text and ("derived from the audited labels" in text) is derived


def test_a_risk_is_a_threshold_and_the_two_options_exclude_each_other(frame):
    assert scores_of(frame, operating_point="risk=0.3") == scores_of(frame, threshold=0.3)
    with pytest.raises(fairbench.UserError, match="Keep one"):
        audited(frame, operating_point="f1", threshold=0.3)


def test_a_star_may_be_part_of_an_attributes_name(frame):
    starred = scores_of(frame.rename(columns={"race": "race*"}), attributes="race*,gender").metrics["eo"]
    assert list(starred.by_attribute) == ["race*", "gender"]
    assert starred.value == scores_of(frame).metrics["eo"].value


def test_a_named_event_that_never_occurs_leaves_one_class(frame):
    assert scores_of(frame.assign(label=1), positive=2) == scores_of(frame.assign(label=0))


def test_columns_may_be_named_by_numbers_and_options_by_none(frame):
    numbered = frame.rename(columns={"label": 0, "score": 1})
    assert scores_of(numbered, label=0, score=1, metric=None, intersect=None) == scores_of(frame)


def test_values_in_place_of_a_name_are_refused(frame):
    with pytest.raises(fairbench.UserError, match="name of one column"):
        audited(frame, label=frame["label"])


def test_one_patient_gives_no_intervals(frame):
    with pytest.raises(fairbench.UserError, match="Check --patient"):
        audited(frame.assign(patient=7), patient="patient")


def test_row_order_changes_nothing_without_patient_ids(frame):
    assert scores_of(frame) == scores_of(frame.sample(frac=1, random_state=0))


def test_words_as_labels(frame):
    expected = scores_of(frame)
    assert scores_of(frame.assign(label=np.where(frame["label"], "Yes", "no"))) == expected
    assert scores_of(frame.assign(label=frame["label"] + 1), positive=2) == expected


def test_scores_that_are_not_probabilities_leave_calibration_undefined(frame):
    report = audited(frame.assign(score=frame["score"] * 100), threshold=50)
    scores = report.results[0].scores
    assert scores.metrics["brier"].value is None and scores.groups[0].calibration is None
    assert scores.metrics["eo"] == scores_of(frame).metrics["eo"]
    assert "outside 0 to 1" in str(report)


def test_no_resamples_gives_values_alone(frame):
    report = audited(frame, resamples=0)
    gap = report.results[0].scores.metrics["eo"]
    assert (gap.value, gap.low, gap.chance) == (scores_of(frame).metrics["eo"].value, None, None)
    assert "chance" not in str(report)
    assert list(scores_of(frame, resamples=0, metric="dp").metrics) == ["dp"]


def test_intersections_and_settings(frame):
    metrics = scores_of(frame, attributes="Race * gender", set={"dp.across": "extremes"}).metrics
    assert list(metrics["dp"].by_attribute) == ["race", "gender", "race*gender"]
    assert metrics["dp"].by_attribute["race"].value == metrics["dp"].by_attribute["race"].max_difference


@pytest.mark.parametrize(
    ("column", "value", "options", "message"),
    [
        ("score", np.nan, [], "row 5, column 'score': the value is missing"),
        ("score", np.inf, [], "row 5, column 'score': the value is infinite"),
        ("label", 7, [], "row 5, column 'label'"),
        ("label", 1, ["--score=scor"], "Did you mean 'score'"),
        ("label", 1, ["--metric=auc"], "Did you mean 'aur"),
        ("label", 1, ["--metric=counterfactual"], "only `fairbench run`"),
        ("label", 1, ["--reference=race"], "one of the score columns"),
        ("label", 1, ["--threshold=nan"], "finite"),
        ("label", 1, ["--resamples=5"], "from 100"),
        ("label", 1, ["--min-count=0"], "1 or more"),
        ("label", 1, ["--intersect=race"], "joins different attributes"),
        ("label", 1, ["--set=eo.acros=pairs"], "Did you mean 'across'"),
        ("label", 1, ["--set=erm.epochs=1"], "Unknown metric"),
    ],
)
def test_mistakes_get_one_message(frame, cli, column, value, options, message):
    frame.loc[3, column] = value
    frame.to_csv("p.csv", index=False)
    done = cli("audit", "p.csv", *OPTIONS, *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_ambiguous_labels_ask_which_is_positive(frame):
    with pytest.raises(fairbench.UserError, match="--positive"):
        audited(frame.assign(label=frame["label"] + 1))


@pytest.fixture
def awkward_names(tmp_path):
    scores = {"erm (a=1, b=2)": [0.1, 0.9] * 20, "fpm (race, c=3)": [0.2, 0.8] * 20, "plain": [0.3, 0.4] * 20}
    frame = pd.DataFrame({"y": [0, 1] * 20, "race": ["Métis", "Métis", "Māori", "Māori"] * 10, **scores})
    frame.to_csv(tmp_path / "named.csv", index=False)
    return [
        "audit",
        tmp_path / "named.csv",
        "--label",
        "y",
        "--attributes",
        "race",
        "--resamples",
        "0",
    ], scores


def test_score_columns_may_have_commas_in_their_names(cli, awkward_names):
    command, scores = awkward_names
    done = cli(*command, "--score", ",".join(scores), "--reference", "fpm (race, c=3)", "--format", "json")
    assert [row["label"] for row in json.loads(done.out)["results"]] == list(scores)


def test_accented_groups_are_printed_under_an_ascii_locale(awkward_names):
    command = [sys.executable, "-m", "fairbench", *awkward_names[0], "--score", "plain", "--show", "groups"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Māori".encode() in subprocess.check_output(command, env=os.environ | ascii_only)
