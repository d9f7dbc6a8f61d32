"""Torch on the device that `device` names."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from stages.models.runtime.device import choose_torch_gpu
from stages.models.runtime.torch_runtime import full_precision


def torch_device(device: str) -> torch.device:
    """The device for `auto`, `cpu` or `cuda[:N]`. A named GPU must be usable."""
    gpu = choose_torch_gpu(device)
    return torch.device("cpu") if gpu is None else torch.device("cuda", gpu)


def staged(arrays: Iterable[np.ndarray], device: torch.device) -> list[torch.Tensor]:
    """Arrays as tensors on the host, pinned if they are bound for a GPU. For loader threads."""
    tensors = [torch.from_numpy(array) for array in arrays]
    if device.type != "cuda":
        return tensors
    with torch.cuda.device(device):  # Or pinning would open a context on GPU 0 in every rank.
        return [tensor.pin_memory() for tensor in tensors]


def moved(tensors: Iterable[torch.Tensor], device: torch.device) -> list[torch.Tensor]:
    """Staged tensors on the device, without waiting for the copies."""
    return [tensor.to(device, non_blocking=True) for tensor in tensors]


def half_precision(device: torch.device) -> torch.autocast:
    """Mixed precision on a GPU; nothing on a CPU."""
    on_gpu = device.type == "cuda"
    return torch.autocast(device.type, torch.float16 if on_gpu else None, enabled=on_gpu)


def inference_precision(device: torch.device, half: bool) -> AbstractContextManager[object]:
    """Mixed precision, or true float32, which a GPU does not give unasked."""
    if device.type != "cuda":
        return nullcontext()
    return half_precision(device) if half else full_precision()
