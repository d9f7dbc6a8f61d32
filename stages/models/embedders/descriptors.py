"""Descriptors that need no training and no download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stages.geometry.crop import Crop
from stages.geometry.surface import frontal_heights, smooth

_NORMALS_SIZE, _NORMALS_MM = 36, 3.2
_TEXTURE_SIZE, _CELLS, _DIRECTIONS = 56, 8, 8


def _oval(size: int, row: float, width: float, height: float) -> np.ndarray:
    """Weights that fade from 1 in the face to 0 at its rim; all in shares of the side."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    return np.clip(3 * (1 - np.hypot((x - 0.5) / width, (y - row) / height)), 0, 1)


_NORMALS_OVAL = _oval(_NORMALS_SIZE, 0.4, 0.55, 0.65).astype(np.float32)
_TEXTURE_OVAL = _oval(_CELLS, 0.55, 0.5, 0.62)


@dataclass
class Descriptor:
    """An embedder that is a fixed function of one crop."""

    name: str
    describe: Callable[[Crop], np.ndarray]
    precision: str = "float32"

    def weights(self) -> None:
        return None

    def __call__(self, crops: Sequence[Crop]) -> np.ndarray:
        return np.stack([self.describe(crop) for crop in crops])


def surface_normals(crop: Crop) -> np.ndarray:
    """How the normals of the face, turned to the front, depart from its overall curve."""
    heights, known = frontal_heights(crop, _NORMALS_SIZE, _NORMALS_MM)
    weight = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    down, across = np.gradient(heights, _NORMALS_MM)
    length = np.sqrt(1 + down**2 + across**2)
    # A face is nearly symmetric, so each side fills the other's gaps and halves its noise.
    both = weight + weight[:, ::-1]
    parts = []
    for component, mirror_sign in ((across / length, -1), (down / length, 1)):
        total = component * weight
        mean = (total + mirror_sign * total[:, ::-1]) / np.maximum(both, 1)
        seen = np.minimum(both, 1)
        detail = (mean - smooth(mean, seen, 4.0)[0]) * seen * _NORMALS_OVAL
        parts.append(detail[:, : _NORMALS_SIZE // 2])
    return np.concatenate(parts, axis=None)


def texture(crop: Crop) -> np.ndarray:
    """Edge directions and hue in a grid of cells, both little changed by the light's strength."""
    image = crop.colour_image(crop.to_template(_TEXTURE_SIZE), _TEXTURE_SIZE)
    light = np.log(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.8) + 8)
    grey = light.mean(axis=2)
    down, across = np.gradient(grey)
    angles = np.arange(_DIRECTIONS) * (2 * np.pi / _DIRECTIONS)
    edges = np.maximum(across[..., None] * np.cos(angles) + down[..., None] * np.sin(angles), 0)
    edges, hue = np.sqrt(_cell_means(edges)), _cell_means(light - grey[..., None])
    edges = (edges - edges.mean(axis=2, keepdims=True)) / max(edges.std(), 1e-6)
    hue -= hue.mean(axis=(0, 1))
    return (np.dstack([edges, 8 * hue]) * _TEXTURE_OVAL[..., None]).ravel()


def _cell_means(values: np.ndarray) -> np.ndarray:
    side = _TEXTURE_SIZE // _CELLS
    return values.reshape(_CELLS, side, _CELLS, side, -1).mean(axis=(1, 3))
