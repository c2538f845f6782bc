import shlex

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import UserError
from fairbench.cohorts.grouping import regroup
from fairbench.cohorts.settings import Grouping
from fairbench.contract.settings import validate
from fairbench.results.storage import board_key

ROWS = 240
RACES = ["White", "Black", "Asian", "Other", None, "Hispanic/Latino"]


@pytest.fixture
def stays():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "AdmitAge": np.resize([2, 17.9, 18, 44, 45, 64, 65, 99], ROWS) + np.arange(ROWS) / 1e4,
            "race": np.resize(RACES, ROWS),
            "risk": random.random(ROWS),
            "label": random.integers(2, size=ROWS),
        }
    )


def renamed(groups, names=RACES):
    grouping = validate("dataset", Grouping, {"groups": groups})
    return regroup(pd.DataFrame({"race": names}), pd.DataFrame(), grouping, "it")["race"].tolist()


@pytest.mark.parametrize(
    "groups",
    [
        "race:Asian=Other,Hispanic/Latino=Other,Missing=Other",
        " RACE : asian = other, race:hispanic/latino=OTHER, missing=Other,",
        "race:White=White,Black=Black,*=Other,Missing=Other",
        '{"race": {"Asian": "Other", "Hispanic/Latino": "Other", "Missing": "Other"}}',
        {"race": dict.fromkeys(["Asian", "Hispanic/Latino", "Missing"], "Other")},
    ],
)
def test_every_spelling_of_a_merge(groups):
    assert renamed(groups) == ["White", "Black", *["Other"] * 4]


def test_renames_apply_once_and_the_rest_spares_the_missing():
    assert renamed("race:White=Black,Black=White,*=X") == ["Black", "White", "X", "X", "Missing", "X"]
    assert renamed({"race": {1: "one"}}, [1, 2]) == ["one", "2"]


@pytest.mark.parametrize("old", [">=65", "90+", "White, not Hispanic", "a: b", "x=y"])
def test_any_name_survives_the_reproducing_command(old):
    grouping = Grouping(groups={"age": {"a": "b", old: "<=9"}, "sex": {"F": "Female"}})
    assert Grouping(**grouping.typed()) == grouping


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("Asian=Other", "write race:Asian=Other"),
        ("race:Other=Asian,Other=Black", "two new names"),
        ({"race": {"Other": ["Asian", "Black"]}}, "one new name"),
        ("race:Asain=Other", "Did you mean 'Asian'"),
        ("rase:Asian=Other", "Did you mean 'race'"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(UserError, match=message):
        renamed(groups)


def test_a_run_scores_the_new_groups_on_its_own_board_and_its_command_repeats_it(stays, cli, tmp_path):
    stays.to_csv(tmp_path / "t.csv", index=False)
    # An age that is no input can still be banded.
    plain = {"dataset.attributes": "race,AdmitAge", "dataset.drop": "AdmitAge"}
    shaped = plain | {"dataset.age_bands": [65, 18, 45], "table.groups": {"AdmitAge": {"<18": "Child"}}}
    first, second = (
        fairbench.run("constant", "table", data=tmp_path / "t.csv", set=each, folds=2, jobs=1).results[0]
        for each in (plain, shaped)
    )
    ages = {size.group: size.examples for size in second.cohort.groups if size.attribute == "AdmitAge"}
    assert ages == dict.fromkeys(["Child", "18-44", "45-64", "65+"], ROWS // 4)
    assert board_key(first) != board_key(second)
    assert second.run.plugins["table"].settings["age_bands"] == "18,45,65"
    command = shlex.split(second.run.command.replace("PATH", "t.csv"))[1:]
    assert second.cohort.fingerprint in cli(*command, "--jobs", "1", "--format", "json").out


def test_an_audit_takes_them_as_options_or_as_settings(stays, cli, tmp_path):
    stays.to_csv(tmp_path / "t.csv", index=False)
    audit = shlex.split("audit t.csv --label label --score risk --attributes race,AdmitAge --resamples 0")
    audit += ["--show", "groups"]
    options = cli(*audit, "--age-bands", "18", "--groups", "race:Asian=Other").out
    assert "<18" in options
    assert "Asian" not in options
    assert (
        cli(*audit, "--set", "dataset.age_bands=18", "--set", "dataset.groups=race:Asian=Other").out
        == options
    )
    with pytest.raises(UserError, match="need ages in years"):
        fairbench.audit(stays, label="label", score="risk", attributes="race", age_bands=[18])


def test_describe_lists_them_and_bands_of_the_source_cannot_be_divided(cli):
    assert "dataset.age_bands" in cli("describe", "mimic4").out
    assert "multiples of 10" in cli("cohort", "--dataset", "diabetes130", "--set", "dataset.age_bands=45").err
    assert (
        "Did you mean 'age_bands'" in cli("cohort", "--dataset", "table", "--set", "dataset.age_band=4").err
    )
