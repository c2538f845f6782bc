import stat
from dataclasses import replace

import numpy as np
import pandas as pd

import fairbench
from fairbench.discovery.registry import installed
from tests.fairbench.runner.toy import figures

QUICK = {"dataset": "toy", "folds": 2, "jobs": 1}


def test_modalities_keeps_demographics_and_the_full_row_is_the_plain_run(toy):
    rows = figures(fairbench.ablate("modalities", method="ridge", **QUICK))
    assert list(rows) == ["ridge (D)", "ridge (D+S)", "ridge (D+L)", "ridge (D+S+L)"]
    assert len({row["auroc"]["value"] for row in rows.values()}) == 4
    assert rows["ridge (D+S+L)"] == figures(fairbench.run("ridge", **QUICK))["ridge"]
    assert toy.fits == 4 * 2


def test_components_switch_the_methods_own_settings(toy):
    report = fairbench.ablate("components", set={"prepare.modalities": "demographics,static"}, **QUICK)
    settings = {row.label: row.run.plugins["fairehr_clp"].settings for row in report.results}
    assert {label: (used["contrastive"], used["dynamic_relevance"]) for label, used in settings.items()} == {
        "fairehr_clp (no CL, no DR)": (False, False),
        "fairehr_clp (no CL)": (False, True),
        "fairehr_clp (no DR)": (True, False),
        "fairehr_clp (full)": (True, True),
    }


def test_a_sweep_has_a_row_for_each_value_and_a_plot(toy, cli):
    done = cli(
        "ablate", "sweep", "ridge.penalty", "1,100", "--dataset", "toy", "--jobs", 1, "--format", "json"
    )
    assert list(figures(done.out)) == ["ridge (penalty=1)", "ridge (penalty=100)"]
    assert (toy.folder / "ablations" / "sweep-toy-sick-penalty.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_over_cohorts_has_a_table_for_each_whatever_was_set_before(toy):
    options = {"method": "ridge,constant", "set": {"toy.patients": 50}, **QUICK}
    report = fairbench.ablate("sweep", "dataset.patients", np.array([60, 90]), **options)
    assert [row.cohort.patients for row in report.results] == [60, 60, 90, 90]
    assert [section.name for section in report.sections()] == [
        "toy: sick, patients=60",
        "toy: sick, patients=90",
    ]


def test_a_sweep_publishes_no_path(toy):
    values = f"{toy.folder}/secret-a,{toy.folder}/secret-b"
    report = fairbench.ablate("sweep", "prepare.encoder", values, method="ridge", out="out", **QUICK)
    assert list(figures(report)) == ["ridge (encoder=PATH-1)", "ridge (encoder=PATH-2)"]
    assert not any("secret" in path.name + path.read_text() for path in toy.folder.glob("out/*.json"))


def test_modalities_has_only_the_rows_that_a_dataset_and_a_method_can_fill(toy):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"label": rng.random(80) < 0.4, "race": "A", "dose": rng.integers(0, 9, 80)})
    needs = fairbench.Needs(modalities=("static",))
    picky = replace(installed().method("ridge"), name="picky", needs=needs)
    options = QUICK | {"dataset": "toy,table", "data": {"table": frame}, "set": {"table.drop": "race"}}
    report = fairbench.ablate("modalities", method=picky, **options)
    assert [(row.dataset, row.label) for row in report.results] == [
        ("toy", "picky (D+S)"),
        ("toy", "picky (D+S+L)"),
        ("table", "picky (S)"),
    ]


def test_a_tsne_is_a_private_export(toy, cli):
    arguments = ("ablate", "tsne", "--dataset", "toy", "--jobs", 1)
    assert "Add --export" in cli(*arguments, "--method", "erm").err
    assert "no learned representation" in cli(*arguments, "--method", "ridge", "--export", "private").err
    assert cli(*arguments, "--method", "erm", "--export", "private").status == 0
    assert stat.S_IMODE((toy.folder / "private" / "tsne-toy-sick.png").stat().st_mode) == 0o600
