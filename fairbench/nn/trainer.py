"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from fairbench.nn.adam import Adam
from fairbench.nn.settings import TrainerSettings
from fairbench.support.errors import RunError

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
    optimiser = Adam(parameters, settings.learning_rate, settings.weight_decay)
    average = MovingAverage(parameters)
    history: list[float] = []
    best_loss, best_epoch, best_state = math.inf, 0, None
    for epoch in range(settings.epochs):
        module.train()
        batches = shuffled_batches(examples, settings.batch_size, parameters[0].device)
        for batch in batches:
            backward(loss(batch))
            optimiser.step()
            if settings.averaging:
                average.update(horizon=settings.averaging * len(batches))
        module.eval()
        with torch.no_grad(), average.in_place() if settings.averaging else nullcontext():
            history.append(float(validation_loss()))
            if history[-1] < best_loss:
                best_loss, best_epoch = history[-1], epoch
                best_state = {name: value.clone() for name, value in module.state_dict().items()}
        if epoch - best_epoch >= settings.patience:
            break
    if best_state is None:
        raise RunError("Training diverged: no epoch had a finite validation loss. Lower learning_rate.")
    module.load_state_dict(best_state)
    return history


class MovingAverage:
    """An exponential average of the weights over steps, in which their noise cancels."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        self.current = [parameter.detach() for parameter in parameters]
        self.averaged = [weights.clone() for weights in self.current]
        self.steps = 0

    def update(self, horizon: float) -> None:
        self.steps += 1
        # Early on the horizon is short, so that the random initial weights are soon forgotten.
        torch._foreach_lerp_(self.averaged, self.current, 1 / max(min(horizon, self.steps / 3), 1))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Give the module the average for the length of the block."""
        kept = [weights.clone() for weights in self.current]
        torch._foreach_copy_(self.current, self.averaged)
        yield
        torch._foreach_copy_(self.current, kept)


def shuffled_batches(examples: int, size: int, device: torch.device) -> tuple[Tensor, ...]:
    """Every position once, in batches of nearly equal size, so that no step rests on a few left over."""
    size = size or min(max(examples // STEPS_PER_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    count = min(math.ceil(examples / size), max(examples // 2, 1))
    return torch.randperm(examples).to(device).tensor_split(count)
