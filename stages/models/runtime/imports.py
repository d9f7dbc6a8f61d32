"""Importing the runtimes without their telemetry, which is on by default, or needless delay."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import cast


def import_onnxruntime() -> ModuleType:
    """onnxruntime, with its uploader never started. Call this before importing insightface."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def import_openvino() -> ModuleType:
    """OpenVINO's runtime alone: its model converter reports every import to a server."""
    with _hidden("openvino.tools.ovc"):
        import openvino
    return openvino


def import_numba() -> ModuleType:
    """Numba, kept from loading SciPy's linear algebra, which takes as long as the rest of it.

    It looks for that library only to speed up `np.correlate`.
    """
    with _hidden("scipy.linalg.cython_blas"):
        import numba.np.arraymath
    return numba


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    """Make a module seem absent, unless it is loaded already."""
    sys.modules.setdefault(module, cast(ModuleType, None))
    try:
        yield
    finally:
        if sys.modules.get(module) is None:
            sys.modules.pop(module, None)
