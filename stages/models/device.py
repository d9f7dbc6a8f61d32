"""The device that `--device` names."""

import logging
import re

from stages.errors import ModelError, UsageError
from stages.models.cuda import count_gpus
from stages.models.imports import import_onnxruntime

log = logging.getLogger(__name__)


def choose_gpu(device: str) -> int | None:
    """The index of the GPU that `device` means, or None for the CPU. A named GPU must exist."""
    named = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", device)
    if not named:
        raise UsageError(f"--device is {device!r}; it must be auto, cpu, cuda or cuda:N")
    if device == "cpu":
        return None
    index, count = int(named[1] or 0), count_gpus()
    if index < count:
        return index
    if device == "auto":
        return None
    raise ModelError(f"--device {device} is not available: this machine shows {count} CUDA GPUs")


def choose_onnx_gpu(device: str) -> int | None:
    """As `choose_gpu`, for ONNX models, which also need onnxruntime's CUDA build."""
    gpu = choose_gpu(device)
    if gpu is None or "CUDAExecutionProvider" in import_onnxruntime().get_available_providers():
        return gpu
    advice = "pip uninstall onnxruntime && pip install onnxruntime-gpu"
    if device != "auto":
        raise ModelError(f"--device {device} needs onnxruntime-gpu: {advice}")
    log.warning("running on the CPU: there is a GPU, but no onnxruntime-gpu (%s)", advice)
    return None
