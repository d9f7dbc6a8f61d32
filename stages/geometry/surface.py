"""A face's surface turned to the front, as a map of heights."""

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import TEMPLATE, TEMPLATE_MM_PER_PIXEL, Crop

_SAMPLES = 64
_SAMPLE_MM = 2.6
_TYPICAL_SPREAD_MM = 11.0
_FACE_CENTRE = TEMPLATE.mean(axis=0)
# The five landmarks of a frontal face, in mm about their middle; the nose is nearest.
_FRONTAL = np.column_stack([(TEMPLATE - _FACE_CENTRE) * TEMPLATE_MM_PER_PIXEL, (7, 7, -20, 3, 3)])


def smooth(values: np.ndarray, weight: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian mean of weighted values, which fills small holes, and the weight behind it."""
    support = cv2.GaussianBlur(weight, (0, 0), sigma)
    return cv2.GaussianBlur(values * weight, (0, 0), sigma) / np.maximum(support, 1e-6), support


def frontal_heights(crop: Crop, size: int, mm_per_pixel: float) -> tuple[np.ndarray, np.ndarray]:
    """Depth in mm behind the landmarks' middle, seen from the front, and where it is known."""
    offsets, known, landmarks = _depth_on_grid(crop)
    filled, _ = smooth(offsets, known, 1.5)
    at = np.clip(np.rint(landmarks), 0, _SAMPLES - 1).astype(int)
    marks = np.column_stack([landmarks * _SAMPLE_MM, filled[at[:, 1], at[:, 0]]])
    rows, columns = np.nonzero(known)
    points = np.column_stack([columns * _SAMPLE_MM, rows * _SAMPLE_MM, offsets[rows, columns]])
    left, _, right = np.linalg.svd((marks - marks.mean(axis=0)).T @ _FRONTAL)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    points = (points - marks.mean(axis=0)) @ (left @ right)

    cells = np.rint(points[:, :2] / mm_per_pixel + (size - 1) / 2).astype(int)
    kept = ((cells >= 0) & (cells < size)).all(axis=1) & (np.abs(points[:, 2]) < 60)
    index = cells[kept, 1] * size + cells[kept, 0]
    count = np.bincount(index, minlength=size * size).reshape(size, size).astype(np.float32)
    total = np.bincount(index, points[kept, 2], size * size).reshape(size, size)
    heights, support = smooth((total / np.maximum(count, 1)).astype(np.float32), count, 1.1)
    return heights, support > 0.25


def _depth_on_grid(crop: Crop) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depth in mm about the face's own, on a metric grid; its mask; the landmarks on it."""
    if crop.depth is None:
        raise ValueError("the crop has no depth")
    grid = (_SAMPLES, _SAMPLES)
    transform = warp.framing(crop.landmarks.mean(axis=0), crop.mm_per_pixel / _SAMPLE_MM, grid)
    depth = warp.warp_depth(crop.depth, transform, grid)
    known = (depth > 0).astype(np.float32)
    offsets = (depth - (crop.distance or 0)) * known
    if not crop.metric:
        offsets *= _mm_per_level(offsets, known)
    return offsets, known, warp.apply(transform, crop.landmarks)


def _mm_per_level(offsets: np.ndarray, known: np.ndarray) -> float:
    """For depth with no unit: the signed factor that gives it the spread of a typical face."""
    radius = np.hypot(*np.mgrid[:_SAMPLES, :_SAMPLES] - (_SAMPLES - 1) / 2) * _SAMPLE_MM
    face = (radius < 50) & (known > 0)
    if face.sum() < 2 or not offsets[face].std():
        return 0.0
    recedes = np.cov(radius[face], offsets[face])[0, 1] >= 0
    return float((1 if recedes else -1) * _TYPICAL_SPREAD_MM / offsets[face].std())
