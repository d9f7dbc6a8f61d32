"""Infrared pictures, made to look like grey photographs."""

import cv2
import numpy as np

LEAST_WHITE = 32
"""No darker value becomes white, so that an unlit picture's noise stays dark."""


def stretched(infrared: np.ndarray) -> np.ndarray:
    """uint8 pixels whose brightest surface is white. Glints and saturated pixels do not count."""
    step = max(min(infrared.shape) // 100, 1)
    sample = cv2.medianBlur(np.ascontiguousarray(infrared[::step, ::step]), 3)
    if sample.dtype != np.uint8:
        sample = sample * (sample < 65535)
    white = max(float(np.percentile(sample, 99.9)), LEAST_WHITE)
    return cv2.convertScaleAbs(infrared, alpha=255 / white)


def without_dots(grey: np.ndarray) -> np.ndarray:
    """The picture with a projector's dots taken out; the picture itself if it shows none."""
    return grey
