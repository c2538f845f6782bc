import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy.special import expit, logit

import fairbench
from fairbench import UserError

OPTIONS = {"label": "died", "score": "risk", "attributes": "race,age", "threshold": 0.25, "resamples": 200}
WORDS = ["--label", "died", "--score", "risk", "--attributes", "race,age", "--threshold", "0.25"]
BY_HAND = {
    "score": "risk",
    "scale": "log-odds",
    "threshold": 0.5,
    "offsets": {"race": {"Black": 1, "Other": -1, "Missing": 0}, "age": {"<18": 0.5, "18+": 0}},
    "columns": {"race": {"merged": {"Asian": "Other"}}, "age": {"age_bands": [18]}},
}


def patients(size=12_000, seed=0, bias=0.9):
    random = np.random.default_rng(seed)
    race, died = (
        random.choice(["White", "Black", "Asian"], size, p=[0.6, 0.3, 0.1]),
        random.random(size) < 0.15,
    )
    risk = expit(-2.3 + 1.4 * died + random.normal(size=size) - bias * (race == "Black"))
    return pd.DataFrame({"race": race, "age": random.integers(18, 95, size), "died": died * 1, "risk": risk})


@pytest.fixture(scope="module")
def mitigated():
    return fairbench.mitigate(patients(), **OPTIONS)


@pytest.fixture
def by_hand(tmp_path):
    (tmp_path / "hand.json").write_text(json.dumps(BY_HAND))
    return tmp_path / "hand.json"


def test_the_rule_narrows_the_gap_of_new_patients_at_the_same_workload(mitigated):
    new = patients(30_000, seed=1)
    before, after = new["risk"] >= 0.25, fairbench.apply(mitigated.rule, new)["decision"]
    gaps = [
        equalized_odds_difference(new["died"], each, sensitive_features=new["race"])
        for each in (before, after)
    ]
    assert gaps[1] < gaps[0] / 3 and after.mean() == pytest.approx(before.mean(), abs=0.01)
    assert mitigated.verdict.clearly and "The rule helps" in mitigated.render()


def test_it_says_so_when_no_rule_helps():
    fair = patients(bias=0)
    found = fairbench.mitigate(fair, **OPTIONS)
    assert "No rule helps" in found.render() and not found.rule.offsets
    assert fairbench.apply(found.rule, fair)["decision"].tolist() == (fair["risk"] >= 0.25).tolist()


def test_no_patient_is_tested_by_a_rule_that_saw_them(monkeypatch):
    from fairbench.operations.audits import mitigate

    rows = patients(600).rename_axis("id").reset_index().loc[np.repeat(np.arange(600), 3)]
    fits, fit = [], mitigate._Fitter.fit
    monkeypatch.setattr(mitigate._Fitter, "fit", lambda self, kept: fits.append(kept) or fit(self, kept))
    fairbench.mitigate(rows, patient="id", **OPTIONS)
    first, second = (set(rows["id"][kept]) for kept in fits[:2])
    assert not first & second and len(first | second) == 600


def test_row_order_changes_nothing(mitigated):
    assert fairbench.mitigate(patients().sample(frac=1, random_state=0), **OPTIONS).rule == mitigated.rule


def test_scores_that_are_no_probabilities_are_moved_as_they_are(mitigated):
    data = patients().assign(risk=lambda frame: logit(frame["risk"]))
    rule = fairbench.mitigate(data, **OPTIONS | {"threshold": logit(0.25)}).rule
    assert rule.scale == "raw" and rule.offsets == mitigated.rule.offsets
    assert fairbench.apply(rule, data)["decision"].equals(
        fairbench.apply(mitigated.rule, patients())["decision"]
    )
    with pytest.raises(UserError, match="holds probabilities"):
        fairbench.apply(rule, patients())
    with pytest.raises(UserError, match="not a probability"):
        fairbench.apply(mitigated.rule, data)


def test_bands_merges_and_intersections_travel_in_the_file(tmp_path):
    data, changes = (
        patients(),
        {"attributes": "race,race*age", "age_bands": "65", "groups": "race:Black=B,*=Rest"},
    )
    rule = fairbench.mitigate(data, **OPTIONS | changes, out=tmp_path / "rule.json").rule
    assert set(rule.offsets["race*age"]) == {"B * <65", "B * 65+", "Rest * <65", "Rest * 65+"}
    race, age = np.where(data["race"] == "Black", "B", "Rest"), np.where(data["age"] < 65, "<65", "65+")
    named = {"race": race, "age": age, "race*age": np.char.add(np.char.add(race, " * "), age)}
    added = sum(pd.Series(groups).map(rule.offsets[name]) for name, groups in named.items())
    decided = fairbench.apply(tmp_path / "rule.json", data)
    assert decided["decision"].tolist() == (logit(data["risk"]) + added >= logit(rule.threshold)).tolist()
    assert not decided["unseen_group"].any()


def test_a_rule_by_hand_on_all_rows_and_on_each_alone(by_hand, capsys):
    new = pd.DataFrame(
        {
            "Race": ["BLACK ", "asian", "Martian", None, "Other"],
            "age": [40, 40, 5, 1, None],
            "risk": [0.3, 0.7, 0.4, 0.4, 0.8],
        }
    )
    decided = fairbench.apply(by_hand, new)
    assert decided["decision"].tolist() == [1, 0, 1, 1, 1]
    assert decided["unseen_group"].tolist() == [False, False, True, False, True]
    assert "no offset for race" in capsys.readouterr().err
    assert pd.concat([fairbench.apply(by_hand, new.iloc[[row]]) for row in range(5)]).equals(decided)


def test_the_commands_write_a_rule_and_private_decisions_and_replace_nothing_unasked(cli, tmp_path):
    patients().to_csv("old.csv", index=False)
    patients(50, 2).assign(id="007", note="=cmd()").to_csv("new.csv", index=False, sep=";")
    done = cli("mitigate", "old.csv", *WORDS, "--report", "review.html")
    assert (
        done.status == 0
        and "Black" in done.out
        and "The rule helps" in (tmp_path / "review.html").read_text()
    )
    assert "rule.json exists" in cli("mitigate", "old.csv", *WORDS).err
    assert cli("apply", "rule.json", "new.csv").status == 0
    written = pd.read_csv("decisions.csv", dtype=str)
    assert written.loc[0, ["id", "note"]].tolist() == ["007", "'=cmd()"] and len(written) == 50
    assert not (tmp_path / "decisions.csv").stat().st_mode & 0o077
    assert "would replace" in cli("apply", "rule.json", "new.csv", "--out", "new.csv").err
    assert "is not a rule" in cli("apply", "new.csv", "rule.json", "--out", "x.csv").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"threshold": 0.999}, "flags no row"),
        ({"score": "risk,died"}, "one model"),
        ({"weight": -1}, "--weight"),
        ({"target": "dp"}, "equal_opportunity"),
        ({"out": "rule.csv"}, r"ends in \.json"),
        ({"resamples": 0}, "cannot be tested"),
    ],
)
def test_bad_options_name_their_cure(change, message):
    with pytest.raises(UserError, match=message):
        fairbench.mitigate(patients(1000), **OPTIONS | change)


def test_a_handful_of_events_is_refused():
    with pytest.raises(UserError, match="at least 20 patients"):
        fairbench.mitigate(patients(60), **OPTIONS)


@pytest.mark.parametrize(
    "change", [{"threshold": 7}, {"columns": {}}, {"format_version": 2}, {"offsets": {"race": {"a": "x"}}}]
)
def test_a_damaged_rule_is_refused(by_hand, change):
    by_hand.write_text(json.dumps(BY_HAND | change))
    with pytest.raises(UserError, match="is not a rule"):
        fairbench.apply(by_hand, patients(5))


def test_it_needs_no_torch(tmp_path):
    patients(2000).to_csv(tmp_path / "old.csv")
    code = (
        f"import sys, fairbench as f; f.apply(f.mitigate('old.csv', **{OPTIONS}).rule, 'old.csv'); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_scores_too_coarse_to_keep_the_alerts_are_refused_and_rounded_ones_keep_them():
    frame = patients()
    deciles = frame.assign(risk=pd.qcut(frame.risk, 10, labels=False) + 1)
    with pytest.raises(UserError, match="too few values near the threshold"):
        fairbench.mitigate(deciles, **OPTIONS | {"threshold": 9, "attributes": "race"})
    rounded = frame.assign(risk=frame.risk.round(2))
    rule = fairbench.mitigate(rounded, **OPTIONS | {"attributes": "race"}).rule
    alerts = fairbench.apply(rule, rounded)["decision"].sum()
    assert rule.offsets and alerts == pytest.approx((rounded.risk >= 0.25).sum(), rel=0.025)


def test_the_report_describes_the_rule_and_what_it_reads(tmp_path):
    fairbench.mitigate(patients(), **OPTIONS, report=tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert "reads race and age when it decides" in page and "less 2 times the mean gap" in page
    assert "audited as given" not in page


def test_only_cells_that_could_run_change_in_a_csv_and_their_column_is_named(by_hand, tmp_path, capsys):
    frame = patients(3).assign(mrn=["-A12", "B3", None], urine=["++", "-", "-1.5"])
    fairbench.apply(by_hand, frame, out=tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert (list(written.mrn), list(written.urine)) == (["'-A12", "B3", ""], ["++", "-", "-1.5"])
    assert "In mrn, cells" in capsys.readouterr().err


def test_a_column_is_kept_when_escaping_gives_it_the_name_of_another(by_hand, tmp_path):
    fairbench.apply(by_hand, patients(3).assign(**{"=a": "one", "'=a": "two"}), out=tmp_path / "out.csv")
    assert {"one", "two"} <= set(pd.read_csv(tmp_path / "out.csv").iloc[0])
