"""Whether a face stands out in depth, as a print or a screen does not."""

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import TEMPLATE, Crop

# A nose stands 20 to 30 mm proud. Noise and 8 mm steps give a flat surface up to 5.
LEAST_RELIEF_MM = 6.0

_RADIUS = 34  # In the template's pixels: from the brows to below the mouth.
_SAMPLES = 24
_NOSE_WIDTH = 0.3
_LEAST_COVER = 0.3
_TYPICAL_NOISE_MM = 2.0
_NOISE_LEAK = 0.15  # What smoothing leaves of the noise.
_ROUNDING_NOISE = 12**-0.5
_Y, _X = np.mgrid[-1 : 1 : _SAMPLES * 1j, -1 : 1 : _SAMPLES * 1j]
_DISC = np.hypot(_X, _Y) <= 1
# The terms of a polynomial of degree 4, of which the first three make a plane.
_TERMS = np.stack(
    [_X**n * _Y ** (degree - n) for degree in range(5) for n in range(degree + 1)], -1
)


def relief(crop: Crop) -> float:
    """How far, in mm, the face departs from the plane that fits it best; NaN without depth.

    It is the nose's height, held within limits that the whole smoothed surface sets: one bump
    makes no face of a sheet, and a turned face, whose nose stands aside, is still one.
    """
    if crop.depth is None:
        return np.nan
    centre = crop.landmarks.mean(axis=0)
    radius = _RADIUS / warp.scale_of(warp.similarity(crop.landmarks, TEMPLATE))
    across, down = (centre[0] + radius * _X, centre[1] + radius * _Y)
    patch = cv2.remap(crop.depth, across.astype("f"), down.astype("f"), cv2.INTER_NEAREST)
    known = _DISC & (patch > 0)
    if known.sum() < _LEAST_COVER * _DISC.sum():
        return np.nan
    depth, terms = patch[known].astype(float), _TERMS[known]
    smooth, plane = (some @ _fit(some, depth) for some in (terms, terms[:, :3]))
    x, y = (crop.landmarks[2] - centre) / radius
    nose = np.exp(-((_X[known] - x) ** 2 + (_Y[known] - y) ** 2) / (2 * _NOSE_WIDTH**2))
    height = -_fit(np.column_stack([terms[:, :3], nose]), depth)[3]
    departure = 3 * np.sort(np.abs(smooth - plane))[len(depth) // 2]
    noise = max((depth - smooth).std(), _ROUNDING_NOISE)
    # Depth with no unit may run either way, and has only its own noise to be measured by.
    height, unit = (height, 1) if crop.metric else (abs(height), _TYPICAL_NOISE_MM / noise)
    return float(unit * (np.clip(height, departure / 2, departure) - _NOISE_LEAK * noise))


def _fit(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares by the normal equations, which at this size are many times the quickest."""
    return np.linalg.solve(terms.T @ terms + 1e-9 * np.eye(terms.shape[1]), terms.T @ values)
