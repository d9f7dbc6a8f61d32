"""The device that `--device` names, and the precision to use on it."""

import logging
import re
from pathlib import Path

from stages.errors import ModelError, UsageError
from stages.models.runtime.cuda import count_gpus
from stages.models.runtime.imports import import_onnxruntime
from stages.settings import Settings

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


def pack_precision(gpu: int | None, settings: Settings) -> str:
    """The fastest number format that the settings allow a pack's embedder on this device."""
    if settings.precision == "float32":
        return "float32"
    if gpu is not None:
        return "float16"
    return "bfloat16" if has_bfloat16() and not settings.quick_start else "float32"


def has_bfloat16() -> bool:
    """Whether Linux says that the processor multiplies bfloat16, as Zen 4 and later do."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()
