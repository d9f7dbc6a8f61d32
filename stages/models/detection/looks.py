"""The two ways in which the detector is shown a picture: a scan of it all, and a close look."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.exposure import LEAST_LIGHT, measure_exposure, restored
from stages.geometry.face import Face
from stages.models.detection.scrfd import detect
from stages.models.runtime.sessions import OnnxModel

POSSIBLE = 0.3
WINDOW = 128
DIM_LEVEL = 80
"""A picture is dim if less than a hundredth of it is brighter than this."""
_BRIGHTENED_LEVEL = 200
_MOST_GRAIN, _LEAST_CONTRAST = 0.45, 0.01


class Look(NamedTuple):
    """The face in a window, if any.

    Attributes:
        poor: Whether the window was too dark or noisy to use as it was.
        blank: Whether it was so black, noisy or even that it could not have shown a face.
    """

    face: Face | None
    poor: bool
    blank: bool


class Picture:
    """Colour or infrared, in which the detector is to find faces."""

    def __init__(self, network: OnnxModel, pixels: np.ndarray) -> None:
        self._network, self._pixels = network, pixels

    def look(self, centre: np.ndarray, side: float) -> Look:
        """The face nearest the middle of a square window, which is exposed for that middle."""
        transform = warp.framing(centre, WINDOW / side, (WINDOW, WINDOW))
        view = warp.warp_colour(self._pixels, transform, (WINDOW, WINDOW))
        window = Crop(view, None, np.empty((0, 2)), transform, None, (0, 0), False)
        light, grain, contrast = exposure = measure_exposure(window)
        if light < LEAST_LIGHT or grain > _MOST_GRAIN or contrast < _LEAST_CONTRAST:
            return Look(None, poor=True, blank=True)
        shown = restored(window, exposure).rgb
        assert shown is not None
        faces = detect(self._network, shown, transform, POSSIBLE)
        middle = [face for face in faces if np.abs(face.centre - centre).max() < side / 3]
        nearest = min(middle, key=lambda face: np.abs(face.centre - centre).max(), default=None)
        return Look(nearest, poor=shown is not view, blank=False)

    def scan(self, side: int, fill: float = 1.0) -> list[Face]:
        """Detect in the whole picture, its longer side scaled to the share `fill` of `side`."""
        extent = np.array(self._pixels.shape[1::-1])
        width, height = (32 * math.ceil(length * side / extent.max() / 32) for length in extent)
        transform = warp.framing((extent - 1) / 2, fill * side / extent.max(), (width, height))
        view = warp.warp_colour(self._pixels, transform, (width, height))
        if is_dim(self._pixels):
            view = _brightened(view, max(warp.scale_of(transform), 0.7))
        return detect(self._network, view, transform, POSSIBLE)


def is_dim(pixels: np.ndarray) -> bool:
    """Whether a picture is dark all over."""
    step = max(pixels.shape[1] // 40, 1)
    sample = pixels[::step, ::step, 1]
    return bool(np.count_nonzero(sample > DIM_LEVEL) < 0.01 * sample.size)


def _brightened(view: np.ndarray, smoothing: float) -> np.ndarray:
    """In grey, since hue holds most of the noise, smoothed, and stretched over the full range."""
    grey = cv2.transform(view.astype(np.float32), np.full((1, 3), 1 / 3))
    grey = cv2.GaussianBlur(grey, (0, 0), smoothing)
    gain = _BRIGHTENED_LEVEL / max(float(np.percentile(grey[::4, ::4], 99)), 1)
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=gain), cv2.COLOR_GRAY2RGB)
