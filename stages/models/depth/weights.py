"""Where the depth models lie."""

import os
from pathlib import Path

from stages.core.hashing import file_sha256
from stages.errors import ModelError

SHIPPED = Path(__file__).parent / "shipped"
TEMPLATE, EMBEDDER = "template.npz", "embedder.onnx"
HEAD_CHECK = "head-check.onnx"
WIDE_FINDER, CLOSE_FINDER = "finder-wide.onnx", "finder-close.onnx"


def weights_file(name: str) -> Path:
    """A file of the shipped models, or of rebuilt ones if RGBD_DEPTH_MODELS names their folder."""
    file = Path(os.getenv("RGBD_DEPTH_MODELS") or SHIPPED).expanduser() / name
    if not file.is_file():
        raise ModelError(
            f"the depth model {file} is missing: check RGBD_DEPTH_MODELS, or reinstall rgbd"
        )
    return file


def template_sha256() -> str:
    """The hash of the template, on which every height map depends."""
    return file_sha256(weights_file(TEMPLATE))
