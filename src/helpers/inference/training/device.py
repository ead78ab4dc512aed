"""Where networks train, and with what arithmetic."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch

from helpers.inference.settings import DEVICE

_CPU = torch.device("cpu")


def _free_memory(gpu: torch.device) -> int:
    """After trying each library that training calls. torch lists a GPU that is full, taken, or too old for it."""
    with warnings.catch_warnings(action="ignore"):
        square = torch.eye(8, device=gpu)
        torch.nn.functional.conv1d(torch.linalg.qr(square @ square).Q, square[..., None]).sum().item()
        return torch.cuda.mem_get_info(gpu)[0]


@cache
def _choose(name: str) -> torch.device:
    if name == "cpu":
        return _CPU
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    if name not in (names := ["", "cuda", *map(str, gpus)] if gpus else [""]):
        raise ValueError(f"there is no device {name!r} here; choose from {', '.join(['cpu', *names[1:]])}")
    free, fault = {}, ""
    for gpu in (gpu for gpu in gpus if name in ("", "cuda", str(gpu))):
        try:
            free[gpu] = _free_memory(gpu)
        except RuntimeError as error:
            fault = f"{gpu} cannot be used ({str(error).strip().splitlines()[0]})"
    if fault and not free:
        if name:
            raise ValueError(fault)
        print(f"Training on the CPU, since {fault}", file=sys.stderr, flush=True)
    return max(free, key=free.__getitem__, default=_CPU)


def best_device() -> torch.device:
    """The one that `DEVICE` names. By default, the working GPU with the most free memory, or else the CPU."""
    return _choose(os.environ.get(DEVICE, ""))


def has_room(device: torch.device, n_bytes: int) -> bool:
    """Whether a GPU could hold so much, with room for a surrogate's copy of it and for another training."""
    return 4 * n_bytes < torch.cuda.mem_get_info(device)[0]


def own_generators(device: torch.device) -> AbstractContextManager[None]:
    """Puts torch's global generators back afterwards. Left to itself, it would start every GPU to do so."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda")


@contextmanager
def fast_arithmetic(device: torch.device, coarse: bool) -> Iterator[None]:
    """No denormals, which a sharp mixture's tails are full of. On a GPU, matrix products in mixed precision.

    TF32 multiplies with the eleven bits that the features are stored in, and adds in single precision.
    bfloat16's eight would blur the narrowest posteriors, and float16's loss scaling waits for the device.
    """
    on_gpu = device.type == "cuda"
    products = torch.backends.cuda.matmul if on_gpu else torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    precision = products.fp32_precision
    products.fp32_precision = "tf32" if on_gpu else "bf16" if coarse else precision
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        products.fp32_precision = precision
        torch.set_flush_denormal(False)


if __name__ == "__main__":
    try:
        print(best_device())
    except ValueError as fault:
        sys.exit(str(fault))
