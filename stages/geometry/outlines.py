"""Whether colour and depth show one view, judged by how their outlines meet."""

from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 160
REACH = 24
"""The largest shift tried, in pixels of a grid whose longer side is SIDE at most."""
MIN_CONTRAST = 3.0
"""How far the best shift must stand above the others, in standard deviations."""


def outline_match(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """How well edges agree, for each shift of depth stretched over colour. No shift is central."""
    shrink = min(SIDE / max(depth.shape), 1)
    size = [max(round(side * shrink), 1) for side in depth.shape[::-1]]
    colour = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Holes count as far: they are mostly background, or the shadow that a head casts on it.
    near = np.percentile(depth[depth > 0], 10) if depth.any() else 1
    nearness = np.where(depth > 0, near / np.maximum(depth, near / 2), 0).astype(np.float32)
    outline = _edges(cv2.resize(nearness, size, interpolation=cv2.INTER_AREA)[..., None], 0.3)
    padded = np.pad(_edges(colour, 60), ((REACH, REACH), (REACH, REACH), (0, 0)))
    return cv2.matchTemplate(padded, outline, cv2.TM_CCORR)


def outlines_agree(matches: Sequence[np.ndarray]) -> bool:
    """Whether captures of one rig, taken together, clearly fit best within a pixel of no shift."""
    total = np.sum([match / (match.std() + 1e-6) for match in matches], axis=0)
    best = np.unravel_index(total.argmax(), total.shape)
    distinct = total.max() > total.mean() + MIN_CONTRAST * total.std()
    return bool(distinct and np.abs(np.subtract(best, REACH)).max() <= 1)


def _edges(image: np.ndarray, strong: float) -> np.ndarray:
    """Edge directions with their angle doubled, so that light on dark equals dark on light."""
    dx, dy = (np.atleast_3d(cv2.Sobel(image, cv2.CV_32F, x, 1 - x)) for x in (1, 0))
    xx, yy, xy = (product.mean(axis=2) for product in (dx * dx, dy * dy, dx * dy))
    return np.dstack([xx - yy, 2 * xy]) / (xx + yy + strong**2)[..., None]
