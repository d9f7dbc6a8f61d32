"""Running an ONNX model, from any number of threads at once.

On the CPU each call of a pipe uses one core and never spins while it waits, so that the workers of
several piped stages share a machine without fighting.
"""

import threading
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from stages.core.parallel import Lazy
from stages.errors import ModelError
from stages.models.runtime.imports import has_openvino, import_onnxruntime, import_openvino
from stages.models.runtime.tuning import in_half_precision, widen_narrow_groups
from stages.settings import Settings

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
GPU_BATCHES = (1, 8, 64)
"""On a GPU, a batch is filled up to the next of these lengths."""
GPU_SHAPES = 8
"""The input shapes that get a session of their own on a GPU. Any further ones share one."""


class OnnxModel(Protocol):
    """A model with one input."""

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        """Each output, for a float32 batch."""


class Session:
    """A model on onnxruntime: quick to load, takes any input size, and runs on CUDA.

    On CUDA, a session plans its convolutions again whenever its input changes shape. So batches
    have few lengths there, and each shape has its own session.
    """

    def __init__(self, model: Path | bytes, gpu: int | None = None, half: bool = False) -> None:
        self._gpu = gpu
        self._start = partial(_start_session, model, gpu, half)
        self._first = self._start()
        self._input = self._first.get_inputs()[0].name
        self._by_shape: dict[tuple[int, ...] | None, Lazy[Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        if self._gpu is None:
            return self._first.run(None, {self._input: batch})
        count = len(batch)
        length = next((length for length in GPU_BATCHES if length >= count), count)
        if length > count:
            batch = np.concatenate([batch, batch[:1].repeat(length - count, axis=0)])
        outputs = self._session_for(batch.shape).run(None, {self._input: batch})
        return [output[:count] for output in outputs] if length > count else outputs

    def _session_for(self, shape: tuple[int, ...]) -> Any:
        with self._lock:
            key = shape if shape in self._by_shape or len(self._by_shape) < GPU_SHAPES else None
            start = self._start if self._by_shape else lambda: self._first
            session = self._by_shape.setdefault(key, Lazy(start))
        return session()


def _start_session(model: Path | bytes, gpu: int | None, half: bool) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    provider, chosen = CPU, {}
    if gpu is not None:
        onnxruntime.preload_dlls()
        # Without TF32, it denies tensor cores to every convolution, those in float16 included.
        chosen = {"device_id": gpu, "use_tf32": int(half), "cudnn_conv_algo_search": "HEURISTIC"}
        provider = CUDA
    try:
        session = onnxruntime.InferenceSession(
            model, options, [(provider, chosen)], enable_fallback=False
        )
    except Exception as error:  # Its exceptions share no narrower base.
        raise ModelError(f"onnxruntime cannot load the model: {error}") from error
    if session.get_providers()[0] != provider:
        raise ModelError(f"the CUDA libraries did not load for GPU {gpu}")
    return session


class Compiled:
    """A model compiled by OpenVINO for one sample's shape: slower to load, faster on a CPU."""

    def __init__(
        self, model: Path, shape: tuple[int, ...], settings: Settings, bfloat16: bool
    ) -> None:
        core, workers, alone = import_openvino().Core(), settings.workers, settings.one_at_a_time
        config = {
            "NUM_STREAMS": 1 if alone else workers,
            "INFERENCE_NUM_THREADS": min(workers, 2) if alone else workers,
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
    if precision == "float16":
        return Session(in_half_precision(model), gpu, half=True)
    if gpu is not None or settings.quick_start or not has_openvino():
        return Session(model, gpu)
    return Compiled(model, shape, settings, precision == "bfloat16")


def has_bfloat16() -> bool:
    """Whether Linux says that the processor multiplies bfloat16, as Zen 4 and later do."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()
