"""One convolution on each runtime. That a runtime is installed does not show that it works."""

import numpy as np

from stages.models.runtime.imports import import_openvino
from stages.models.runtime.sessions import Session

_PICTURE = np.ones((1, 1, 4, 4), np.float32)
_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
trial (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y) <float[1, 1, 1, 1] w = {2}> {y = Conv(x, w)}
"""


def try_onnxruntime(gpu: int | None = None) -> None:
    """Raises whatever keeps onnxruntime from computing on the CPU, or on that GPU."""
    Session(_model(), gpu)(_PICTURE)


def try_openvino() -> None:
    """Raises whatever keeps OpenVINO from computing."""
    core = import_openvino().Core()
    core.compile_model(core.read_model(_model()), "CPU")(_PICTURE)


def try_torch(gpu: int | None = None) -> None:
    """Raises whatever keeps torch from computing on the CPU, or on that GPU."""
    import torch

    picture = torch.ones(_PICTURE.shape, device="cpu" if gpu is None else f"cuda:{gpu}")
    torch.nn.functional.conv2d(picture, picture).sum().item()


def _model() -> bytes:
    from onnx import parser

    return parser.parse_model(_MODEL).SerializeToString()
