import subprocess
import sys
from copy import deepcopy

import pytest
import torch
from torch import nn

from fairbench import RunError
from fairbench.nn import TrainerSettings, seeded, train
from fairbench.nn.adam import Adam
from fairbench.nn.trainer import shuffled_batches


def climb(validation_losses, **settings):
    """Train one weight that rises at every step. Returns it, its validated values, and the history."""
    module, losses, seen = nn.Linear(1, 1, bias=False), iter(validation_losses), []

    def loss(batch):
        assert module.training
        return -module.weight.sum()

    def validation_loss():
        assert not module.training and not torch.is_grad_enabled()
        seen.append(module.weight.item())
        return torch.tensor(next(losses))

    history = train(module, loss, validation_loss, examples=8, settings=TrainerSettings(**settings))
    assert not module.training
    return module.weight.item(), seen, history


def test_it_stops_when_patience_runs_out_and_restores_the_best_epoch():
    weight, seen, history = climb([5.0, 3.0, 4.0, 2.0, 2.5, 2.0, 0.0], patience=2)
    assert history == [5, 3, 4, 2, 2.5, 2]
    assert weight == seen[3] < seen[4]


def test_it_stops_at_the_last_epoch():
    weight, seen, _ = climb([3.0, 2.0, 1.0, 0.0], epochs=3)
    assert len(seen) == 3 and weight == seen[-1]


def test_divergence_is_an_error_unless_an_earlier_epoch_was_sound():
    with pytest.raises(RunError, match="learning_rate"):
        climb([torch.nan] * 9)
    weight, seen, _ = climb([1.0, *[torch.nan] * 9])
    assert weight == seen[0]


@pytest.mark.parametrize("size", [0, 1, 2, 32, 500])
@pytest.mark.parametrize("examples", [2, 3, 22, 33, 65, 1000])
def test_batches_cover_every_example_once_and_none_is_alone(examples, size):
    batches = shuffled_batches(examples, size, torch.device("cpu"))
    assert sorted(torch.cat(batches).tolist()) == list(range(examples))
    assert min(map(len, batches)) >= 2
    assert not size or max(map(len, batches)) <= max(size, 3)


def test_seeding_repeats_and_leaves_the_callers_state_alone():
    def draw(seed):
        with seeded(seed):
            return torch.rand(3).tolist()

    before = torch.get_rng_state()
    assert draw(1) == draw(1) != draw(2)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("decay", [0, 0.5])
def test_adam_matches_pytorchs_and_skips_unused_weights(decay):
    with seeded(0):
        ours, rows = nn.ModuleList([nn.Linear(3, 2), nn.Linear(1, 1)]), torch.randn(5, 3)
    theirs = deepcopy(ours)
    our_adam, their_adam = (
        Adam(ours.parameters(), 0.1, decay),
        torch.optim.AdamW(theirs.parameters(), 0.1, weight_decay=decay),
    )
    for _ in range(5):
        their_adam.zero_grad()
        for module, optimiser in ((ours, our_adam), (theirs, their_adam)):
            module[0](rows).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_settings_import_no_numerical_library():
    code = (
        "import sys; from fairbench.nn import NetworkSettings, trainer_spaces; NetworkSettings();"
        "sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_moving_average_is_validated_and_kept_while_training_goes_on_from_the_current_weights():
    losses, settings = range(40, 0, -1), {"epochs": 40, "learning_rate": 0.1}
    with seeded(0):
        _, current, _ = climb(map(float, losses), **settings)
    with seeded(0):
        weight, averaged, _ = climb(map(float, losses), averaging=2, **settings)
    # An average with weight 1/2 trails a steady climb by one step.
    assert weight == averaged[-1] == pytest.approx(current[-2], abs=1e-4)
