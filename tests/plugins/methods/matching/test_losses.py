import pytest
import torch

from fairbench_plugins.methods.matching.losses import discrepancies, group_gap, mean_where

# Against the query (1, 0) these have cosines 1, 0.6, 0.8, 0, 0.6 and -1.
RECALLED = torch.tensor([[2.0, 0], [3, 4], [4, 3], [0, 1], [6, 8], [-1, 0]])
QUERY = torch.tensor([[1.0, 0]]).expand(6, 2)
PULLED = torch.tensor([True, True, False, False, False, True])
KNOWN = torch.tensor([True, True, True, True, True, False])
LOSSES = torch.tensor([0, 0.4, 0.5, 0, 0.3, 2])


def test_discrepancy_by_hand():
    assert discrepancies(RECALLED, QUERY, PULLED, margin=0.3).tolist() == pytest.approx(LOSSES.tolist())
    assert mean_where(LOSSES, KNOWN).item() == pytest.approx(1.2 / 5)


def test_constraint_by_hand():
    # The means are 0.2, 0.25 and 0.3. Group 2 is absent, and group 4 has only an unknown pair.
    groups = torch.tensor([0, 0, 1, 1, 3, 4])
    assert group_gap(LOSSES, groups, KNOWN).item() == pytest.approx(0.05 + 0.1 + 0.05)


def test_constraint_lowers_the_worse_group_and_raises_the_better():
    losses = torch.tensor([0.1, 0.1, 0.5], requires_grad=True)
    group_gap(losses, torch.tensor([0, 0, 1]), torch.ones(3, dtype=torch.bool)).backward()
    assert losses.grad.tolist() == [-0.5, -0.5, 1]


@pytest.mark.parametrize("known", [KNOWN, torch.zeros(6, dtype=torch.bool)])
def test_one_group_or_no_known_pair_costs_nothing(known):
    assert group_gap(LOSSES, torch.zeros(6, dtype=torch.long), known).item() == 0


def test_a_silent_query_and_an_unknown_batch_have_finite_gradients():
    query = torch.zeros(6, 2, requires_grad=True)
    losses = discrepancies(RECALLED, query, PULLED, 0.3)
    (mean_where(losses, torch.zeros(6, dtype=torch.bool)) + losses.sum()).backward()
    assert query.grad.isfinite().all()
