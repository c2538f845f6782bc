"""Every stage of a run, at the paper's three cohort sizes and at ten times the middle one."""

import os
import resource
import time

import pytest

import fairbench
from fairbench.discovery.registry import installed
from fairbench.runner.planning.plan import Plan
from fairbench.runner.training.compute import one_thread
from fairbench.runner.training.fitting import fit_cell
from fairbench.runner.training.stages import Stages
from fairbench.study import build_study
from fairbench.support import cache
from fairbench.text import scrub

SIZES = [int(size) for size in os.environ.get("FAIRBENCH_TEST_SIZES", "4302,15918,46933,159180").split(",")]
SHARE_IN_COHORT = 0.893


def timed(action, *arguments, **options):
    start = time.perf_counter()
    return action(*arguments, **options), round(time.perf_counter() - start, 1)


def time_stages(patients):
    """One fold on one thread. Embedding, which has its own benchmark, is left out."""
    settings = {
        "dataset.patients": round(patients / SHARE_IN_COHORT),
        "prepare.modalities": "demographics,static,series",
    }
    seconds = {}
    study = build_study(method="fairehr_clp,erm,gbdt", dataset="mimic4", set=settings)
    plan, seconds["simulate and extract"] = timed(Plan, study)
    (planned,) = plan.tasks
    notes, seconds["scrub"] = timed(scrub, planned.cohort.records.notes)
    plugin = installed().generator("rule_paraphrase")
    _, seconds["paraphrase"] = timed(plugin.factory(plugin.settings()).generate, notes, seed=0, device="cpu")
    stages = Stages(plan.rows[planned.name][0].cells[0], plan.registry, "cpu")
    with one_thread():
        _, seconds["MICE"] = timed(stages.series)
        _, seconds["GAN"] = timed(stages.series_counterparts)
    for row in plan.rows[planned.name]:
        _, seconds[row.method] = timed(fit_cell, row.cells[0], plan.registry, "cpu")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"patients": len(planned.cohort), **seconds, "peak MB": peak}


@pytest.mark.parametrize("patients", SIZES)
def test_stages(benchmark, empty_cache, patients):
    figures = benchmark.pedantic(time_stages, [patients], rounds=1)
    assert figures["patients"] == pytest.approx(patients, rel=0.02)
    benchmark.extra_info.update(figures)
    print(f"\n{figures}")


def test_a_second_task_or_method(benchmark, empty_cache, capsys):
    _, first = timed(fairbench.run, "erm", "mimic4")
    assert "Embedding" in capsys.readouterr().err
    _, task = timed(fairbench.run, "erm", "mimic4", task="oud")
    _, method = benchmark.pedantic(timed, [fairbench.run, "dfc", "mimic4"], rounds=1)
    later = capsys.readouterr().err
    assert "Reading" not in later
    assert "Embedding" not in later
    assert len(list(cache.root().glob("cohorts/*/"))) == 1
    benchmark.extra_info.update(first=first, second_task=task, second_method=method)
    with capsys.disabled():
        print(f"\nThe first run takes {first} s, a second task {task} s and a second method {method} s")
