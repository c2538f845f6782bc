"""Plugins that exit, print, wander or fail, and methods that differ where it is hard to see."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairbench
from fairbench import GeneratorPlugin, MethodPlugin, Needs, Range, RunError, Settings, UserError
from fairbench.discovery.parameters import parameters_label
from fairbench.discovery.registry import installed
from fairbench.testing import assert_contract

QUICK = {"folds": 2, "jobs": 1}
UNRULY = """
import subprocess, sys
print("importing")
os.chdir(os.environ["TOY_FITS"])
plain_fit, plain_load = Ridge.fit, ToyData.load

def noisy(action):
    def acting(*arguments):
        print("busy")
        subprocess.run(["echo", "child"])
        os.chdir(os.environ["TOY_FITS"])
        return action(*arguments)
    return acting

Ridge.fit, ToyData.load = noisy(plain_fit), noisy(plain_load)
Raising.fit = lambda self, data: sys.exit(0)
"""


class Knobs(Settings):
    depth: int = 1
    words: Path | None = None


class Guessing:
    def __init__(self, settings):
        self.settings = settings

    def fit(self, data):
        if self.settings.depth > 1:
            raise ArithmeticError("too deep")

    def predict(self, inputs):
        return np.full(len(inputs), 0.5)


GUESS = MethodPlugin(
    name="guess", summary="", factory=Guessing, settings=Knobs, spaces={"fast": {"depth": Range(2, 9)}}
)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_plugin_that_exits_prints_or_changes_folder_harms_nothing_else(toy, jobs):
    toy.source.write_text(toy.source.read_text() + UNRULY)
    done = toy.run("--method", "raising,ridge", "--folds", "2", "--jobs", jobs, "--export", "private")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert "sys.exit(0)" in report["failures"]["raising on toy/sick"]
    assert [row["label"] for row in report["results"]] == ["ridge"]
    assert [len(list(Path(name).iterdir())) for name in ("results", "private")] == [1, 1]
    assert "busy" in done.stderr


def test_a_plugin_that_exits_when_imported_is_left_out(toy):
    toy.source.write_text("import sys\nsys.exit(0)\n")
    assert "sys.exit(0)" in installed().broken["toy"]


def test_a_failing_trial_is_passed_over_unless_all_fail(toy):
    report = fairbench.run(GUESS, "toy", tune=3, **QUICK)
    assert report.results[0].run.tuned == [{}, {}]
    assert "passed over: 4 (ArithmeticError)" in str(report)
    with pytest.raises(RunError, match="too deep"):
        fairbench.run(GUESS, "toy", tune=2, set={"guess.depth": 5}, **QUICK)


def test_a_broken_generator_stops_only_the_methods_that_use_it(toy):
    twins, registry = replace(GUESS, name="twins", needs=Needs(counterparts=True)), installed()
    registry.plugins["bad"] = GeneratorPlugin(name="bad", summary="", factory=sys.exit, modality="series")
    report = fairbench.run([GUESS, twins], "toy", generator="bad", **QUICK)
    assert (len(report.results), list(report.failures)) == (1, ["twins (bad) on toy/sick"])

    for name in ("ehr_gan", "demographic_swap"):
        del registry.plugins[name]
        registry.broken[name] = "ImportError: no such thing"
    assert fairbench.run(GUESS, "toy", **QUICK).results
    with pytest.raises(UserError, match="no such thing"):
        fairbench.run(twins, "toy", **QUICK)


def test_a_method_can_read_the_notes_and_nothing_else(toy):
    class Reading(Guessing):
        def predict(self, inputs):
            assert len(inputs) == len(inputs.raw.notes) == len(inputs.matrix())
            return np.array([0.2 + 0.6 * ("severe" in note) for note in inputs.raw.notes])

    needs = Needs(modalities=("notes",), raw_records=True, note_embeddings=False)
    reader = replace(GUESS, factory=Reading, needs=needs)
    report = fairbench.run(reader, "toy", set={"dataset.notes": True, "prepare.modalities": "notes"}, **QUICK)
    assert report.results[0].scores.metrics["auroc"].value > 0.7
    assert_contract(reader)


def test_runs_that_differ_in_a_path_or_in_a_pinned_setting_keep_their_files(toy):
    for settings in ({"words": "a/w.txt"}, {"words": "b/w.txt"}, {"words": "b/w.txt"}, {}, {"depth": 1}):
        fairbench.run(GUESS, "toy", set={"guess": settings}, tune=1, out="results", **QUICK)
    written = [path.read_text() for path in Path("results").iterdir()]
    assert len(written) == 4
    assert not any("w.txt" in text for text in written)


def test_estimators_that_print_alike_have_different_labels():
    def estimators():
        weights = [np.where(np.arange(2000) == 1000, middle, 1) for middle in (2, 3)]
        steps = [
            *(FunctionTransformer(np.add, kw_args={"weights": each}) for each in weights),
            *(FunctionTransformer((lambda k: lambda x: x * k)(factor)) for factor in (1, 2)),
            FunctionTransformer(lambda x: x + 1),
            FunctionTransformer(lambda x: x + 2),
        ]
        return [parameters_label(make_pipeline(step, LogisticRegression())) for step in steps]

    assert len(set(estimators())) == 6
    assert estimators() == estimators()
    assert [parameters_label(LogisticRegression(C=c)) for c in (1.0, 2)] == ["", "C=2"]


def test_a_pipeline_may_pick_columns_by_name_or_by_position(toy):
    def picking(*columns):
        return make_pipeline(make_column_transformer(("passthrough", list(columns))), LogisticRegression())

    # The columns: age, race=A, race=B, marker, marker missing, three of kind, then the series.
    sliced = make_pipeline(FunctionTransformer(lambda x: x[:, [3, 1, 12]]), LogisticRegression())
    methods = [picking("marker", "race=A", "pressure step 1"), sliced, picking("race")]
    report = fairbench.run(methods, "toy", **QUICK)
    named, placed = (result.scores.metrics["auroc"].value for result in report.results)
    assert named == pytest.approx(placed)
    assert "age, race=A, race=B, marker, marker missing" in next(iter(report.failures.values()))
