"""GPUs. Counting them opens no CUDA context, and a run on the CPU never imports torch for it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Literal

from biobench.core.errors import InputError

Device = Literal["cpu", "cuda", "auto"]


def gpu_ids() -> list[str]:
    """Those that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if not find_spec("torch"):
        return []
    import torch

    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else [*map(str, range(count))])[:count]


def gpu_name() -> str:
    """Of the one that this process works on."""
    import torch

    return torch.cuda.get_device_name()


def chosen_device(device: Device, gpus: int) -> Literal["cpu", "cuda"]:
    if device == "cuda" and not gpus:
        raise InputError("the device cuda was asked for, but torch finds none; use --device cpu")
    return "cuda" if gpus and device != "cpu" else "cpu"


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    """Turn "auto" into the device that this machine has.

    A run does that before it builds a component. This is for one that is also used on its own.

    Args:
        device: "cpu", "cuda" or "auto".

    Raises:
        InputError: If it is "cuda", and torch finds no GPU.

    Examples:
        >>> biobench.resolve_device("cpu")
        'cpu'
    """
    return chosen_device(device, device != "cpu" and len(gpu_ids()))


@contextmanager
def without_tf32() -> Iterator[None]:
    """torch's convolutions on a GPU otherwise keep only 10 of float32's 23 bits."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    convolutions, products = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    before = convolutions.fp32_precision, products.fp32_precision
    try:
        convolutions.fp32_precision = products.fp32_precision = "ieee"
        yield
    finally:
        convolutions.fp32_precision, products.fp32_precision = before
