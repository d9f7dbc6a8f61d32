"""Images of one view, brought onto one pixel grid."""

from collections.abc import Mapping

import cv2
import numpy as np

from stages.geometry.camera import Camera
from stages.geometry.frame import Frame


def frame_on_one_grid(
    images: Mapping[str, np.ndarray], depth_scale: float, camera: Camera | None, metric: bool
) -> Frame:
    """The frame of any of `rgb`, `depth` and `ir`, at the size of the first of those."""
    rgb, depth, ir = map(images.get, ("rgb", "depth", "ir"))
    size = next((one.shape[1::-1] for one in (rgb, depth, ir) if one is not None), (0, 0))
    if depth is not None and depth_scale != 1:
        depth = depth * np.float32(depth_scale)
    if depth is not None and depth.shape[::-1] != size:
        depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if ir is not None and ir.shape[1::-1] != size:
        ir = cv2.resize(ir, size)
    return Frame(rgb, depth, camera, metric, ir)
