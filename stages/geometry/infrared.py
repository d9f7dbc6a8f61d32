"""Infrared pictures, made to look like grey photographs."""

import cv2
import numpy as np

LEAST_WHITE = 32
"""No darker value becomes white, so that an unlit picture's noise stays dark."""
TILE = 24
"""The side, in pixels, of the squares in which dots are looked for."""


def stretched(infrared: np.ndarray) -> np.ndarray:
    """uint8 pixels whose brightest surface is white. Glints and saturated pixels do not count."""
    step = max(min(infrared.shape) // 100, 1)
    sample = cv2.medianBlur(np.ascontiguousarray(infrared[::step, ::step]), 3)
    if sample.dtype != np.uint8:
        sample = sample * (sample < 65535)
    white = max(float(np.percentile(sample, 99.9)), LEAST_WHITE)
    return cv2.convertScaleAbs(infrared, alpha=255 / white)


def without_dots(grey: np.ndarray) -> np.ndarray:
    """A uint8 picture without a projector's dots, stretched; itself, if it shows none.

    Dots only add light. So each pixel becomes a mean of its neighbours, in which one counts for
    less the further it lies above the estimate so far.
    """
    scale = max(min(grey.shape) / 480, 1)
    if not _is_dotted(grey, scale):
        return grey
    picture = grey.astype(np.float32) + 4
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(2 * scale) + 1,) * 2)
    estimate = cv2.GaussianBlur(cv2.morphologyEx(picture, cv2.MORPH_OPEN, disc), (0, 0), scale)
    for width in (1.5 * scale, 1.5 * scale, 1.2 * scale):
        weights = cv2.pow(np.minimum(estimate / picture, 1), 8) + 1e-6
        total, weight = (cv2.GaussianBlur(a, (0, 0), width) for a in (weights * picture, weights))
        estimate = total / weight
    return stretched(np.rint(64 * (estimate - 4).clip(0)).astype(np.uint16))


def _is_dotted(grey: np.ndarray, scale: float) -> bool:
    """Whether most lit tiles hold fine detail that is strong, only bright, and wider than noise."""
    across, down = (side // TILE for side in grey.shape[::-1])
    if min(across, down) < 2:
        return False
    picture = grey[: down * TILE, : across * TILE].astype(np.float32)
    around = cv2.blur(picture, (round(9 * scale),) * 2)
    detail = (picture - around) / (around + 8)
    square = detail * detail
    light, power, cube, shared = (
        cv2.resize(one, (across, down), interpolation=cv2.INTER_AREA)
        for one in (picture, square, square * detail, detail * np.roll(detail, 1, axis=1))
    )
    dotted = (power > 0.07**2) & (cube > 1.2 * power**1.5) & (shared > 0.25 * power)
    return bool(2 * (dotted & (light > 10)).sum() > max((light > 10).sum(), 4))
