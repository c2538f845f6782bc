"""Adam in one fused call."""

from collections.abc import Iterable

import torch
from torch import Tensor


class Adam:
    """The kernel of `torch.optim.AdamW(fused=True)`, called directly. With no decay, that is plain Adam.

    The class imports PyTorch's compiler, which takes each worker longer than training on a small cohort.
    Its functional form sorts the tensors and counts their steps one by one, which outlasts the kernel.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, weight_decay: float = 0.0) -> None:
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        parameters = list(parameters)
        self.steps = torch.zeros(len(parameters), device=parameters[0].device)
        self.state = [
            (weights, torch.zeros_like(weights), torch.zeros_like(weights), step)
            for weights, step in zip(parameters, self.steps, strict=True)
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients and clear them."""
        active = [(entry[0].grad, *entry) for entry in self.state if entry[0].grad is not None]
        if not active:
            return
        gradients, parameters, means, squares, steps = map(list, zip(*active, strict=True))
        torch._foreach_add_([self.steps] if len(active) == len(self.state) else steps, 1)
        torch._fused_adamw_(
            parameters, gradients, means, squares, [], steps,
            lr=self.learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
            weight_decay=self.weight_decay, amsgrad=False, maximize=False,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
