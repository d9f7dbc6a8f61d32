"""What makes a capture hard to recognise, measured on its crop."""

import math
from typing import Any

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import TEMPLATE, Crop
from stages.geometry.face import Face, prominences
from stages.geometry.frame import Frame

MEASURES = ("light", "blur", "holes", "distance", "pose")
NOT_PLACED: dict[str, Any] = {
    "faces": 0.0,
    "box": np.full(4, math.nan),
    **dict.fromkeys(("face_score", "face_pixels", "rival", "cut_off"), math.nan),
}
_SIDE = 40
# Points all over the template's face, from cheek to cheek and from the brows to the chin.
_ON_FACE = np.mgrid[24:88:16j, 38:106:16j].reshape(2, -1).T
# How far the nose tip stands before the eyes and mouth, and how far down between them it lies,
# both as shares of the height from eyes to mouth.
_NOSE_OUT, _NOSE_DOWN = 0.48, 0.5


def measure_quality(crop: Crop) -> dict[str, float]:
    """Each of MEASURES, NaN where the crop lacks what it needs.

    `light` is the face's mean grey level, 0 to 255. `blur` is its contrast over its fine detail.
    `holes` is the share of it without depth, `distance` is in mm, and `pose` in degrees.
    """
    found = dict.fromkeys(MEASURES, math.nan) | {"pose": turn_from_frontal(crop.landmarks)}
    if crop.rgb is not None:
        grey = cv2.cvtColor(_face_in(crop.rgb), cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        light, contrast = (value.item() for value in cv2.meanStdDev(grey))
        detail = cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1) / grey.size
        found |= {"light": light, "blur": (contrast + 0.1) / (detail + 0.01)}
    if crop.depth is not None:
        face = _face_in(crop.depth)
        found["holes"] = 1 - cv2.countNonZero(face) / face.size
        found["distance"] = crop.distance if crop.metric and crop.distance else math.nan
    return found


def measure_placement(frame: Frame, face: Face, others: list[Face]) -> dict[str, Any]:
    """Where a face lies in its frame and among the others there, under the keys of NOT_PLACED.

    `rival` is the greatest of the others' prominences over its own, and `cut_off` the share of it
    that lies outside the frame.
    """
    own, *rest = prominences([face, *others], frame) if others else (1, 0)
    points = warp.apply(warp.similarity(TEMPLATE, face.landmarks), _ON_FACE) + 0.5
    return {
        "faces": 1.0 + len(others),
        "box": face.box.astype(float),
        "face_score": face.score,
        "face_pixels": face.side,
        "rival": max(rest) / own,
        "cut_off": np.count_nonzero(((points < 0) | (points > frame.size)).any(1)) / len(points),
    }


def _face_in(image: np.ndarray) -> np.ndarray:
    size = len(image)
    return image[size * 3 // 10 : size * 8 // 10, size // 4 : size * 3 // 4]


def turn_from_frontal(landmarks: np.ndarray) -> float:
    """Yaw and pitch together, in degrees, from how far the nose tip is off its frontal place."""
    left_eye, right_eye, nose, left, right = (complex(*point) for point in landmarks.tolist())
    eyes, mouth = (left_eye + right_eye) / 2, (left + right) / 2
    if eyes == mouth:
        return 90.0
    off = ((nose - eyes) / (mouth - eyes) - _NOSE_DOWN) / _NOSE_OUT
    yaw, pitch = math.asin(min(abs(off.imag), 1)), math.atan(off.real)
    return math.degrees(math.acos(math.cos(yaw) * math.cos(pitch)))
