from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from fairbench_plugins.methods.advdebias.method import group_information
from tests.fairbench.nn.planted import fitted, planted_part, planted_training


def leak(method, part):
    """What the scores tell a fresh attacker about the group beyond the label, in nats."""
    ranks = method.predict(part.inputs).argsort().argsort() / len(part)
    groups, labels = part.attributes["race"], part.labels[:, None]
    informed = np.column_stack([labels, ranks, ranks * part.labels])
    without, given = (
        log_loss(groups, LogisticRegression(C=100).fit(known, groups).predict_proba(known))
        for known in (labels, informed)
    )
    return without - given


@pytest.mark.parametrize(("rule", "alpha"), [("yang", 1), ("yang", 10), ("zhang", 1)])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_group_is_harder_to_recover_as_the_weight_grows(rule, alpha, seed):
    data, test = replace(planted_training(), seed=seed), planted_part(4000, 3)
    off, on = (leak(fitted("advdebias", data, rule=rule, alpha=weight), test) for weight in (0, alpha))
    assert on < off / 2


def test_group_information_by_hand():
    logits, groups = torch.tensor([0.0, 2, 4, 6, 10, 10]), torch.tensor([0, 0, 1, 1, 0, 1])
    # In the first stratum the groups' means, 1 and 5, explain 16 of 20 squared deviations.
    assert group_information(logits, groups, torch.tensor([0, 0, 0, 0, 1, 1])) == pytest.approx(0.4)
    assert group_information(torch.ones(6), groups, groups) == 0
