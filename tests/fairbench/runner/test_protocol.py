"""Splits, operating points, repeats and shared scores, through `fairbench.run`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import fairbench
from tests.fairbench.runner.toy import figures

LARGE = {"dataset.patients": 1500}


def run(method="ridge", **options):
    return fairbench.run(method, "toy", jobs=1, **{"folds": 2} | options)


def exported(toy):
    return pd.read_parquet(toy.folder / "private" / "toy-sick" / "predictions.parquet")


def ward(size=1400, events=70, seed=0):
    random = np.random.default_rng(seed)
    label = np.arange(size) < events
    columns = {f"lab{n}": 0.4 * label + random.normal(size=size) for n in range(5)}
    return pd.DataFrame({"label": label, "sex": random.choice(["F", "M"], size), **columns})


def test_each_operating_point_is_met_and_trains_nothing(toy):
    def values(rule):
        metrics = figures(run(set=LARGE, operating_point=rule))["ridge"]
        return {name: metric["value"] for name, metric in metrics.items()}

    default = values(None)
    prevalence = fairbench.cohort("toy", set=LARGE).cohorts["toy/sick"].labels.mean()
    assert default["flagged"] == pytest.approx(prevalence, abs=0.001)
    assert values("flagged=0.1")["flagged"] == pytest.approx(0.1, abs=0.001)
    assert values("sensitivity=0.8")["sensitivity"] == pytest.approx(0.8, abs=0.07)
    assert values("f1")["auroc"] == default["auroc"]
    run(set=LARGE, operating_point="risk=0.52", export="private")
    rows = exported(toy)
    assert (rows["ridge decision"] == (rows["ridge"] >= 0.52)).all()
    assert toy.fits == 2


def test_few_validation_events_call_for_cross_fitting_which_is_shared(toy):
    assert run(operating_point="f1").results[0].decisions.cross_fitted
    assert toy.fits == 2 * (1 + 3)
    run(operating_point="sensitivity=0.9")
    for rule in ("prevalence", "f1"):
        run("group_thresholds", operating_point=rule, set={"group_thresholds.base": "ridge"})
    assert toy.fits == 2 * (1 + 3)


@pytest.mark.parametrize("seed", range(3))
def test_no_fold_of_a_cohort_with_seventy_events_flags_an_odd_share(toy, seed):
    fairbench.run("logistic", "table", data=ward(seed=seed), jobs=1, export="private")
    rows = pd.read_parquet("private/table-outcome/predictions.parquet")
    assert rows.groupby("fold")["logistic decision"].mean().between(0.045, 0.055).all()


def test_a_label_that_only_the_site_tells_scores_one_half_on_new_sites(toy):
    random = np.random.default_rng(0)
    site = np.arange(4000) % 20
    frame = pd.DataFrame(
        {
            "label": random.random(4000) < np.where(site % 2, 0.9, 0.1),
            "sex": random.choice(["F", "M"], 4000),
            "hospital": site,
            "scanner": [f"model {number}" for number in site],
        }
    )
    settings = {"dataset.site": "hospital", "dataset.keep": "scanner"}
    by_split = {
        split: figures(fairbench.run("logistic", "table", data=frame, set=settings, split=split, jobs=1))
        for split in ("folds", "site")
    }
    assert by_split["folds"]["logistic"]["auroc"]["value"] > 0.85
    assert by_split["site"]["logistic"]["auroc"]["value"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("split", ["site", "time", "given"])
def test_only_the_tested_part_is_scored_exported_and_stored(toy, split):
    (result,) = run(split=split, export="private", out="out", set={"dataset.patients": 600}).results
    rows = exported(toy)
    assert len(rows) == {"site": 1200, "time": 360, "given": 400}[split]
    areas = [roc_auc_score(fold["label"], fold["ridge"]) for _, fold in rows.groupby("fold")]
    assert result.scores.metrics["auroc"].value == pytest.approx(np.mean(areas))
    assert result.scores.metrics["sensitivity"].value == pytest.approx(
        recall_score(rows["label"], rows["ridge decision"])
    )
    assert sum(result.cohort.left_out.values()) == (60 if split == "time" else 0)
    (stored,) = fairbench.read_results(["out"])
    assert (stored.run.split, stored.decisions.operating_point) == (split, "prevalence")
    assert f"--split {split}" in stored.run.command


def test_the_training_threshold_shows_the_drift_at_a_later_time(toy):
    frame = ward(6000, 0)
    random, year = np.random.default_rng(1), 2010 + np.arange(6000) % 10
    frame = frame.assign(label=frame["lab0"] + random.normal(size=6000) > 1.2, year=year)
    frame["lab0"] += year >= 2017
    options = {"data": frame, "set": {"dataset.time": "year"}, "jobs": 1}
    (result,) = fairbench.run("logistic", "table", split="time", **options).results
    # A fifth lie above 0.84 on a standard normal scale, and 56% once it has moved up by 1.
    assert result.scores.metrics["flagged"].value == pytest.approx(0.2, abs=0.02)
    assert result.decisions.carried.low < 0.56 < result.decisions.carried.high
    assert result.decisions.carried.low > 0.4


def test_repeats_are_the_runs_of_successive_seeds_and_add_no_patients(toy):
    options = {"set": {"dataset.patients": 400}}
    singles = [run(seed=seed, **options).results[0].scores for seed in (3, 4, 5)]
    (result,) = run(seed=3, repeats=3, export="private", **options).results
    assert toy.fits == 2 * 3
    for name in ("auroc", "sensitivity"):
        joined, each = result.scores.metrics[name], [scores.metrics[name] for scores in singles]
        assert joined.value == pytest.approx(np.mean([one.value for one in each]))
        assert joined.high - joined.low == pytest.approx(
            np.mean([one.high - one.low for one in each]), rel=0.2
        )
    assert [(g.rows, g.events) for g in result.scores.groups] == [
        (g.rows, g.events) for g in singles[0].groups
    ]
    assert exported(toy).groupby("repeat").size().to_dict() == {0: 800, 1: 800, 2: 800}


class Deciding:
    """Wraps another method, and flags those whom it scores above its training mean."""

    def __init__(self, settings):
        pass

    def fit(self, data):
        self.base = data.new_base()
        self.base.fit(data)
        self.mean = self.base.predict(data.train.inputs).mean()

    def predict(self, inputs):
        return self.base.predict(inputs)

    def decide(self, inputs, scores):
        return scores > self.mean


class BaseSettings(fairbench.Settings):
    base: str = "ridge"


def test_a_methods_own_decisions_hold_at_any_operating_point(toy):
    plugin = fairbench.MethodPlugin(
        name="own", summary="", factory=Deciding, settings=BaseSettings, wraps="base"
    )
    one, other = (run(plugin, operating_point=rule).results[0] for rule in ("flagged=0.1", "f1"))
    assert one.decisions.own and not other.decisions.cross_fitted
    assert one.scores.metrics["flagged"].value == other.scores.metrics["flagged"].value > 0.4


def test_a_reader_fails_with_its_source_and_follows_its_tuning(toy):
    report = run("group_thresholds,ridge", set={"group_thresholds.base": "raising"})
    assert "it went wrong" in report.failures["group_thresholds (race, base=raising) on toy/sick"]
    reader, base = run("group_thresholds,ridge", tune=3, set={"group_thresholds.base": "ridge"}).results
    assert reader.run.tuned == base.run.tuned
    assert reader.scores.metrics["auroc"].value == base.scores.metrics["auroc"].value
