import io
import json

import numpy as np
import pandas as pd
import pytest

from fairbench import Report, UserError
from fairbench.results.details import AUDIT_DETAILS
from fairbench.results.schema import Result
from fairbench.scoring import score
from tests.fairbench.scoring.cohorts import built_in, observed, predictions_frame

EVERYTHING = AUDIT_DETAILS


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


def said(report, details=()):
    return " ".join(report.render("text", details).split())


def test_the_default_output_is_short_and_says_what_it_found(results):
    report = Report(results, notes=["A note."], failures={"fpm": "out of memory"})
    assert max(map(len, str(report).splitlines())) <= 110 and len(str(report).splitlines()) <= 36
    women, men = (group for group in results[1].scores.groups if group.attribute == "gender")
    for words in (
        f"Of patients whose gender is F, with the outcome, {women.tpr:.0%} are flagged, against "
        f"{men.tpr:.0%} of",
        "For a smaller gap, prefer score.",
        "fewer of every 1,000 patients with the outcome",
        "constant treats nearly everyone alike",
        "Too small to assess: race Other.",
        "A note.",
        "out of memory",
    ):
        assert words in said(report)


def test_a_difference_is_the_method_less_the_reference_wherever_that_stands(results):
    for rows in (results, results[::-1]):
        against = [
            d
            for d in json.loads(Report(rows).render("json"))["comparisons"]
            if "erm" in (d["first"], d["second"])
        ]
        assert {d["second"] for d in against} == {"erm"}
        (auroc,) = (d for d in against if (d["first"], d["metric"]) == ("score", "auroc"))
        assert auroc["difference"] == pytest.approx(
            results[0].scores.metrics["auroc"].value - results[1].scores.metrics["auroc"].value
        )


def test_each_task_and_level_has_its_own_table(results):
    levels = [
        result.model_copy(update={"level": level}) for result in results for level in ("criterion", "trial")
    ]
    report = Report(levels, shown=("brier", "dp", "counterfactual"))
    assert [section.name for section in report.sections()] == [
        "demo: death, criterion level",
        "demo: death, trial level",
    ]
    assert [table.header for table in report.tables()] == [["Method", "Brier", "Excess DP", "Pooled DP"]] * 2


def test_json_has_every_metric_and_no_replicates(results):
    text = Report(results, shown=("auroc",)).render("json")
    printed = json.loads(text)
    assert "replicates" not in text
    assert printed["results"][1]["metrics"]["eo"]["by_attribute"]["gender"]["p_value"] < 0.01
    assert "gender" in printed["results"][2]["levelled_down"]["eo"]
    assert set(printed["results"][1]["findings"][0]) == {
        *("attribute", "group", "rate", "value", "others", "difference", "low", "high", "p_value")
    }
    assert {"value", "low", "high"} <= set(
        printed["results"][1]["metrics"]["eo"]["by_attribute"]["race"]["excess"]
    )
    ranked = {
        name for name, m in printed["results"][0]["metrics"].items() if m["higher_is_better"] is not None
    }
    assert {comparison["metric"] for comparison in printed["comparisons"]} == ranked


def test_csv_is_one_table_that_matches_the_frame(results):
    report = Report(results)
    read = pd.read_csv(io.StringIO(report.render("csv", EVERYTHING)))
    np.testing.assert_allclose(read["value"], report.to_frame(EVERYTHING)["value"])
    assert not read.duplicated(["method", "metric", "attribute", "group", "versus"]).any()
    assert read.query("method == 'erm' and metric == 'auroc' and versus.isna() and group.isna()")[
        "value"
    ].item() == pytest.approx(results[1].scores.metrics["auroc"].value)


def test_markup_in_a_name_stays_text(results):
    report = Report([results[0].model_copy(update={"label": "=<b>x</b>|"}), results[1]])
    assert "<b>x" not in report._repr_html_() + report.render("html", EVERYTHING)
    latex = [line for line in report.render("latex", EVERYTHING).splitlines() if not line.startswith("%")]
    assert "<b>" not in report.render("markdown", EVERYTHING).replace("\\<b\\>", "") + "".join(latex)
    assert ",=" not in report.render("csv", EVERYTHING)


def test_a_mistyped_detail_names_the_nearest(results):
    with pytest.raises(UserError, match="Did you mean 'groups'"):
        Report(results).tables("group")
