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
    rgb, ir = (
        None if image is None else warp.warp_colour(image, transform, square)
        for image in (frame.rgb, frame.ir)
    )
    depth = None if frame.depth is None else warp.warp_depth(frame.depth, transform, square, limits)
    moved = warp.apply(transform, landmarks)
    return Crop(rgb, depth, moved, transform, frame.camera, limits, frame.metric, ir)
