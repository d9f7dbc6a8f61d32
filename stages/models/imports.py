"""Importing the inference runtimes without their telemetry, which both send by default."""

import os
import sys
from types import ModuleType
from typing import cast

_OPENVINO_CONVERTER = "openvino.tools.ovc"


def import_onnxruntime() -> ModuleType:
    """onnxruntime, with its uploader never started. Call this before importing insightface."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def import_openvino() -> ModuleType:
    """OpenVINO's runtime alone: its model converter reports every import to a server."""
    sys.modules.setdefault(_OPENVINO_CONVERTER, cast(ModuleType, None))
    try:
        import openvino
    finally:
        if sys.modules.get(_OPENVINO_CONVERTER) is None:
            sys.modules.pop(_OPENVINO_CONVERTER, None)
    return openvino
