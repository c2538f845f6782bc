"""Inputs as tensors that stay on the device."""

from collections.abc import Callable

import torch
from torch import Tensor

from fairbench.contract.inputs import Inputs

Blocks = dict[str, Tensor]
"""The blocks of `Inputs` that are present, by name, with one row per record."""


def to_device(inputs: Inputs, device: str) -> Blocks:
    """Copies of the blocks, so that nothing done to them reaches `inputs`."""
    return {name: torch.tensor(block, device=device) for name, block in inputs.blocks().items()}


def rows_of(blocks: Blocks, rows: Tensor) -> Blocks:
    return {name: block.index_select(0, rows) for name, block in blocks.items()}


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], examples: int, device: str, size: int = 512) -> Tensor:
    """Join the function's results for consecutive runs of positions, which bounds the memory it takes."""
    return torch.cat([function(chunk) for chunk in torch.arange(examples, device=device).split(size)])
