"""Adam in one fused call."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """`torch.optim.Adam(fused=True)` with default moments, through its functional form.

    The class imports PyTorch's compiler, which takes each worker longer than training on a small cohort.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.state = [
            (weights, torch.zeros_like(weights), torch.zeros_like(weights), torch.zeros((), device=weights.device))
            for weights in parameters
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients and clear them."""
        active = [(entry[0].grad, *entry) for entry in self.state if entry[0].grad is not None]
        if not active:
            return
        gradients, parameters, means, squares, steps = map(list, zip(*active, strict=True))
        adam(
            parameters, gradients, means, squares, [], steps,
            lr=self.learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
            weight_decay=0, amsgrad=False, maximize=False, fused=True,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
