"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from fairbench.errors import RunError
from fairbench.nn.adam import Adam
from fairbench.nn.settings import TrainerSettings

SMALLEST_BATCH, LARGEST_BATCH, STEPS_PER_EPOCH = 32, 512, 48


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed initial weights, shuffling and dropout inside the block, and restore the caller's state after."""
    with torch.random.fork_rng(devices=[] if device == "cpu" else [device]):
        torch.manual_seed(seed)
        yield


def train(
    module: nn.Module,
    loss: Callable[[Tensor], Any],
    validation_loss: Callable[[], Tensor],
    *,
    examples: int,
    settings: TrainerSettings,
    backward: Callable[[Any], None] = Tensor.backward,
) -> list[float]:
    """Fit `module` with Adam and leave it in evaluation mode with its best epoch's weights.

    Build the module and call this inside one `seeded` block. `loss` is given a batch: positions below
    `examples`, on the module's device. `backward` turns what it returns into gradients. `validation_loss` is
    called in evaluation mode without gradients after each epoch, and its values are returned.
    """
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = Adam(parameters, settings.learning_rate)
    history: list[float] = []
    best_loss, best_epoch, best_state = math.inf, 0, None
    for epoch in range(settings.epochs):
        module.train()
        for batch in shuffled_batches(examples, settings.batch_size, parameters[0].device):
            backward(loss(batch))
            optimiser.step()
        module.eval()
        with torch.no_grad():
            history.append(float(validation_loss()))
        if history[-1] < best_loss:
            best_loss, best_epoch = history[-1], epoch
            best_state = {name: value.clone() for name, value in module.state_dict().items()}
        elif epoch - best_epoch >= settings.patience:
            break
    if best_state is None:
        raise RunError("Training diverged: no epoch had a finite validation loss. Lower learning_rate.")
    module.load_state_dict(best_state)
    return history


def shuffled_batches(examples: int, size: int, device: torch.device) -> tuple[Tensor, ...]:
    """Every position once, in batches of nearly equal size, so that no step rests on a few left over."""
    size = size or min(max(examples // STEPS_PER_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    count = min(math.ceil(examples / size), max(examples // 2, 1))
    return torch.randperm(examples).to(device).tensor_split(count)
