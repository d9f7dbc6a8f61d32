"""Importing the runtimes without their telemetry, which is on by default."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from stages.core.imports import hidden
from stages.errors import ModelError

# The two builds share their files, so removing only one of them leaves the other broken.
_REINSTALL = "pip uninstall -y onnxruntime onnxruntime-gpu && pip install"
INSTALL_CPU_BUILD = f"{_REINSTALL} onnxruntime"
INSTALL_GPU_BUILD = f"{_REINSTALL} 'onnxruntime-gpu[cuda,cudnn]'"
_CONVERTER = "openvino.tools.ovc"


def import_onnxruntime() -> ModuleType:
    """onnxruntime, with its uploader never started. Call this before importing insightface."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    except (ImportError, AttributeError) as error:
        raise ModelError(
            f"onnxruntime is broken ({error}). Repair it with: {INSTALL_CPU_BUILD}; "
            f"or for a GPU: {INSTALL_GPU_BUILD}"
        ) from error
    return onnxruntime


def import_huggingface_hub() -> ModuleType:
    """huggingface_hub, which then requests only the files that it is asked for."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return import_module("huggingface_hub")


def has_openvino() -> bool:
    """Whether OpenVINO is installed. It only makes things faster, and some platforms lack it."""
    return find_spec("openvino") is not None


def import_openvino() -> ModuleType:
    """OpenVINO. Its converter, which reports each import to a server, is imported only if used."""
    with hidden(_CONVERTER):
        import openvino
    vars(openvino).setdefault("convert_model", _convert_model)
    return openvino


def _convert_model(*arguments: Any, **options: Any) -> Any:
    return import_module(_CONVERTER).convert_model(*arguments, **options)
