"""Denoising and brightening a dark face, so that a model trained in good light can read it."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import CROP_SIZE, Crop

LEAST_LIGHT = 1.0
"""A face whose mean grey level is lower is black."""
DARK_LEVEL = 35.0
"""A face whose mean grey level is lower is restored, and so is one with more than GRAINY grain."""
GRAINY = 0.08
LIT_LEVEL = 95.0
_SMOOTHING = 5.5
"""The Gaussian's width in pixels of a standard crop, for a grain of 1."""
_MOST_SMOOTHING = 3.0
_CHROMA_SMOOTHING = 4.0
"""Hue changes slowly over a face, and its noise misleads a model most: it is smoothed far more."""
_GREY = np.full((1, 3), 1 / 3)
_SECOND_DIFFERENCES = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
_DIFFERENCE_PER_DEVIATION = 6 * 0.6745


class Exposure(NamedTuple):
    """How well a picture shows the middle of a face.

    Attributes:
        light: The mean grey level.
        grain: Noise as a share of that. It counts for more where the camera's pixels are large.
        contrast: The deviation of the grey level between coarse cells, as a share of it too.
    """

    light: float
    grain: float
    contrast: float


def restored(crop: Crop, exposure: Exposure | None = None) -> Crop:
    """The crop itself if its colour is well exposed; else a denoised and brightened copy."""
    if crop.rgb is None:
        return crop
    light, grain, _ = exposure or measure_exposure(crop)
    if light >= DARK_LEVEL and grain <= GRAINY:
        return crop
    width = np.clip(_SMOOTHING * grain**0.5, 0.3, _MOST_SMOOTHING) * crop.size / CROP_SIZE
    colour = crop.rgb.astype(np.float32)
    grey = cv2.transform(colour, _GREY)
    hue = cv2.GaussianBlur(colour - grey[..., None], (0, 0), _CHROMA_SMOOTHING * width)
    smooth = cv2.GaussianBlur(grey, (0, 0), width)[..., None] + hue
    gain = max(LIT_LEVEL / max(light, 1), 1)
    return replace(crop, rgb=cv2.convertScaleAbs(np.maximum(smooth, 0), alpha=gain))


def measure_exposure(crop: Crop) -> Exposure:
    """The exposure of a crop that has colour."""
    assert crop.rgb is not None
    size, pitch = crop.size, max(warp.scale_of(crop.transform), 1)
    face = crop.rgb[size * 3 // 10 : size * 8 // 10, size // 4 : size * 3 // 4]
    side = max(round(len(face) / pitch), 4)
    face = cv2.resize(face, (side, side), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    grey = cv2.transform(face, _GREY)
    cells = cv2.resize(grey, (8, 8), interpolation=cv2.INTER_AREA)
    light, contrast = (value.item() for value in cv2.meanStdDev(cells))
    differences = np.abs(cv2.filter2D(grey, -1, _SECOND_DIFFERENCES)).ravel()
    middle = len(differences) // 2
    noise = float(np.partition(differences, middle)[middle]) / _DIFFERENCE_PER_DEVIATION
    level = max(light, 1)
    return Exposure(light, noise * pitch * CROP_SIZE / size / level, contrast / level)
