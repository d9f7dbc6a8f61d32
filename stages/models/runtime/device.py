"""The device that a setting names, and the precision to use on it.

A GPU counts as usable only once the runtime has computed something on it.
"""

import logging
import re
from collections.abc import Callable

from stages.core.words import counted
from stages.errors import ModelError, UsageError
from stages.models.runtime.cuda import count_gpus
from stages.models.runtime.imports import INSTALL_GPU_BUILD, has_openvino, import_onnxruntime
from stages.models.runtime.sessions import CUDA, has_bfloat16
from stages.models.runtime.trials import try_onnxruntime, try_torch
from stages.settings import Settings

log = logging.getLogger(__name__)

INSTALL_TORCH = "install a build of torch for this GPU and driver: https://pytorch.org/get-started"


def choose_gpu(device: str, obstacle: Callable[[int], str] = lambda gpu: "") -> int | None:
    """The index of the GPU that `device` means, or None for the CPU. A named GPU must be usable.

    `obstacle` says why a runtime cannot use a GPU, or gives '' if it can.
    """
    named = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", device)
    if not named:
        raise UsageError(f"`device` is {device!r}; it must be auto, cpu, cuda or cuda:N")
    if device == "cpu":
        return None
    index, count = int(named[1] or 0), count_gpus()
    reason = obstacle(index) if index < count else f"this machine has {counted(count, 'CUDA GPU')}"
    if not reason:
        return index
    if device != "auto":
        raise ModelError(f'`device="{device}"` is not available: {reason}')
    if count:
        log.warning("running on the CPU: %s", reason)
    return None


def choose_onnx_gpu(device: str) -> int | None:
    """As `choose_gpu`, for ONNX models."""
    return choose_gpu(device, onnx_obstacle)


def choose_torch_gpu(device: str) -> int | None:
    """As `choose_gpu`, for torch, which is imported only if there is a GPU to try."""
    return choose_gpu(device, torch_obstacle)


def onnx_obstacle(gpu: int) -> str:
    """Why onnxruntime cannot run a convolution on a GPU, and what to do; '' if it can."""
    if CUDA not in import_onnxruntime().get_available_providers():
        return f"there is a GPU, but onnxruntime is the CPU build; to use it: {INSTALL_GPU_BUILD}"
    try:
        try_onnxruntime(gpu)
    except Exception as error:  # Its exceptions share no narrower base.
        return f"onnxruntime cannot start CUDA ({_first_line(error)}); try: {INSTALL_GPU_BUILD}"
    return ""


def torch_obstacle(gpu: int) -> str:
    """Why torch cannot run a convolution on a GPU, and what to do; '' if it can."""
    try:
        try_torch(gpu)
    except (RuntimeError, AssertionError) as error:  # A CPU build fails an assertion.
        return f"torch cannot use the GPU ({_first_line(error)}); {INSTALL_TORCH}"
    return ""


def pack_precision(gpu: int | None, settings: Settings) -> str:
    """The fastest number format that the settings allow a pack's embedder on this device."""
    if settings.precision == "float32":
        return "float32"
    if gpu is not None:
        return "float16"
    compiled = has_openvino() and not settings.quick_start
    return "bfloat16" if compiled and has_bfloat16() else "float32"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
