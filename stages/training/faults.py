"""Spoilt copies of a crop, from which a fusion learns when to trust which modality."""

from dataclasses import replace

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import CROP_SIZE, Crop
from stages.synth.faults import spoil

_COLOUR_FAULTS = {"dim": 0.6, "blur": 0.2, "mask": 0.2}
_LANDMARK_ERROR = 2.0
"""In pixels of a standard crop; twice this where the colour is spoilt."""


def spoilt(crop: Crop, share: float, rng: np.random.Generator) -> Crop:
    """A crop as another sitting might give it, with a fault in each modality at this chance.

    Colour is dark, blurred or masked, and depth has holes. Landmarks and depth always err a little.
    """
    rgb, depth, error = crop.rgb, crop.depth, _LANDMARK_ERROR * crop.size / CROP_SIZE
    if depth is not None:
        depth = _remeasured(depth, crop, rng)
        if rng.random() < share:
            depth = depth * _kept(crop, rng)
    if rgb is not None and rng.random() < share:
        fault = str(rng.choice(list(_COLOUR_FAULTS), p=list(_COLOUR_FAULTS.values())))
        rgb, error = _spoilt_colour(rgb, crop, fault, rng), 2 * error
    landmarks = crop.landmarks + rng.normal(0, error, crop.landmarks.shape)
    return replace(crop, rgb=rgb, depth=depth, landmarks=landmarks)


def _spoilt_colour(rgb: np.ndarray, crop: Crop, fault: str, rng: np.random.Generator) -> np.ndarray:
    """Noise arises in the camera's pixels, which may be larger than the crop's."""
    side = max(round(crop.size / max(warp.scale_of(crop.transform), 1)), 16)
    small = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    small = spoil(small, crop.landmarks * side / crop.size, fault, rng)
    return cv2.resize(small, (crop.size, crop.size))


def _remeasured(depth: np.ndarray, crop: Crop, rng: np.random.Generator) -> np.ndarray:
    """With the broad errors of an expression, and the fine ones of a sensor."""
    near, far = crop.depth_range
    unit = 1 if crop.metric else (far - near) / 200  # About a millimetre.
    errors = sum(
        _waves(crop.size, across, rng) * np.float32(rng.uniform(0, most) * unit)
        for across, most in ((8, 4.0), (20, 3.0), (60, 3.0))
    )
    return np.maximum(depth + errors, 0) * (depth > 0)


def _kept(crop: Crop, rng: np.random.Generator) -> np.ndarray:
    """False in blotches, and more often towards one side, as when a head is turned."""
    places = np.indices((crop.size, crop.size)).T / crop.size - 0.5
    slope = places @ rng.normal(0, 4, 2)
    return _waves(crop.size, 12, rng) + slope < rng.uniform(0.3, 1.5)


def _waves(size: int, across: int, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((across, across), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
