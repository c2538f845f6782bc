"""EHR-GAN's cost and fidelity on the real Challenge 2012 series, with the default settings."""

import time

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fairbench.discovery.registry import installed
from fairbench.prepare.mice import Mice
from fairbench.prepare.scaling import Scaler

TRAINING = 6400
# What a random start needs to pass the gate about as well. Version 0.1.0 ran with these.
RANDOM_START = {"linear_start": False, "max_steps": 400, "pretrain_rate": 1e-2, "kl_weight": 0.05}


def build(plugin, **settings):
    return plugin.factory(plugin.settings(**settings))


@pytest.fixture(scope="module")
def stays(open_data):
    cohort = build(installed().dataset("challenge2012")).load(open_data("challenge-2012"))["mortality"]
    values = cohort.records.series.values[cohort.record]
    standard = Scaler(values[:TRAINING]).transform(values)
    return Mice(standard[:TRAINING], rounds=5).transform(standard), cohort.labels


def counterparts(real):
    gan = build(installed().generator("ehr_gan"))
    gan.fit(real, seed=0, device="cpu")
    return gan.generate(real, seed=0, device="cpu")


def summarise(series):
    return np.hstack([series.mean(1), series.min(1), series.max(1), series[:, -1]])


def test_fidelity(benchmark, stays):
    series, labels = stays
    real = series[:TRAINING]
    fake = benchmark.pedantic(counterparts, (real,), rounds=1)

    pairs = [(real[..., v].ravel(), fake[..., v].ravel()) for v in np.flatnonzero(real.std((0, 1)))]
    by_variable = {
        "correlation": [np.corrcoef(own, twin)[0, 1] for own, twin in pairs],
        "sd_ratio": [twin.std() / own.std() for own, twin in pairs],
    }
    figures = {}
    for name, values in by_variable.items():
        figures |= {f"{name}_lowest": np.min(values), f"{name}_median": np.median(values)}
    for name, training in {"real": real, "fake": fake}.items():
        model = LogisticRegression(C=0.01, max_iter=500).fit(summarise(training), labels[:TRAINING])
        scores = model.decision_function(summarise(series[TRAINING:]))
        figures[f"auroc_{name}"] = roc_auc_score(labels[TRAINING:], scores)
        figures[f"step_{name}"] = np.abs(np.diff(training, axis=1)).mean()
    benchmark.extra_info.update({name: round(float(value), 3) for name, value in figures.items()})
    print(f"\nEHR-GAN on Challenge 2012: {benchmark.extra_info}")
    assert figures["correlation_lowest"] > 0.8
    assert figures["auroc_fake"] == pytest.approx(figures["auroc_real"], abs=0.02)


def test_against_a_random_start(stays):
    real, seconds, checks = stays[0][:TRAINING], {}, {}
    for name, settings in {"linear": {}, "random": RANDOM_START}.items():
        gan, start = build(installed().generator("ehr_gan"), **settings), time.process_time()
        gan.fit(real, seed=0, device="cpu")
        gan.generate(real, seed=0, device="cpu")
        seconds[name], checks[name] = round(time.process_time() - start, 2), gan.report()
    print(f"\nEHR-GAN, CPU seconds by start: {seconds}")
    assert seconds["random"] > 3 * seconds["linear"]
    assert all(checks["linear"][name] <= checks["random"][name] for name in ("mmd", "rmse"))
