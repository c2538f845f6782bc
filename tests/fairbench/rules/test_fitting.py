import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from fairbench import share_threshold
from fairbench.rules import OffsetProblem, Offsets
from tests.fairbench.rules.simulation import SCENARIOS, measure


def shifted_cohort(size, seed=0):
    """Scores are too low by 0.8 in race b, and by a further 0.5 in sex m."""
    random = np.random.default_rng(seed)
    groups = pd.DataFrame({"race": random.choice(list("abc"), size), "sex": random.choice(list("fm"), size)})
    labels = (random.random(size) < 0.2).astype(int)
    bias = 0.8 * (groups["race"] == "b") + 0.5 * (groups["sex"] == "m")
    return (1.2 * labels + random.normal(size=size) - bias).to_numpy(), labels, groups


def problem(scores, labels, groups, share=0.2, **options):
    return OffsetProblem(
        scores, labels, groups, np.arange(len(labels)), share_threshold(scores, share), **options
    )


@pytest.mark.parametrize("target", ["eo", "equal_opportunity"])
def test_it_undoes_shifts_in_two_attributes_at_the_same_workload(target):
    scores, labels, groups = shifted_cohort(60_000)
    offsets = problem(scores, labels, groups, target=target).solve(2)
    race, sex = offsets.by_attribute["race"], offsets.by_attribute["sex"]
    assert [race["b"] - race["a"], race["c"] - race["a"], sex["m"] - sex["f"]] == pytest.approx(
        [0.8, 0, 0.5], abs=0.07
    )
    assert np.mean(scores + offsets.of(groups) >= share_threshold(scores, 0.2)) == pytest.approx(
        0.2, abs=1e-4
    )


def test_the_gradient_agrees_with_finite_differences():
    fitted, offsets = problem(*shifted_cohort(3000)), np.random.default_rng(0).normal(0, 0.2, 5)
    numeric = approx_fprime(offsets, lambda values: fitted._loss(values, 2)[0], 1e-6)
    assert fitted._loss(offsets, 2)[1] == pytest.approx(numeric, abs=1e-4)


def test_neither_row_order_nor_the_scale_of_scores_matters():
    scores, labels, groups = shifted_cohort(4000)
    order = np.random.default_rng(1).permutation(len(scores))
    plain = problem(scores, labels, groups).solve(2).of(groups)
    assert problem(scores[order], labels[order], groups.iloc[order]).solve(2).of(groups) == pytest.approx(
        plain, abs=1e-3
    )
    assert problem(50 * scores + 7, labels, groups).solve(2).of(groups) == pytest.approx(50 * plain, abs=0.05)


def test_a_tiny_group_and_a_lone_group_get_no_offset():
    scores, labels, groups = shifted_cohort(2000)
    groups = groups.assign(race=groups["race"].mask(groups.index < 6, "tiny"), ward="east")
    offsets = problem(scores, labels, groups).solve(2).by_attribute
    assert {name: sorted(some) for name, some in offsets.items()} == {
        "race": ["a", "b", "c"],
        "sex": ["f", "m"],
    }


@pytest.mark.parametrize("change", ["constant scores", "one class"])
def test_with_nothing_to_learn_there_are_no_offsets(change):
    scores, labels, groups = shifted_cohort(300)
    scores, labels = (0 * scores, labels) if change == "constant scores" else (scores, 0 * labels)
    assert problem(scores, labels, groups).solve(2) == Offsets({})


def test_offsets_by_hand():
    offsets = Offsets({"race": {"a": 0.5, "b": -1}, "sex": {"f": 0.25}}, shift=0.125)
    groups = pd.DataFrame({"race": ["a", "b", "new"], "sex": ["f", "m", "f"]})
    assert offsets.of(groups).tolist() == [0.875, -0.875, 0.375]


def test_it_halves_a_planted_gap_and_adds_under_a_point_to_none():
    before, _, after = measure(SCENARIOS["Two groups' scores are too low"], 20)[:, 0]
    assert after < before / 2
    assert measure(SCENARIOS["Fair"], 20)[2, 0] < 0.01
