"""Running an ONNX model, from any number of threads at once.

On the CPU each call uses one core and never spins while it waits, so that the workers of
several piped stages share a machine without fighting.
"""

import threading
from pathlib import Path
from typing import Protocol

import numpy as np

from stages.errors import ModelError
from stages.models.runtime.cuda import Staging
from stages.models.runtime.device import has_bfloat16
from stages.models.runtime.imports import import_onnxruntime, import_openvino
from stages.models.runtime.tuning import in_half_precision, widen_narrow_groups
from stages.settings import Settings


class OnnxModel(Protocol):
    """A model with one input."""

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        """Each output, for a float32 batch."""


class Session:
    """A model on onnxruntime: quick to load, takes any input size, and runs on CUDA."""

    def __init__(self, model: Path | bytes, gpu: int | None = None) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        provider = "CPUExecutionProvider" if gpu is None else "CUDAExecutionProvider"
        chosen: dict[str, object] = {}
        self._staging = None
        if gpu is not None:
            onnxruntime.preload_dlls()
            # Batches differ in size, and the default would time every algorithm for each size.
            chosen = {"device_id": gpu, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
            self._staging = Staging(gpu)
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, [(provider, chosen)], enable_fallback=False
            )
        except Exception as error:  # Its exceptions share no narrower base.
            raise ModelError(f"onnxruntime cannot load the model: {error}") from error
        if self._session.get_providers()[0] != provider:
            raise ModelError(f"onnxruntime could not start CUDA on GPU {gpu}; see its messages")
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        return self._session.run(
            None, {self._input: self._staging(batch) if self._staging else batch}
        )


class Compiled:
    """A model compiled by OpenVINO for one sample's shape: slower to load, faster on a CPU."""

    def __init__(self, model: Path, shape: tuple[int, ...], workers: int, bfloat16: bool) -> None:
        core = import_openvino().Core()
        config = {
            "NUM_STREAMS": workers,
            "INFERENCE_NUM_THREADS": workers,
            "ENABLE_CPU_PINNING": False,
            # A cluster's worker may have an older processor than the one that chose.
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16() else "f32",
        }
        try:
            graph = core.read_model(model)
            graph.reshape([1, *shape])
            widen_narrow_groups(graph)
            self._model = core.compile_model(graph, "CPU", config)
        except RuntimeError as error:
            raise ModelError(f"OpenVINO cannot load the model: {error}") from error
        self._thread = threading.local()

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._model.create_infer_request()
        infer = self._thread.request.infer
        results = [infer(sample[None], share_inputs=True).to_tuple() for sample in batch]
        return [np.concatenate(output) for output in zip(*results, strict=True)]


def load_network(
    model: Path, shape: tuple[int, ...], gpu: int | None, precision: str, settings: Settings
) -> OnnxModel:
    """The fastest runtime for a model whose samples all have one shape."""
    if gpu is not None or settings.quick_start:
        return Session(in_half_precision(model) if precision == "float16" else model, gpu)
    return Compiled(model, shape, settings.workers, precision == "bfloat16")
