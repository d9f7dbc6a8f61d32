"""Torch on the device that `--device` names."""

import logging
from collections.abc import Iterable

import numpy as np
import torch

from stages.errors import ModelError
from stages.models.runtime.device import choose_gpu

log = logging.getLogger(__name__)


def torch_device(device: str) -> torch.device:
    """The device for `auto`, `cpu` or `cuda[:N]`. A named GPU must be usable."""
    gpu = choose_gpu(device)
    if gpu is not None and not torch.cuda.is_available():
        if device != "auto":
            raise ModelError(f"--device {device} needs a CUDA build of torch that suits the driver")
        log.warning("running on the CPU: there is a GPU, but this build of torch cannot use it")
        gpu = None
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


def half_precision(device: torch.device, kind: torch.dtype = torch.float16) -> torch.autocast:
    """Mixed precision on a GPU; nothing on a CPU."""
    on_gpu = device.type == "cuda"
    return torch.autocast(device.type, kind if on_gpu else None, enabled=on_gpu)
