"""Cuts a face out of its frame, colour and depth with one transform."""

import numpy as np

from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.frame import Frame
from stages.geometry.truncation import Limits


def cut_crop(
    frame: Frame, landmarks: np.ndarray, transform: np.ndarray, size: int, limits: Limits
) -> Crop:
    """The crop through `transform`, which keeps the depth between `limits`."""
    square = (size, size)
    rgb = None if frame.rgb is None else warp.warp_colour(frame.rgb, transform, square)
    depth = None if frame.depth is None else warp.warp_depth(frame.depth, transform, square, limits)
    return Crop(
        rgb, depth, warp.apply(transform, landmarks), transform, frame.camera, limits, frame.metric
    )
