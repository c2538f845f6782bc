import json
import shlex
import stat

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

import fairbench
from fairbench.runner.planning.plan import Plan
from fairbench.runner.training.stored import stored_arrays
from fairbench.study import build_study
from fairbench.support import cache
from tests.fairbench.runner.toy import figures


def run(method="ridge", **options):
    return fairbench.run(method, "toy", jobs=1, **options)


def test_scores_agree_with_scikit_learn_on_the_exported_predictions(toy):
    metrics = figures(run(export="private"))["ridge"]
    path = toy.folder / "private" / "toy-sick" / "predictions.parquet"
    rows = pd.read_parquet(path)
    by_fold = [roc_auc_score(fold["label"], fold["ridge"]) for _, fold in rows.groupby("fold")]
    assert metrics["auroc"]["value"] == pytest.approx(np.mean(by_fold))
    assert metrics["auroc"]["value"] > 0.7, "scores must be back in the examples' order"
    assert metrics["f1"]["value"] == pytest.approx(f1_score(rows["label"], rows["ridge decision"]))
    assert rows.groupby("subject_id")["fold"].nunique().max() == 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert stat.S_IMODE(cache.root().stat().st_mode) == 0o700


def test_a_repeat_or_other_scoring_trains_nothing(toy):
    first = figures(run())
    assert figures(run()) == first
    assert "race*ward" in figures(run(min_count=3, intersect="race*ward"))["ridge"]["eo"]["by_attribute"]
    assert toy.fits == 5


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"set": {"ridge.penalty": 1}}, {"set": {"prepare.modalities": "static"}}]
)
def test_a_changed_study_trains_again(toy, change):
    before, after = figures(run(folds=2)), figures(run(folds=2, **change))
    assert toy.fits == 4
    assert list(before.values()) != list(after.values())


def test_edited_data_is_read_again_and_a_moved_copy_is_the_same_cohort(toy):
    data = toy.folder / "data"
    data.mkdir()
    (data / "seed.txt").write_text("1")
    first = run(data=data, folds=2).results[0]
    (data / "seed.txt").write_text("2")
    second = run(data=data, folds=2).results[0]
    moved = run(data=data.rename(toy.folder / "moved"), folds=2).results[0]
    assert first.cohort.fingerprint != second.cohort.fingerprint == moved.cohort.fingerprint
    assert toy.fits == 4
    assert "--data PATH" in moved.run.command
    assert str(toy.folder) not in moved.model_dump_json()


def test_an_edited_method_never_returns_its_old_result(toy):
    before = figures(toy.run("--method", "ridge", "--folds", "2", "--jobs", "1").stdout)
    toy.source.write_text(toy.source.read_text().replace("np.exp(-inputs", "np.exp(+inputs"))
    after = figures(toy.run("--method", "ridge", "--folds", "2", "--jobs", "1").stdout)
    assert after["ridge"]["auroc"]["value"] == pytest.approx(1 - before["ridge"]["auroc"]["value"])


def test_the_recorded_command_reproduces_the_row(toy, cli):
    settings = {"ridge.penalty": 3, "dataset.patients": 90, "prepare.modalities": ["static", "series"]}
    report = run(folds=3, seed=4, min_count=5, set=settings)
    again = cli(*shlex.split(report.results[0].run.command)[1:], "--format", "json")
    assert figures(again.out) == figures(report)
    assert list(figures(report)) == ["ridge (penalty=3.0)"]
    assert toy.fits == 3
    assert len(list((toy.folder / "results").glob("*.json"))) == 1


def test_a_config_describes_a_study_and_options_win(toy, cli):
    config = toy.folder / "study.toml"
    config.write_text('method = ["ridge"]\ndataset = "toy"\nfolds = 2\njobs = 1\n[set]\nridge.penalty = 7\n')
    (result,) = json.loads(cli("run", "--config", config, "--folds", 3, "--format", "json").out)["results"]
    assert (result["label"], result["run"]["folds"]) == ("ridge (penalty=7.0)", 3)


def test_a_scikit_learn_classifier_runs_as_it_is_and_stays_unfitted(toy):
    weak, strong = LogisticRegression(C=1e-4), LogisticRegression()
    rows = figures(run([weak, strong], folds=2))
    assert list(rows) == ["logistic_regression (C=0.0001)", "logistic_regression_2"]
    assert rows["logistic_regression (C=0.0001)"] != rows["logistic_regression_2"]
    assert not hasattr(strong, "coef_")


def test_all_tasks_passes_over_one_with_too_few_positives(toy):
    report = run(task="all", folds=2)
    assert [result.task for result in report.results] == ["sick"]
    assert "toy/rare has too few positives" in report.notes[0]


def test_tuning_resumes_and_never_loses_to_the_defaults_on_validation(toy):
    run(folds=2)
    run(folds=2, tune=3)
    assert toy.fits == 2 * 3
    tuned = run(folds=2, tune=5).results[0].run
    assert toy.fits == 2 * 5
    assert tuned.trials == 5
    planned = (Plan(build_study(method="ridge", dataset="toy", folds=2, tune=n)) for n in (0, 5))
    for plain, best in zip(*(plan.rows["toy/sick"][0].cells for plan in planned), strict=True):
        labels = best.cohort().labels[best.examples().validation]
        before, after = (roc_auc_score(labels, stored_arrays(c)["validation_scores"]) for c in (plain, best))
        assert after > before if tuned.tuned[best.fold] else after == before


def test_tuning_leaves_a_given_setting_alone(toy):
    result = run(folds=2, tune=4, set={"ridge.penalty": 1e4}).results[0]
    assert (toy.fits, result.run.tuned) == (2, [{}, {}])
    assert "--set ridge.penalty=10000.0" in result.run.command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method rigde", "Did you mean 'ridge'"),
        ("--method ridge --task sik", "Did you mean 'sick'"),
        ("--method ridge --task rare", "too few positives for 5 folds: 2 of 120"),
        ("--method ridge --set ridge.penalti=1", "Did you mean 'penalty'"),
        ("--method ridge --set ridge.penalty=high", "Bad setting ridge.penalty (got 'high')"),
        ("--method ridge --set gbdt.seed=1", "must be part of this run"),
        ("--method ridge --set penalty=1", "has no owner"),
        ("--method ridge --set ridge.penalty", "has no value"),
        ("--method ridge --data nowhere", "'nowhere', which does not exist"),
        ("--method ridge --folds 1", "--folds"),
        ("--method ridge --metric aurok", "Did you mean 'auroc'"),
        ("--method ridge --intersect race*wart", "Did you mean 'ward'"),
        ("--method ridge --config none.toml", "is not a file"),
        ("--method ridge --out site/toy_plugins.py", "not a writable folder"),
        ("--method ridge --export results/rows", "would put patient-level files in results"),
        ("--method fairpm", "Datasets that fit: stroke_ist, stroke_trials, trialgpt"),
        ("--method roberta", "it needs notes"),
        ("--method advdebias --set advdebias.attribute=rase", "Did you mean 'race'"),
        ("--method ridge --split hospital", "--split"),
        ("--method ridge --repeats 0", "--repeats"),
        ("--method ridge --operating-point flagged=10", "between 0 and 1"),
        ("--method group_thresholds --set group_thresholds.base=group_thresholds", "cannot read the scores"),
        ("", "Name a method"),
    ],
)
def test_a_mistake_is_one_message_before_any_training(toy, cli, arguments, message):
    done = cli("run", "--dataset", "toy", *arguments.split())
    assert (done.status, done.out, toy.fits) == (2, "", 0)
    assert message in done.err


def test_a_setting_for_every_dataset_wins_over_the_configs_for_one(toy):
    (toy.folder / "study.toml").write_text("[set]\ntoy.patients = 60\n")
    assert run(config="study.toml", folds=2, set={"dataset.patients": 80}).results[0].cohort.patients == 80


def test_a_tilde_is_the_home_folder(toy, monkeypatch):
    monkeypatch.setenv("HOME", str(toy.folder / "home"))
    run(folds=2, out="~/results", export="~/private")
    assert sorted(path.name for path in (toy.folder / "home").iterdir()) == ["private", "results"]


def test_an_object_can_be_a_base_with_several_jobs_but_goes_to_no_cluster(toy):
    methods, base = (
        ["group_thresholds", LogisticRegression()],
        {"group_thresholds.base": "logistic_regression"},
    )
    assert fairbench.run(methods, "toy", folds=2, jobs=2, set=base).failures == {}
    with pytest.raises(fairbench.UserError, match="cannot be sent to a cluster"):
        run(methods, executor="slurm")


def test_a_frame_is_read_each_time_and_stored_once(toy):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"label": rng.random(80) < 0.4, "fold": rng.choice(["left", "right"], 80)})
    options = {"data": frame, "folds": 2, "jobs": 1, "set": {"dataset.attributes": "fold"}}
    for stored in (1, 1, 2):
        frame.loc[0, "label"] = stored == 2
        result = fairbench.run("constant", "table", export="private", **options).results[0]
        assert result.cohort.positives == frame["label"].sum()
        assert len(list(cache.root().glob("cohorts/*/"))) == stored
    exported = pd.read_parquet("private/table-outcome/predictions.parquet")
    assert (set(exported["fold"]), set(exported["fold_group"])) == ({0, 1}, {"left", "right"})
    with pytest.raises(fairbench.UserError, match='dataset="table", data=frame'):
        fairbench.run("constant", frame)
