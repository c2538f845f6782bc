import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional

from fairbench.nn import Adversary, AdversarySettings, group_codes, seeded
from fairbench.nn.adversary import yang_loss, zhang_gradient


def test_yangs_loss_by_hand():
    assert yang_loss(torch.tensor(0.6), torch.tensor(1.5), alpha=2) == pytest.approx(0.6 - 3 + 0.4)
    assert yang_loss(torch.tensor(0.6), torch.tensor(0.0), alpha=2).isfinite()


def test_zhangs_gradient_by_hand():
    task, adversary = torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([[2.0, 0], [0, 2]])
    # The inner product is 10 and the squared norm 8, so the projection is 1.25 times the adversary's.
    assert zhang_gradient(task, adversary, alpha=0.25).tolist() == [[-2, 2], [3, 1]]
    assert torch.equal(zhang_gradient(task, torch.zeros(2, 2), alpha=1), task)


def test_group_codes_follow_the_names_not_the_row_order():
    assert group_codes(pd.Series(["c", "a", "b", "a"]), "cpu").tolist() == [2, 0, 1, 0]


def test_several_attributes_are_guessed_apart_and_their_losses_add():
    groups = group_codes(pd.DataFrame({"race": list("abc"), "sex": list("mff"), "site": "only"}), "cpu")
    adversary = Adversary(nn.Linear(1, 1), AdversarySettings(), torch.ones(3), groups, classes=2)
    guess = adversary.network[-1]
    guess.weight.data.zero_()
    guess.bias.data = torch.tensor([0.5, 0.25, 0.25, 0.9, 0.1, 7]).log()
    loss = adversary.loss(torch.full((1, 2), 0.5), torch.tensor([0]))
    assert (-loss).exp().item() == pytest.approx(0.5 * 0.1)


def three_class_problem(**settings):
    with seeded(0):
        predictor, rows = nn.Linear(4, 3, bias=False), torch.randn(60, 4)
        labels, groups = torch.arange(60) % 3, torch.arange(60) % 5
        adversary = Adversary(predictor, AdversarySettings(**settings), labels, groups, classes=3)

    def losses():
        logits = predictor(rows)
        return functional.cross_entropy(logits, labels), adversary.loss(logits.softmax(1), torch.arange(60))

    return predictor, adversary, losses


@pytest.mark.parametrize("rule", ["yang", "zhang"])
def test_the_predictor_gets_the_rules_gradient(rule):
    predictor, adversary, losses = three_class_problem(rule=rule, alpha=2)
    task, own = losses()
    g_task, g_own = (
        torch.autograd.grad(loss, predictor.weight, retain_graph=True)[0] for loss in (task, own)
    )
    adversary.backward((task, own))
    if rule == "yang":
        expected = (1 + 1 / own) * g_task - (2 + task / own**2) * g_own
    else:
        unit = g_own / g_own.norm()
        expected = g_task - (g_task * unit).sum() * unit - 2 * g_own
    torch.testing.assert_close(predictor.weight.grad, expected)


def test_zhangs_projection_spans_all_the_weights():
    predictor = nn.Linear(1, 1)
    adversary = Adversary(
        predictor, AdversarySettings(rule="zhang", alpha=0), torch.ones(2), torch.arange(2), 2
    )
    weight, bias = predictor.weight.sum(), predictor.bias.sum()
    adversary.backward((3 * weight + bias, weight + bias))
    assert (predictor.weight.grad.item(), predictor.bias.grad.item()) == (1, -1)


@pytest.mark.parametrize("rule", ["yang", "zhang"])
def test_the_adversary_lowers_its_own_loss_whatever_the_weight(rule):
    _, adversary, losses = three_class_problem(rule=rule, alpha=100)
    before = losses()[1]
    for _ in range(10):
        adversary.backward(losses())
    assert losses()[1] < before


@pytest.mark.parametrize(("target", "sees_label"), [("equalised_odds", True), ("demographic_parity", False)])
def test_the_label_is_shown_only_for_equalised_odds(target, sees_label):
    _, adversary, _ = three_class_problem(target=target)
    # Examples 0 and 5 share a group and differ in label.
    first, second = (adversary.loss(torch.full((1, 3), 1 / 3), torch.tensor([row])) for row in (0, 5))
    assert bool(first != second) is sees_label
