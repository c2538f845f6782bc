import stat

import fairbench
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


def test_a_sweep_over_cohorts_compares_none_with_another(toy):
    report = fairbench.ablate("sweep", "dataset.patients", [60, 90], method="ridge", **QUICK)
    assert [table.title.count("patients=") for table in report.tables()] == [1, 1]


def test_a_tsne_is_a_private_export(toy, cli):
    arguments = ("ablate", "tsne", "--dataset", "toy", "--jobs", 1)
    assert "Add --export" in cli(*arguments, "--method", "erm").err
    assert "no learned representation" in cli(*arguments, "--method", "ridge", "--export", "private").err
    assert cli(*arguments, "--method", "erm", "--export", "private").status == 0
    assert stat.S_IMODE((toy.folder / "private" / "tsne-toy-sick.png").stat().st_mode) == 0o600
