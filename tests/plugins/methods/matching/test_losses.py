import numpy as np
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
    # The means are 0.2, 0.25 and 0.3, and group 2 is absent.
    gap = group_gap(LOSSES[:5], np.array([0, 0, 1, 1, 3]), np.arange(5), tolerance=0)
    assert gap.item() == pytest.approx((0.05 + 0.1 + 0.05) / 3)


def test_tolerance_by_hand_and_repeated_rows_are_no_more_evidence():
    losses, groups, records = torch.tensor([0.0, 0.2, 0.8, 1]), np.array([0, 0, 1, 1]), np.arange(4)
    # The variance of the four records is 0.68 / 3, and that of the gap is (1/2 + 1/2) times as much.
    expected = pytest.approx(0.8 - (0.68 / 3) ** 0.5)
    assert group_gap(losses, groups, records, 1).item() == expected
    assert group_gap(losses.repeat(9), np.tile(groups, 9), np.tile(records, 9), 1).item() == expected
    assert group_gap(losses, groups, records, 2).item() == 0


def test_noise_mostly_passes_and_a_true_gap_does_not():
    random, records = np.random.default_rng(0), np.arange(400) // 10

    def mean_gap(planted, tolerance):
        gaps = []
        for _ in range(200):
            groups = random.choice(3, 40, p=[0.7, 0.2, 0.1])[records]
            losses = random.normal(size=40)[records] + random.normal(size=400) + planted * (groups == 1)
            gaps.append(group_gap(torch.tensor(losses), groups, records, tolerance).item())
        return np.mean(gaps)

    assert mean_gap(0, tolerance=1) < 0.3 * mean_gap(0, tolerance=0)
    assert mean_gap(3, tolerance=1) > 0.5 * mean_gap(3, tolerance=0)


def test_constraint_lowers_the_worse_group_and_raises_the_better():
    losses = torch.tensor([0.1, 0.1, 0.5], requires_grad=True)
    group_gap(losses, np.array([0, 0, 1]), np.arange(3), 1).backward()
    assert losses.grad.tolist() == [-0.5, -0.5, 1]


@pytest.mark.parametrize("rows", [6, 0])
def test_one_group_or_no_known_pair_costs_nothing(rows):
    assert group_gap(LOSSES[:rows], np.full(rows, 3), np.arange(rows), 1).item() == 0


def test_a_silent_query_and_an_unknown_batch_have_finite_gradients():
    query = torch.zeros(6, 2, requires_grad=True)
    losses = discrepancies(RECALLED, query, PULLED, 0.3)
    (mean_where(losses, torch.zeros(6, dtype=torch.bool)) + losses.sum()).backward()
    assert query.grad.isfinite().all()
