"""Devices and threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from fairbench.support.errors import UserError


def gpu_count() -> int:
    # A CPU build says so in its version, which spares importing it.
    if version("torch").endswith("+cpu"):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def resolve_device(wanted: str) -> str:
    if wanted == "auto":
        return "cuda" if gpu_count() else "cpu"
    if wanted == "cuda" and not gpu_count():
        raise UserError("--device cuda was given, but PyTorch finds no CUDA device. Use --device cpu.")
    return wanted


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the libraries imported so far to one thread, so that sums have one order whatever `--jobs` is."""
    torch = sys.modules.get("torch")
    threads = torch and torch.get_num_threads()
    if torch:
        torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        if torch:
            torch.set_num_threads(threads)
