import io
import json

import numpy as np
import pandas as pd
import pytest

from fairbench import Report, UserError
from fairbench.results.schema import Result
from fairbench.scoring import score
from tests.fairbench.scoring.cohorts import built_in, observed, predictions_frame

EVERYTHING = ("attributes", "groups", "comparisons")


@pytest.fixture(scope="module")
def results():
    frame = predictions_frame(3000)
    frame.loc[:2, "race"] = "Other"
    frame = frame.assign(erm=np.where(frame["gender"] == "F", 0.7, 1) * frame["score"], constant=0.3)
    return [
        Result(
            dataset="demo",
            task="death",
            method=name,
            label=name,
            scores=score(*observed(frame, name), built_in(), resamples=200),
        )
        for name in ("score", "erm", "constant")
    ]


def test_the_default_table_is_narrow_and_says_what_it_found(results):
    text = str(Report(results, notes=["A note."], failures={"fpm": "out of memory"}))
    assert max(map(len, text.splitlines())) <= 110
    for said in (
        "EO is above chance by gender (erm).",
        "constant is near-constant",
        "constant levels down",
        "worse than erm",
        "race=Other",
        "too small to show EO",
        "A note.",
        "out of memory",
    ):
        assert said in text


def test_an_absent_reference_flags_no_levelling_down(results):
    assert "levels down" not in str(Report(results, reference="gbdt"))


def test_each_task_and_level_has_its_own_table(results):
    levels = [
        result.model_copy(update={"level": level}) for result in results for level in ("criterion", "trial")
    ]
    tables = Report(levels, shown=("brier", "dp", "counterfactual")).tables()
    assert [table.title for table in tables] == ["demo: death, criterion level", "demo: death, trial level"]
    assert tables[0].header == ["Method", "Brier", "DP [chance]"]


def test_json_has_every_metric_and_no_replicates(results):
    text = Report(results, shown=("auroc",)).render("json")
    printed = json.loads(text)
    assert "replicates" not in text
    assert printed["results"][1]["metrics"]["eo"]["by_attribute"]["gender"]["p_value"] < 0.01
    assert "gender" in printed["results"][2]["levelled_down"]["eo"]
    ranked = {
        name for name, m in printed["results"][0]["metrics"].items() if m["higher_is_better"] is not None
    }
    assert {comparison["metric"] for comparison in printed["comparisons"]} == ranked


def test_csv_is_one_table_that_matches_the_frame(results):
    report = Report(results)
    read = pd.read_csv(io.StringIO(report.render("csv", EVERYTHING)))
    np.testing.assert_allclose(read["value"], report.to_frame(EVERYTHING)["value"])
    assert not read.duplicated(["method", "metric", "attribute", "group", "versus"]).any()
    assert read.query("method == 'erm' and metric == 'auroc' and versus.isna()")[
        "value"
    ].item() == pytest.approx(results[1].scores.metrics["auroc"].value)


def test_markup_in_a_name_stays_text(results):
    report = Report([results[0].model_copy(update={"label": "=<b>x</b>|"}), results[1]])
    assert "<b>x" not in report._repr_html_() + report.render("html", EVERYTHING)
    assert (
        "<b>"
        not in report.render("markdown", EVERYTHING) + report.render("latex", EVERYTHING).split("\n\n")[1]
    )
    assert ",=" not in report.render("csv", EVERYTHING)


def test_a_mistyped_detail_names_the_nearest(results):
    with pytest.raises(UserError, match="Did you mean 'groups'"):
        Report(results).tables("group")
