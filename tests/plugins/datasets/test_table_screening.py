"""Patient ids and leaks that a table must not get past, and honest columns that must."""

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import UserError
from tests.plugins.datasets.test_table import load

PATIENTS, VISITS = 150, 4
ROWS = PATIENTS * VISITS


@pytest.fixture
def visits():
    """Sorted by patient. Each grows older, and a few have their sex recorded wrongly once."""
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(PATIENTS), VISITS)
    sex = random.integers(2, size=PATIENTS)[patient] ^ (np.arange(ROWS) % 97 == 0)
    return pd.DataFrame(
        {
            "link": random.choice(9000, PATIENTS, replace=False)[patient],
            "sex": np.array(["F", "M"])[sex],
            "age": random.integers(20, 85, PATIENTS)[patient] + np.arange(ROWS) % VISITS,
            "pulse": random.integers(50, 120, ROWS),
            "died": random.integers(2, size=ROWS),
        }
    )


@pytest.mark.parametrize("spell", [int, float, "K-{:05d}".format])
@pytest.mark.parametrize("settings", [{}, {"drop": "link"}, {"patient": "stay"}, {"attributes": "sex"}])
def test_a_patient_id_is_known_by_its_rows_and_dropping_it_is_no_cure(visits, spell, settings):
    visits = visits.assign(link=visits["link"].map(spell), stay=np.arange(ROWS))
    with pytest.raises(UserError, match=r"'link' looks like a patient id.*dataset\.patient=link"):
        load(visits, **settings)
    assert len(set(load(visits, patient="link", drop="stay").patients)) == PATIENTS


def test_sex_alone_or_bands_of_age_show_a_patient_id_and_keep_lets_it_through(visits):
    for table in (visits.drop(columns="age"), visits.assign(age=(visits["age"] // 20).astype(str) + "x")):
        with pytest.raises(UserError, match=r"dataset\.patient=link"):
            load(table.sample(frac=1, random_state=0))
    assert "kept on request" in load(visits, keep="link").remarks[-1]


@pytest.mark.parametrize("order", ["link", "sex", "age"])
def test_wards_and_columns_worked_out_from_sex_and_age_are_no_patient_ids(visits, order):
    random = np.random.default_rng(1)
    female = visits["sex"] == "F"
    honest = visits.assign(
        hospital=visits["link"] % 25,
        ward=[f"W{n}" for n in random.integers(60, size=ROWS)],
        operation=np.where(female, 100, 200) + random.integers(20, size=ROWS),
        born=2020 - visits["age"],
        stratum=visits["sex"] + visits["age"].astype(str),
        filtration=(140 - visits["age"]) * np.where(female, 0.85, 1) / random.choice([0.7, 1.1], ROWS),
    )
    assert load(honest.sort_values(order).drop(columns="link")).records.static.shape[1] == 7


@pytest.fixture
def followed():
    """Death within 30 days, with what a registry knows later."""
    random = np.random.default_rng(0)
    severity = random.normal(size=1500)
    death, last = random.exponential(200 * np.exp(-0.6 * severity)), random.uniform(1, 900, 1500)
    table = pd.DataFrame({"sex": random.choice(["F", "M"], 1500), "severity": severity})
    return table.assign(died=death < np.minimum(last, 30)), np.minimum(death, last).round(), death < last


LATER = {
    "t": lambda days, dead: days,
    "weeks": lambda days, dead: -(days // 7),
    "futime": lambda days, dead: days + np.resize(np.arange(400), len(days)),
    "status": lambda days, dead: dead.astype(int),
    "vital": lambda days, dead: np.where(dead, "Dead", np.resize(["Alive", "Lost"], len(dead))),
    "cause": lambda days, dead: np.where(dead, np.resize(list("abcdefgh"), len(dead)), None),
}


@pytest.mark.parametrize("name", LATER)
def test_what_is_known_only_at_follow_up_is_refused(followed, name):
    table, days, dead = followed
    with pytest.raises(UserError, match=f"score:\n  {name}: "):
        load(table.assign(**{name: LATER[name](days, dead)}))


@pytest.mark.parametrize("rows", [200, 600, 5000])
@pytest.mark.parametrize("prevalence", [0.05, 0.15, 0.4])
def test_a_severity_score_with_auroc_0_9_passes_in_every_form(rows, prevalence):
    for seed in range(3):
        random = np.random.default_rng(seed)
        died = random.random(rows) < prevalence
        score = random.normal(size=rows) + 1.81 * died
        forms = {
            "score": score,
            "points": score.round(),
            "grade": pd.qcut(score, 4, labels=["I", "II", "III", "IV"]).astype(str),
            "high": score > np.quantile(score, 0.7),
        }
        for name, values in forms.items():
            assert name in load(pd.DataFrame({"sex": "F", "died": died, name: values})).records.static


def test_an_attribute_may_rule_the_label_out(followed):
    table = followed[0]
    assert len(load(table.assign(died=table["died"] & (table["sex"] == "M")))) == len(table)


def test_a_run_that_scores_near_one_names_two_inputs_that_leak_only_together():
    random = np.random.default_rng(0)
    died, entered = random.random(600) < 0.3, random.uniform(0, 100, 600)
    table = pd.DataFrame(random.normal(size=(600, 6)), columns=list("abcdef")).assign(
        sex=random.choice(["F", "M"], 600), label=died, entered=entered, left=entered + np.where(died, 5, 30)
    )
    leaky, honest = (
        fairbench.run("logistic", "table", data=frame, folds=2, jobs=1).notes
        for frame in (table, table.drop(columns="left"))
    )
    assert "carried by left, entered:" in leaky[0]
    assert honest == []


def test_diagnosis_codes_among_numbers_are_categories(visits):
    codes = np.resize([*map(str, range(400, 430)), "250.01", "V57", "?"], ROWS)
    assert load(visits.assign(diagnosis=codes), patient="link").records.static["diagnosis"][31] == "V57"


def test_the_inputs_of_diabetes_130_pass_and_its_patient_id_is_found_under_another_name(open_data):
    (cohort,) = fairbench.cohort("diabetes130", data=open_data("diabetes-130")).cohorts.values()
    records = cohort.records.take(np.arange(25_000))
    table = records.demographics.join(records.static).assign(
        died=cohort.labels[:25_000], z=records.patient_ids
    )
    with pytest.raises(UserError, match=r"dataset\.patient=z"):
        load(table)
    assert len(load(table, patient="z")) == len(table)


def test_the_inputs_of_the_challenge_of_2012_pass(open_data):
    source = open_data("challenge-2012/set-b.tar.gz")
    (cohort,) = fairbench.cohort("challenge2012", data=source).cohorts.values()
    records, ids = cohort.records, cohort.patients
    wide = pd.DataFrame(records.series.values.reshape(len(ids) * 12, -1), columns=records.series.variables)
    wide = wide.assign(stay=np.repeat(ids, 12), time=np.tile(np.arange(0, 24, 2), len(ids)))
    table = records.demographics.join(records.static).assign(died=cohort.labels, stay=ids)
    series = load(table, patient="stay", series=wide).records.series
    assert series.mask.sum() == records.series.mask.sum()
