"""What makes a capture hard to recognise, measured on its crop."""

import math

import cv2
import numpy as np

from stages.geometry.crop import Crop

MEASURES = ("light", "blur", "holes", "distance", "pose")
_SIDE = 40
# How far the nose tip stands before the eyes and mouth, and how far down between them it lies,
# both as shares of the height from eyes to mouth.
_NOSE_OUT, _NOSE_DOWN = 0.48, 0.5


def measure_quality(crop: Crop) -> dict[str, float]:
    """Each of MEASURES, NaN where the crop lacks what it needs.

    `light` is the face's mean grey level, 0 to 255. `blur` is its contrast over its fine detail.
    `holes` is the share of it without depth, `distance` is in mm, and `pose` in degrees.
    """
    found = dict.fromkeys(MEASURES, math.nan) | {"pose": turn_from_frontal(crop.landmarks)}
    face = np.s_[crop.size * 3 // 10 : crop.size * 8 // 10, crop.size // 4 : crop.size * 3 // 4]
    if crop.rgb is not None:
        grey = cv2.cvtColor(crop.rgb[face], cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        light, contrast = (value.item() for value in cv2.meanStdDev(grey))
        detail = cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1) / grey.size
        found |= {"light": light, "blur": (contrast + 0.1) / (detail + 0.01)}
    if crop.depth is not None:
        found["holes"] = 1 - cv2.countNonZero(crop.depth[face]) / crop.depth[face].size
        found["distance"] = crop.distance if crop.metric and crop.distance else math.nan
    return found


def turn_from_frontal(landmarks: np.ndarray) -> float:
    """Yaw and pitch together, in degrees, from how far the nose tip is off its frontal place."""
    left_eye, right_eye, nose, left, right = (complex(*point) for point in landmarks.tolist())
    eyes, mouth = (left_eye + right_eye) / 2, (left + right) / 2
    if eyes == mouth:
        return 90.0
    off = ((nose - eyes) / (mouth - eyes) - _NOSE_DOWN) / _NOSE_OUT
    yaw, pitch = math.asin(min(abs(off.imag), 1)), math.atan(off.real)
    return math.degrees(math.acos(math.cos(yaw) * math.cos(pitch)))
