from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

from fairbench_plugins.methods.group_losses.cells import Cells
from fairbench_plugins.methods.group_losses.gap_penalty import SquaredGaps
from fairbench_plugins.methods.group_losses.group_dro import WorstGroupWeights
from tests.fairbench.nn.planted import fitted, odds_gaps, two_attribute_part, two_attribute_training

STRENGTHS = {"group_dro": "step_size", "gap_penalty": "weight"}
GROUPS = pd.DataFrame({"race": list("aabbab"), "sex": list("fmmmff")})
LABELS, EVERYONE = torch.tensor([0.0, 0, 0, 0, 1, 1]), torch.arange(6)
# The labels' means are 3 and 8.
VALUES = torch.tensor([0.0, 2, 4, 6, 7, 9])


def test_gaps_by_hand():
    cells = Cells(GROUPS, LABELS)
    assert cells.sizes.tolist() == [[2, 1], [2, 1], [1, 2], [3, 0]]
    assert cells.gaps(VALUES, EVERYONE).tolist() == [[-2, -1], [2, 1], [-3, 0], [1, 0]]
    # Half of the examples, with a mean of 2: each sum is divided by half of its cell's size.
    assert cells.gaps(VALUES[:3], EVERYONE[:3])[:, 0].tolist() == pytest.approx([-2, 2, -4, 4 / 3])


def test_the_penalty_has_the_gradient_of_the_squared_gaps():
    penalty, scores = SquaredGaps(Cells(GROUPS, LABELS), shrinkage=1), VALUES.clone().requires_grad_()
    assert penalty.step(scores, EVERYONE) == 0
    negative, positive = scores[:4] - scores[:4].mean(), scores[4:] - scores[4:].mean()
    # Cells of 1, 2 and 3 examples weigh 1/2, 2/3 and 3/4.
    cells = [
        [(2 / 3, negative[:2]), (2 / 3, negative[2:]), (1 / 2, negative[:1]), (3 / 4, negative[1:])],
        [(1 / 2, positive[:1]), (1 / 2, positive[1:]), (2 / 3, positive)],
    ]
    expected = sum(
        sum(weight * members.mean() ** 2 for weight, members in label)
        / sum(weight for weight, _ in label)
        / 2
        for label in cells
    )
    torch.testing.assert_close(
        torch.autograd.grad(penalty.step(scores, EVERYONE), scores),
        torch.autograd.grad(expected, scores),
    )


def test_a_batchs_noise_is_not_penalised_as_a_gap():
    """Both groups have the scores -1, -1, 1 and 1, yet they differ in most batches."""
    cells = Cells(pd.DataFrame({"race": list("aaaabbbb")}), torch.zeros(8))
    scores, penalty = torch.tensor([-1.0, -1, 1, 1] * 2), SquaredGaps(cells, shrinkage=0)
    batches = [torch.tensor(batch) for batch in combinations(range(8), 4)]
    squared = [(penalty.weights * cells.gaps(scores[batch], batch).square()).sum() for batch in batches]
    drawn = [batches[place] for place in np.random.default_rng(0).integers(len(batches), size=1000)]
    assert abs(np.mean([penalty.step(scores[batch], batch) for batch in drawn])) < np.mean(squared) / 5


def test_worst_group_weights_by_hand():
    weights = WorstGroupWeights(Cells(GROUPS[["race"]], LABELS), step_size=np.log(2), shrinkage=0)
    # The masses of a and b become 1/4 and 4 among negatives, and 1/2 and 2 among positives.
    assert weights.step(VALUES, EVERYONE) == pytest.approx([2 / 17, 2 / 17, 32 / 17, 32 / 17, 0.4, 1.6])
    assert weights.step(-VALUES, EVERYONE) == pytest.approx([1] * 6)


def test_worst_group_weights_keep_each_labels_total_and_move_slowly_to_a_tiny_group():
    part = two_attribute_part(400)
    part.attributes.loc[0, "race"] = "alone"
    labels, losses = torch.tensor(part.labels).float(), torch.tensor(part.attributes["sex"] == "m").float()
    losses[0] = 3
    weights = WorstGroupWeights(Cells(part.attributes, labels), step_size=0.1, shrinkage=100)
    *_, last = (weights.step(losses, torch.arange(400)) for _ in range(100))
    assert [last[labels == label].mean() for label in (0, 1)] == pytest.approx([1, 1])
    assert last[1:][losses[1:] == 1].min() > 2 * last[losses == 0].max() and last[0] < 3


@pytest.mark.parametrize("name", STRENGTHS)
def test_at_zero_it_is_erm(name):
    data = two_attribute_training(100, 30)
    plain = fitted("erm", data, epochs=1).predict(data.validation.inputs)
    off = fitted(name, data, attribute="all", epochs=1, **{STRENGTHS[name]: 0})
    assert off.predict(data.validation.inputs) == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize(("name", "strength"), [("group_dro", 0.1), ("gap_penalty", 1)])
def test_it_narrows_the_planted_gaps_of_all_attributes(name, strength):
    data, test = two_attribute_training(), two_attribute_part(6000, 3)
    off, on = (
        odds_gaps(fitted(name, data, attribute="all", **{STRENGTHS[name]: value}), test)
        for value in (0, strength)
    )
    assert (on < 0.6 * off).all()


@pytest.mark.parametrize("name", STRENGTHS)
def test_it_survives_a_training_part_with_one_label(name):
    data = two_attribute_training(40, 10)
    data = replace(data, train=replace(data.train, labels=np.zeros(40, int)))
    method = fitted(name, data, attribute="all", epochs=2, shrinkage=0)
    assert np.isfinite(method.predict(data.validation.inputs)).all()
