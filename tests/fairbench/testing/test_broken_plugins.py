"""Each deliberately broken plugin fails the check that it should, and no other."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest

from fairbench import (
    Cohort,
    DatasetPlugin,
    GeneratorPlugin,
    MethodPlugin,
    MetricPlugin,
    Needs,
    Records,
    Task,
    UserError,
)
from fairbench.discovery.registry import installed
from fairbench.scoring import TPR, CountMetric, Gap, MeanMetric
from fairbench.testing import assert_contract, check_plugin, made_up_cohort, made_up_training

TICKS = count()


def failures(plugin, **options):
    return {v.check: v.detail for v in check_plugin(plugin, **options) if v.status == "failed"}


def unseeded(size=None):
    return np.random.default_rng(next(TICKS)).random(size)


def sound(inputs):
    return 1 / (1 + np.exp(-inputs.matrix()[:, 0]))


def method(predict=sound, fit=lambda data: None, needs=None, **more):
    members = {name: staticmethod(f) for name, f in {"fit": fit, "predict": predict, **more}.items()}
    model = type("Model", (), members)
    return MethodPlugin(name="m", summary="", factory=lambda _: model(), needs=needs or Needs())


class UnseededFit:
    def fit(self, data):
        self.scale = unseeded()

    def predict(self, inputs):
        return self.scale * sound(inputs)


def generator(generate, modality="series"):
    members = {
        "fit": lambda *_, **__: None,
        "generate": lambda _, values, seed, device: generate(values, seed),
    }
    return GeneratorPlugin(
        name="g", summary="", modality=modality, factory=lambda _: type("G", (), members)()
    )


def jitter(values, seed):
    return values + np.random.default_rng(seed).normal(size=values.shape)


def zeroing(values, seed):
    values[:] = 0
    return values


def metric(built, **options):
    return MetricPlugin(name="s", summary="", factory=lambda _: built, **options)


def hits(counts):
    return counts[..., 1, 1] / counts.sum((-2, -1))


def halving(outcomes, predictions):
    values = np.ones(len(predictions.scores))
    predictions.scores[:] /= 2
    return values


def dataset(change=lambda table, source: table, tasks=("died",), record=np.arange):
    def simulate(settings, folder):
        table = pd.DataFrame({"id": range(40), "sex": ["F", "M"] * 20, "died": [0, 0, 0, 1, 1] * 8})
        table.assign(note='Two\nlines, "quoted"').to_csv(folder / "patients.csv.gz", index=False)

    class Loader:
        def load(self, source):
            table = change(pd.read_csv(source / "patients.csv.gz"), source)
            records = Records(
                patient_ids=table["id"].to_numpy(),
                attributes=table[["sex"]],
                demographics=table[["sex", "id"]],
            )
            return {
                "died": Cohort(records=records, labels=table["died"].to_numpy(), record=record(len(table)))
            }

    tasks = tuple(Task(name, "") for name in tasks)
    return DatasetPlugin(name="d", summary="", tasks=tasks, factory=lambda _: Loader(), simulate=simulate)


def littering(table, source):
    (source / "index.tmp").touch()
    return table


SOUND = {
    "method": method(),
    "method with declared notes": method(
        lambda x: sound(x) + 0 * x.notes[:, 0], needs=Needs(modalities=("notes",))
    ),
    "generator": generator(jitter),
    "metric": metric(CountMetric("Hits", hits)),
    "dataset": dataset(),
}
BROKEN = {
    "valid_output": {
        "logits": method(lambda x: x.matrix()[:, 0] * 9),
        "NaN": method(lambda x: sound(x) * np.nan),
        "two columns": method(lambda x: np.column_stack([sound(x)] * 2)),
        "crash": method(fit=lambda data: 1 / 0),
        "decisions": method(decide=lambda x, scores: scores),
        "sums": method(lambda x: np.full((len(x), 3), 0.5), needs=Needs(kind="matching")),
        "series with gaps": generator(lambda values, seed: np.where(values > 1, np.nan, values)),
        "plain function": metric(hits),
        "signed gap": metric(Gap("Signed", (TPR,), lambda rates, overall: rates[..., 0] - rates[..., -1])),
        "shared record": dataset(record=lambda size: np.zeros(size, int)),
    },
    "inputs_unchanged": {
        "labels": method(fit=lambda data: data.train.labels.fill(0)),
        "attributes": method(fit=lambda data: data.validation.attributes.pop("age")),
        "test inputs": method(lambda x: (x.demographics.fill(0), sound(x))[1]),
        "series": generator(zeroing),
        "scores": metric(MeanMetric("Halving", halving)),
        "source": dataset(littering),
    },
    "repeatable": {
        "fit": replace(method(), factory=lambda _: UnseededFit()),
        "series": generator(lambda values, seed: values + unseeded(values.shape)),
        "formula": replace(metric(None), factory=lambda _: CountMetric(f"Hits {next(TICKS)}", hits)),
        "labels": dataset(lambda table, source: table.sample(frac=1, random_state=next(TICKS))),
    },
    "row_order": {
        "sorted": method(lambda x: np.sort(sound(x))),
        "scaled by the batch": method(lambda x: sound(x) / sound(x).max()),
        "reversed series": generator(lambda values, seed: jitter(values[::-1], seed)),
        "numbered notes": generator(lambda notes, seed: [f"{i} {n}" for i, n in enumerate(notes)], "notes"),
        "position": metric(MeanMetric("Late", lambda o, p: p.scores * np.arange(len(p.scores)))),
        "all resamples at once": metric(CountMetric("Hits", lambda counts: counts[..., 1, 1] / counts.sum())),
        "first rows": dataset(lambda table, source: table.head(30)),
    },
    "declared_needs": {
        "counterparts": method(fit=lambda data: data.counterparts.matrix()),
        "attributes": method(lambda x: sound(x) * (x.attributes["race"] == "White").to_numpy()),
        "notes": method(lambda x: sound(x) + 0 * x.notes[:, 0]),
        "age": generator(lambda frame, seed: frame.assign(age=frame["age"] + 1), "demographics"),
        "two classes": metric(CountMetric("Hits", lambda counts: hits(counts * np.ones((2, 2))))),
        "swapped": metric(MeanMetric("Swap", lambda o, p: p.swapped - p.scores)),
        "task": dataset(tasks=("died", "readmitted")),
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_plugin_passes_all_five(name):
    assert [verdict.status for verdict in check_plugin(SOUND[name])] == ["passed"] * 5


@pytest.mark.parametrize(("check", "fault"), [(check, fault) for check in BROKEN for fault in BROKEN[check]])
def test_a_broken_plugin_fails_its_check(check, fault):
    found = failures(BROKEN[check][fault])
    assert check in found
    # Output that is not valid may well upset the later checks too.
    assert check == "valid_output" or len(found) == 1, found


def test_failures_say_what_to_change():
    assert "Needs(counterparts=True)" in failures(BROKEN["declared_needs"]["counterparts"])["declared_needs"]
    assert "data.train.labels" in failures(BROKEN["inputs_unchanged"]["labels"])["inputs_unchanged"]
    with pytest.raises(AssertionError, match=r"ZeroDivisionError.*test_broken_plugins\.py, line"):
        assert_contract(BROKEN["valid_output"]["crash"])


def test_a_dataset_is_checked_on_the_given_folder_and_leaves_it_as_it_was(tmp_path):
    plugin = dataset()
    plugin.simulate(None, tmp_path)
    before = (tmp_path / "patients.csv.gz").read_bytes()
    assert not failures(replace(plugin, simulate=None), data=tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    with pytest.raises(UserError, match="does not exist"):
        check_plugin(plugin, data=tmp_path / "nowhere")


@pytest.mark.parametrize("kind", ["outcome", "matching"])
def test_made_up_parts_share_no_patient_and_hold_only_what_is_needed(kind):
    training, test = made_up_training(Needs(kind=kind, note_embeddings=False))
    parts = (training.train, training.validation, test)
    assert sum(len(set(part.patients)) for part in parts) == len(made_up_cohort(kind).records)
    assert all(len(set(part.labels)) == (2 if kind == "outcome" else 3) for part in parts)
    assert (training.counterparts, test.inputs.raw, test.inputs.attributes, test.inputs.notes) == (None,) * 4
    assert np.isfinite(test.inputs.matrix()).all()


def test_the_command_exits_by_its_verdict(cli, monkeypatch):
    monkeypatch.setitem(installed().plugins, "m", BROKEN["row_order"]["sorted"])
    failed = cli("check", "m")
    assert (failed.status, failed.err.strip()) == (1, "Error: m failed row_order.")
    assert "Reordering the test rows" in failed.out
    assert cli("check", "eo", "--set", "eo.across=extremes").out.count("passed") == 5


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["logistc"], "Did you mean 'logistic'"),
        (["eo", "--set", "eo.across=sideways"], "Bad setting eo.across"),
        (["eo", "--set", "f1.average=macro"], "not a setting of eo"),
        (["eo", "--data", "."], "--data is for datasets"),
        (["diabetes130"], "--data PATH"),
    ],
)
def test_the_command_explains_a_mistake(cli, arguments, advice):
    refused = cli("check", *arguments)
    assert refused.status == 2
    assert advice in refused.err
